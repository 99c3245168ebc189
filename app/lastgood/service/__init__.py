"""What every door holds, and who is calling it."""

from lastgood.service.context import Service, open_service

__all__ = ["Service", "open_service"]
