"""Celery workers: they check out, build, test and judge."""


def __getattr__(name: str) -> object:
    """`celery -A lastgood_workers` looks for `app`. Made on demand, so that importing the package costs nothing."""
    if name != "app":
        raise AttributeError(name)
    from lastgood_workers.monitoring import monitoring_app

    return monitoring_app()
