"""Celery workers: they check out, build, test and judge."""
