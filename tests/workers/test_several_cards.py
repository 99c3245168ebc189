import pytest

from lastgood.errors import InputError
from lastgood.fleet.jobs.slots import Device, SlotRole
from tests.support.slots import slot_of
from tests.workers.runs import queue_run, work


def test_slot_with_several_cards_shows_its_tests_all_of_them(plain_project):
    plain_project.history(size=2).before("test.sh", 'echo "$ZE_AFFINITY_MASK" > mask')
    queue_run(plain_project, plain_project.submit())
    for role in (SlotRole.builds(), SlotRole.tests(Device.parse("xpu:2,3"))):
        work(plain_project, role)
    assert (plain_project.folder / "mask").read_text() == "2,3\n"


def test_no_other_slot_gets_one_of_its_cards(plain_project):
    def slot(device):
        return slot_of(plain_project.service, SlotRole.tests(Device.parse(device)))

    with slot("xpu:2,3"):
        with pytest.raises(InputError, match="has the device xpu:1,3"), slot("xpu:1,3"):
            pass
        with slot("xpu:1") as free:
            assert free.name.endswith("xpu-1")
