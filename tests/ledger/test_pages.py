import csv
import json
import re

import pytest

from lastgood.ledger.cases.links import cases_of
from lastgood.store.tables import Bisection
from lastgood.web.pictures.plot import Axis
from tests.ledger.nights import METRIC, conclude, result
from tests.ledger.test_branches import BRANCHES, cut
from tests.web.visitor import Visitor, text_of


@pytest.mark.slow
def test_the_page_and_lkg_give_one_answer_for_one_filter(plain_nights, lastgood):
    nights = plain_nights
    nights.project.configure(core=BRANCHES)
    nights.upload(cut(nights)[0], resnet="pass")
    half = {"status": "pass", "dtype": "bfloat16", "hardware": "pvc"}
    nights.upload(1, resnet="pass", bert=half, never="fail")
    nights.upload(2, resnet="fail", bert=half, never="fail")
    visitor, pairs = Visitor(nights.project.service), set()
    for query in (
        {},
        {"ignore_never_passed": "true"},
        {"dtype": "BF16", "device": "XPU"},
        {"status": "passing"},
        {"model": "resnet", "days": "1"},
        {"search": "E", "holding_back": "true"},
        {"hardware": "PVC"},
        {"branch": "release/1"},
    ):
        flags = [f"--{name.replace('_', '-')}={value}".removesuffix("=true") for name, value in query.items()]
        told = json.loads(lastgood("lkg", "--json", *flags)[1])
        page = visitor.http.get("/last-known-good", params=query).text
        green, _, cells = page.partition('id="cases"')
        assert dict(re.findall(r"(core|ops): (\w{40})", green)) == (told["all_green"]["commits"] or {}), query
        assert sorted(map(int, re.findall(r'href="/last-known-good/(\d+)"', cells))) == sorted(
            it["id"] for it in told["items"]
        )
        pairs.add(str(told["all_green"]["commits"]))
    assert len(pairs) == 4


def test_two_cards_stand_side_by_side(plain_nights):
    plain_nights.project.history()
    said = {
        ("pvc", "float32"): "pass",
        ("bmg", "float16"): "pass",
        ("pvc", "float16"): "pass",
        ("bmg", "float32"): "fail",
    }
    plain_nights.post(
        1, [result("resnet", {"hardware": card, "dtype": dtype, "status": it}) for (card, dtype), it in said.items()]
    )
    columns = re.findall(
        r"xpu (bmg|pvc) training (float\d\d)", Visitor(plain_nights.project.service).read("/last-known-good")
    )
    assert columns[-4:] == [("bmg", "float32"), ("pvc", "float32"), ("bmg", "float16"), ("pvc", "float16")]


def test_the_export_opens_in_a_spreadsheet(plain_nights):
    plain_nights.project.history()
    for night, status in [(1, "pass"), (2, "fail")]:
        plain_nights.post(night, [result("模型", {"status": status, "hardware": "=pvc"})])
    content = Visitor(plain_nights.project.service).get("/last-known-good.csv").content
    [row] = csv.DictReader(content.decode("utf-8-sig").splitlines())
    assert content.startswith(b"\xef\xbb\xbf")
    assert (row["model"], row["hardware"]) == ("模型", "'=pvc")
    assert (row["good_at"], row["bad_at"]) == ("2025-06-15 16:06:40", "2025-06-15 17:06:40")


@pytest.mark.slow
def test_a_cases_page_has_its_series_and_every_bisection_and_each_leads_back(plain_nights):
    nights = plain_nights
    project = nights.project.configure(test=METRIC).history()
    for night in range(1, 4):
        nights.upload(night, resnet=2.0)
    [slowdown] = nights.started(5, resnet=1.6)
    conclude(project, slowdown, before=nights.pair(3), after=nights.pair(4))
    reported = project.submit(device="xpu", mode="training")
    number = nights.case()["id"]
    said = Visitor(project.service).read(f"/last-known-good/{number}")
    assert "Newest value 1.6x (-20.0%) against a baseline of 2x" in said
    assert re.search(rf"slower -20.0% on 2025-06-15 bisection\s{slowdown}", said)
    assert re.search(rf"Bisections .* bisection\s{reported} .* bisection\s{slowdown} .* History .* 1.6x -20.0%", said)
    with project.service.database.read() as session:
        back = [cases_of(session, session.get(Bisection, it)) for it in (slowdown, reported)]
    assert [[case.id for case in cases] for cases in back] == [[number], [number]]


def test_the_buttons_retract_an_upload_and_retire_a_case(plain_nights):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet="pass")
    wrong = nights.upload(2, resnet="fail")["id"]
    visitor = Visitor(nights.project.service)
    assert f'action="/uploads/{wrong}/retract"' in visitor.get("/uploads").text
    assert f"Upload {wrong} retracted" in text_of(visitor.post(f"/uploads/{wrong}/retract"))
    assert nights.standing() == ("passing", 1, None)
    assert "This case is retired" in text_of(visitor.post("/last-known-good/1/retire"))
    assert "1 retired or superseded" in visitor.read("/last-known-good")
    assert "This case is retired" not in text_of(visitor.post("/last-known-good/1/restore"))


def test_the_uploads_of_one_night_can_be_told_apart(plain_nights, lastgood):
    nights = plain_nights
    nights.project.history()
    for night, card, status in [(1, "pvc", "pass"), (1, "bmg", "pass"), (2, "pvc", "pass"), (2, "bmg", "fail")]:
        said = {"resnet": status, "bert": "pass", "vgg": "skip"}
        nights.upload(night, **{model: {"status": it, "hardware": card} for model, it in said.items()})
    red, green, *_ = nights.uploads()
    told = [(it["hardware"], it["passed"], it["failed"], it["bisections"]) for it in (red, green)]
    assert told == [(["bmg"], 1, 1, [1]), (["pvc"], 2, 0, [])]
    visitor = Visitor(nights.project.service)
    assert re.search(r"bmg 1 passed 1 failed 1 left out bisection\s1 .* pvc 2 passed", visitor.read("/uploads"))
    assert "The status skip proves nothing" in visitor.read(f"/uploads/{red['id']}")
    assert re.search(r"bmg +1 +1 +0 +1 +1 result left out", lastgood("uploads", "list")[1])


def test_a_slowdown_is_accepted_by_its_button_or_the_command(plain_nights, lastgood):
    nights = plain_nights
    nights.project.configure(test=METRIC).history()
    for night, value in enumerate([124_000, 125_000, 100_000]):
        nights.upload(night, resnet=value)
    visitor = Visitor(nights.project.service)
    assert re.search(r"upload\s3 .* 1 slowed bisection\s1 ", visitor.read("/uploads"))
    assert re.search(r"Accept the slowdown .* 100k 110k 120k 130k", visitor.read("/last-known-good/1"))
    assert "Undo the acceptance" in text_of(visitor.post("/last-known-good/1/accept"))
    assert "Accept the slowdown" in text_of(visitor.post("/last-known-good/1/accept?undo=true"))
    assert "now has a baseline of 100,000x" in lastgood("cases", "accept", "1")[1]
    assert "now has a baseline of 124,500x" in lastgood("cases", "accept", "1", "--undo")[1]


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (124_000, 124_900, "124.0k 124.5k 125.0k"),
        (0, 3e7, "0 10M 20M 30M"),
        (1000.2, 1000.9, "1,000.2 1,000.4 1,000.6 1,000.8 1,001.0"),
        (-0.01, 0.02, "-0.01 0.00 0.01 0.02"),
    ],
)
def test_an_axis_has_plain_labels_that_differ(low, high, labels):
    assert " ".join(label for _, label in Axis.around(low, high, 0).labelled) == labels


def test_a_flaky_culprits_card_says_so_and_its_verdict_explains_its_words(plain_nights):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet="pass")
    [number] = nights.started(6, resnet="fail")
    control = {"builder": "one", "tester": "one", "device": None, "build": "clean"}
    sides = {"before": nights.pair(3), "after": nights.pair(4)}
    conclude(nights.project, number, **sides, rate_before=0, rate_after=0.3, control=control)
    visitor = Visitor(nights.project.service)
    assert "flaky: about 30% of runs fail" in visitor.read("/")
    assert re.search("A pair is one commit of each .* A control repeats", visitor.read(f"/bisections/{number}"))
