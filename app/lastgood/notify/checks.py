"""Finds out whether the notifiers can work, before a verdict depends on them."""

from __future__ import annotations

from pydantic import BaseModel

from lastgood.config.notifiers import Notifier
from lastgood.config.schema import Config
from lastgood.notify.attempt import attempt
from lastgood.notify.http import secret_url
from lastgood.notify.notifiers import configured, kind_of
from lastgood.notify.outbox import new_stamp
from lastgood.notify.sending import DeliveryError, Parcel, secret


class Tested(BaseModel):
    notifier: str
    error: str | None


def check_notifiers(config: Config) -> list[str]:
    """What is wrong, as far as can be told without sending anything."""
    faults = []
    if not config.github and any(notifier.kind == "github" for notifier in config.notify):
        faults.append('notify: kind "github" needs a [github] table. Add one, with repos = ["OWNER/NAME"].')
    for notifier in configured(config):
        for variable in kind_of(notifier).variables(config, notifier):
            try:
                (secret_url if variable == notifier.url_env else secret)(variable)
            except DeliveryError as error:
                faults.append(f"{notifier.name}: {error}")
    return list(dict.fromkeys(faults))


def send_tests(config: Config) -> list[Tested]:
    """Try each notifier once, past its routes and the outbox."""
    receivers = {notifier.name: notifier for notifier in configured(config)}
    return [_send_test(config, notifier) for notifier in receivers.values()]


def _send_test(config: Config, notifier: Notifier) -> Tested:
    body = kind_of(notifier).sample(config)
    result = attempt(Parcel(config=config, notifier=notifier, body=body, stamp=new_stamp()))
    return Tested(notifier=notifier.name, error=str(result) if isinstance(result, DeliveryError) else None)
