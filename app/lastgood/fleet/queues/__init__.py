"""The Celery queues on which work travels."""
