"""Tells people and programs of bisections, through an outbox that is written in each change's own transaction."""

from lastgood.notify.checks import Tested, check_notifiers, send_tests
from lastgood.notify.comments import answer_issue
from lastgood.notify.delivery import deliver_next, drain
from lastgood.notify.github_api import Issue, is_maintainer
from lastgood.notify.news import announce
from lastgood.notify.sending import DeliveryError
from lastgood.notify.undelivered import FailureView, failures

__all__ = [
    "DeliveryError",
    "FailureView",
    "Issue",
    "Tested",
    "announce",
    "answer_issue",
    "check_notifiers",
    "deliver_next",
    "drain",
    "failures",
    "is_maintainer",
    "send_tests",
]
