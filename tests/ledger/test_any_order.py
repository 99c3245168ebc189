from itertools import count

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from lastgood.ledger import CaseFilter, all_green, case_history, list_cases
from lastgood.ledger.places import Place
from lastgood.ledger.recording import Said, record
from lastgood.store.cases import Case
from tests.ledger.nights import METRIC

# Pairs of two repositories: some equal, some in line, some that cannot be compared, and some off the branch.
PLACES = st.builds(
    lambda core, ops: Place({"core": f"c{core}", "ops": f"o{ops}"}, {"core": core, "ops": ops}, core != 2, 0),
    st.integers(0, 3),
    st.integers(0, 1),
)
SAID = st.just(Said(False, True)) | st.builds(
    Said, st.just(True), st.just(False), st.sampled_from([None, 1, 0.97, 0.93])
)
UPLOADS = st.lists(st.tuples(PLACES, st.dictionaries(st.sampled_from("ab"), SAID, min_size=1)), min_size=2, max_size=7)
_suites = map(str, count())


def ledger_after(service, uploads):
    """Each call has a suite of its own, so that all share one database."""
    suite = next(_suites)
    for place, results in uploads:
        cases = {Case(test="train", suite=suite, model=model): said for model, said in results.items()}
        record(service.database, service.config, place, cases)
    with service.database.read() as session:
        cases = list_cases(session, service.config, CaseFilter(suite=suite)).items
        histories = [
            [it.model_copy(update={"uploads": []}) for it in case_history(session, service.config, case.id).items]
            for case in cases
        ]
        green = all_green(session, service.config, CaseFilter(suite=suite)).commits
    return [case.model_dump(exclude={"id", "suite", "uploaded_at"}) for case in cases], histories, green


def test_the_ledger_ends_the_same_for_any_order_of_uploads(project):
    service = project.configure(test=METRIC).service

    @settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(UPLOADS, st.data())
    def check(uploads, data):
        in_order = sorted(uploads, key=lambda upload: sum(upload[0].depths.values()))
        expected = ledger_after(service, in_order)
        assert ledger_after(service, data.draw(st.permutations([*uploads, uploads[0]]))) == expected

    check()
