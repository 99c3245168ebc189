"""Results, and the last known good pair of each case."""

from lastgood.ledger.filters import CaseFilter
from lastgood.ledger.green import AllGreen, all_green
from lastgood.ledger.history import CaseHistory, case_history
from lastgood.ledger.links import CaseLink, cases_of
from lastgood.ledger.listing import CasePage, CaseView, list_cases
from lastgood.ledger.verdicts import drop_verdict, take_verdict, verdict_places

__all__ = [
    "AllGreen",
    "CaseFilter",
    "CaseHistory",
    "CaseLink",
    "CasePage",
    "CaseView",
    "all_green",
    "case_history",
    "cases_of",
    "drop_verdict",
    "list_cases",
    "take_verdict",
    "verdict_places",
]
