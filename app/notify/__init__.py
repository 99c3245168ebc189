"""Tells people and programs of bisections, through an outbox that is written in each change's own transaction."""

from app.notify.checks import Tested, check_notifiers, send_tests
from app.notify.comments import answer_issue
from app.notify.delivery import deliver_next, drain
from app.notify.github_api import Issue, is_maintainer
from app.notify.news import announce
from app.notify.sending import DeliveryError
from app.notify.undelivered import FailureView, failures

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
