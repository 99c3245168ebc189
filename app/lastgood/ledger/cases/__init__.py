"""Results, and the last known good pair of each case."""

from lastgood.ledger.cases.filters import CaseFilter
from lastgood.ledger.cases.green import AllGreen, all_green
from lastgood.ledger.cases.history import CaseHistory, case_history
from lastgood.ledger.cases.links import CaseLink, cases_of
from lastgood.ledger.cases.listing import CasePage, CaseView, list_cases
from lastgood.ledger.cases.verdicts import drop_verdict, take_verdict, verdict_places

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
