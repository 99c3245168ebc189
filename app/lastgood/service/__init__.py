"""What every door holds, and who is calling it."""

from lastgood.service.context import Service, open_service, service_of

__all__ = ["Service", "open_service", "service_of"]
