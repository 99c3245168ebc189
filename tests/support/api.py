"""The API of a service, made quickly."""

import copy

from starlette.datastructures import State
from starlette.middleware import Middleware

from lastgood.api.application import create_api
from lastgood.service import Service

_first = []


def api_of(service):
    """Making the routes takes longer than most of these tests, so each service gets a copy of the first one's API."""
    if not _first:
        _first.append(create_api(service))
    api = copy.copy(_first[0])

    def own(values):
        return {name: service if isinstance(value, Service) else value for name, value in values.items()}

    api.state = State(own(api.state._state))
    api.user_middleware = [Middleware(it.cls, *it.args, **own(it.kwargs)) for it in api.user_middleware]
    return api
