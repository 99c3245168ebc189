from tests.ledger.nights import METRIC, result
from tests.ledger.test_files import send as send_file


def send(nights, night, *results):
    """Each is a status or a value, with a hardware and a variant."""
    said = [result("resnet", it) | {"hardware": hardware, "variant": variant} for it, hardware, variant in results]
    return nights.post(night, said).raise_for_status().json()


def standings(nights, **query):
    return {
        (case["hardware"], case["variant"]): (case["status"], nights.night_of(case["commits"]))
        for case in nights.get(**query)["items"]
    }


def test_two_cards_take_over_the_history_of_the_case_that_named_none(nights):
    nights.project.history()
    nights.upload(1, resnet="pass")
    nights.upload(2, resnet="pass")
    [started] = send(nights, 4, ("pass", "PVC", None), ("fail", "bmg", None))["bisections"]
    view = nights.project.view(started["id"])
    assert (view.hardware, view.good) == ("bmg", nights.pair(2))
    assert standings(nights) == {("pvc", None): ("passing", 4), ("bmg", None): ("failing", 2)}
    assert [nights.get("/all-green", hardware=card)["commits"] for card in ("pvc", "bmg")] == [
        nights.pair(4),
        nights.pair(2),
    ]

    send(nights, 5, ("pass", "pvc", None), ("pass", "bmg", None))
    assert nights.get("/all-green")["commits"] == nights.pair(5)
    [old] = nights.get(retired=True)["items"]
    assert len(nights.get(f"/{old['id']}/history")["successors"]) == 2


def test_a_client_that_goes_on_sending_no_hardware_keeps_its_case(plain_nights):
    plain_nights.project.history()
    plain_nights.upload(1, resnet="pass")
    send(plain_nights, 2, ("pass", "pvc", None))
    assert len(plain_nights.started(3, resnet="fail")) == 1
    assert standings(plain_nights) == {(None, None): ("failing", 1), ("pvc", None): ("passing", 2)}


def test_a_night_on_which_the_cards_disagreed_is_no_pass_for_either(plain_nights):
    plain_nights.project.history()
    for night, status in [(1, "pass"), (2, "pass"), (2, "fail")]:
        plain_nights.upload(night, resnet=status)
    [started] = send(plain_nights, 3, ("fail", "bmg", None))["bisections"]
    assert plain_nights.project.view(started["id"]).good == plain_nights.pair(1)


def test_a_failure_that_is_being_bisected_is_not_bisected_again_for_its_successor(plain_nights):
    plain_nights.project.history()
    plain_nights.upload(1, resnet="pass")
    started = plain_nights.upload(2, resnet="fail")["bisections"]
    assert send(plain_nights, 3, ("fail", "bmg", "dynamic"))["bisections"] == started


def test_a_variant_that_is_added_beside_the_plain_case_has_no_history(plain_nights):
    plain_nights.project.configure(test=METRIC).history()
    send(plain_nights, 1, (2.0, "pvc", None))
    assert send(plain_nights, 2, (2.0, "pvc", None), (1.2, "pvc", "dynamic"))["bisections"] == []
    assert standings(plain_nights) == {("pvc", None): ("passing", 2), ("pvc", "dynamic"): ("passing", 2)}
    assert list(standings(plain_nights, variant="none")) == [("pvc", None)]


def test_retracting_the_successors_first_night_brings_the_old_case_back(plain_nights):
    plain_nights.project.history()
    plain_nights.upload(1, resnet="pass")
    before = plain_nights.get()
    plain_nights.retract(send(plain_nights, 2, ("fail", "pvc", None))["id"])
    assert plain_nights.get() == before


def test_a_late_night_of_the_successor_replaces_the_inherited_one(plain_nights):
    plain_nights.project.history()
    for night in (1, 2):
        plain_nights.upload(night, resnet="pass")
    send(plain_nights, 3, ("fail", "pvc", None))
    send(plain_nights, 2, ("fail", "pvc", None))
    assert standings(plain_nights, hardware="pvc") == {("pvc", None): ("failing", 1)}


def test_a_crash_that_leaves_no_word_of_its_variant_goes_to_the_one_that_is_known(plain_nights):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet={"status": "pass", "variant": "batch-2"})
    crash = b"xpu  train resnet\nSegmentation fault (core dumped)\n"
    [started] = send_file(nights, crash, night=2).json()["bisections"]
    assert nights.project.view(started["id"]).variant == "batch-2"

    nights.upload(1, resnet={"status": "pass", "variant": "dynamic"})
    assert "the ledger knows several" in send_file(nights, crash, night=3).text
