"""One try at sending a message. Whatever goes wrong comes back as words that are safe to show."""

from __future__ import annotations

import logging
import os
import re

from lastgood.logs import mask
from lastgood.notify.notifiers import kind_of
from lastgood.notify.sending import DeliveryError, Parcel, Receipt
from lastgood.notify.text import one_line

log = logging.getLogger(__name__)

_LONGEST_ERROR = 400
# Error pages repeat the path that was asked for. Parts of a secret shorter than this are words such as "hooks".
_SECRET_PART = re.compile(r"[\w-]{9,}")


def attempt(parcel: Parcel) -> Receipt | DeliveryError:
    try:
        return kind_of(parcel.notifier).send(parcel)
    except DeliveryError as error:
        return type(error)(_without_secrets(str(error), parcel), error.wait_seconds)
    except Exception as error:
        log.exception("%s failed while sending", parcel.notifier.name)
        return DeliveryError(f"lastgood itself failed ({type(error).__name__}). Its log has the details.")


def _without_secrets(text: str, parcel: Parcel) -> str:
    for variable in kind_of(parcel.notifier).variables(parcel.config, parcel.notifier):
        value = os.environ.get(variable, "").strip()
        for part in filter(None, (value, *_SECRET_PART.findall(value))):
            text = text.replace(part, "***")
    return one_line(mask(text), _LONGEST_ERROR)
