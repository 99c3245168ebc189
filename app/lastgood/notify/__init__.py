"""Tells people and programs of bisections, through an outbox that is written in each change's own transaction."""

from lastgood.notify.checks import check_notifiers, failure_count, failures, receivers, send_tests
from lastgood.notify.delivery import deliver_next, drain, due_notifiers
from lastgood.notify.github_api import Issue, is_maintainer
from lastgood.notify.notifiers import announce
from lastgood.notify.notifiers.github import answer_issue
from lastgood.notify.reverts import open_revert
from lastgood.notify.sending import DeliveryError

__all__ = [
    "DeliveryError",
    "Issue",
    "announce",
    "answer_issue",
    "check_notifiers",
    "deliver_next",
    "drain",
    "due_notifiers",
    "failure_count",
    "failures",
    "is_maintainer",
    "open_revert",
    "receivers",
    "send_tests",
]
