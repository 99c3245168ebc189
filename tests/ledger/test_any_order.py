"""Whatever the order of uploads, repeats and retractions, the ledger is that of the uploads that are left."""

from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from lastgood.ledger.cases.corrections import remove_entries
from lastgood.ledger.cases.filters import CaseFilter
from lastgood.ledger.cases.green import all_green
from lastgood.ledger.cases.history import case_history
from lastgood.ledger.cases.listing import list_cases
from lastgood.ledger.cases.places import Place
from lastgood.ledger.cases.recording import CaseResult, record
from lastgood.store.cases import Case
from tests.ledger.nights import METRIC

# Pairs of two repositories: some equal, some in line, some that cannot be compared, and some off the branch.
PLACES = st.builds(
    lambda core, ops: Place({"core": f"c{core}", "ops": f"o{ops}"}, {"core": core, "ops": ops}, core != 2, 0),
    st.integers(1, 6),
    st.integers(0, 1),
)
VALUES = st.sampled_from([None, 1, 1.01, 0.97, 0.93, 0.8, 1.3])
SAID = st.just(CaseResult(False, True)) | st.builds(CaseResult, st.just(True), st.just(False), VALUES)
# A model, its hardware and its variant.
CASES = st.sampled_from([("a", None, None), ("a", "pvc", None), ("a", "pvc", "dynamic"), ("b", None, None)])
UPLOADS = st.lists(st.tuples(PLACES, st.dictionaries(CASES, SAID, min_size=1)), min_size=3, max_size=8)
# Shrinking takes minutes here.
QUICKLY = settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
_suites = map(str, count())


class Ledger:
    """Each has a suite of its own, so that all share one database."""

    def __init__(self, service, uploads):
        self.service, self.suite, self.uploads, self.rows = service, next(_suites), uploads, {}

    def send(self, number):
        place, results = self.uploads[number]
        cases = {
            Case(test="train", suite=self.suite, model=model, hardware=hardware, variant=variant): said
            for (model, hardware, variant), said in results.items()
        }
        job = f"https://ci.test/{number}"
        self.rows[number] = record(self.service.database, self.service.config, place, cases, job).upload

    def retract(self, number):
        remove_entries(self.service.database, self.rows[number])

    def answers(self):
        config, own = self.service.config, {"id", "suite", "uploaded_at", "uploads", "source_url"}
        with self.service.database.read() as session:
            current, superseded = (
                list_cases(session, config, CaseFilter(suite=self.suite, retired=retired)).items
                for retired in (False, True)
            )
            cases = {
                (case.title, case in current): (
                    case.model_dump(exclude=own),
                    [entry.model_dump(exclude=own) for entry in case_history(session, config, case.id).items],
                )
                for case in current + superseded
            }
            return cases, all_green(session, config, CaseFilter(suite=self.suite)).commits


def all_green_by_hand(cases):
    """Of the cases in use, each that was tested by then has passed on it."""

    def depth(entry):
        return sum(int(commit[1:]) for commit in entry["commits"].values())

    def existed(history, at):
        own, inherited = ([depth(it) for it in history if it["inherited"] == kind] for kind in (False, True))
        return min(own) <= at or (inherited and min(inherited) <= at <= max(inherited))

    histories = [
        [it for it in all_of if it["mark"] != "off_branch"] for (_, in_use), (_, all_of) in cases.items() if in_use
    ]
    passes = [[entry for entry in history if entry["mark"] == "good"] for history in histories]
    green = [
        entry
        for entry in sum(passes, [])  # noqa: RUF017
        if all(
            entry["commits"] in [it["commits"] for it in theirs] or not existed(history, depth(entry))
            for history, theirs in zip(histories, passes, strict=True)
        )
    ]
    return [entry["commits"] for entry in green if depth(entry) == max(map(depth, green))] or [None]


@pytest.mark.slow
def test_uploading_in_any_order_and_retracting_gives_the_ledger_of_never_having_uploaded(project):
    service = project.configure(test=METRIC).service

    @QUICKLY
    @given(UPLOADS, st.data())
    def check(uploads, data):
        numbers = range(len(uploads))
        wrong = data.draw(st.sets(st.sampled_from(numbers), max_size=3))
        tidy, untidy = Ledger(service, uploads), Ledger(service, uploads)
        for number in sorted(set(numbers) - wrong, key=lambda it: sum(uploads[it][0].depths.values())):
            tidy.send(number)
        # A wrong one is retracted when its number comes up again, and another is sent twice.
        for number in data.draw(st.permutations([*numbers, *{0, *wrong}])):
            (untidy.retract if number in wrong and number in untidy.rows else untidy.send)(number)
        cases, green = tidy.answers()
        assert untidy.answers() == (cases, green)
        assert green in all_green_by_hand(cases)

    check()
