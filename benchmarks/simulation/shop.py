"""The machines of a made-up world: builders and testers, and what goes wrong on them besides commits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from random import Random

from lastgood.search.records import Pair, RunRequest


class Accident(Enum):
    # An incremental build keeps the fault, or its absence, from the last build unless certain commits lie between.
    STALE_OBJECT = auto()
    # One incremental build leaves a broken file behind, which later ones take for current.
    CUT_OFF_FILE = auto()
    # The builder "b" spoils every build; or only those from some commit on.
    BAD_BUILDER = auto()
    BUILDER_BAD_FROM_A_COMMIT = auto()
    # Tests load kernels from a lasting cache, whose key changes only with certain commits.
    POISONED_CACHE = auto()
    # A failing test leaves a file in the checkout that fails the next test too.
    LEFTOVER_FILE = auto()
    # Every test on the tester "b" fails.
    SICK_DEVICE = auto()
    # From some run on every test fails, or every new build does. Only the driver's version is printed.
    DRIVER_UPDATE = auto()
    SILENT_UPDATE = auto()
    COMPILER_UPDATE = auto()
    # Every test fails until some run, when somebody mends the machine.
    OUTAGE = auto()
    # A metric gets worse with each of the first runs.
    WARMING_UP = auto()
    # Some commits said to need no rebuild do.
    WRONG_NO_REBUILD = auto()
    # The index serves old wheels, which lack the fault.
    STALE_WHEEL = auto()
    # Some of CI's wheels are of another commit than their label says, and so do not show that they are that one.
    MISLABELLED_WHEEL = auto()
    # From some commit on, CI builds in a new image, which spoils every wheel; or the old image hid the fault.
    NEW_RUNNER_IMAGE = auto()
    OLD_RUNNER_IMAGE = auto()
    # The worker "b" has an old copy of a script, so that its tests, or its builds, never show the fault.
    BLIND_TESTER = auto()
    BLIND_BUILDER = auto()
    # The test imports an installed copy, which is sound; or whatever was built last, wherever that was installed.
    INSTALLED_COPY = auto()
    SHARED_INSTALL = auto()


@dataclass
class Shop:
    accidents: frozenset[Accident] = frozenset()
    slots: tuple[str, ...] = ("a",)
    # The commits that renew a stale object or a cache's key, the run at which a one-time accident happens,
    # and the commit from which a builder fails.
    renewing: frozenset[str] = frozenset()
    moment: int = 0
    from_commit: str = ""
    # By the pair on its label, the pair that a wheel really holds.
    mislabelled: Mapping[Pair, Pair] = field(default_factory=dict)

    _objects: dict[str, tuple[frozenset[str], bool]] = field(default_factory=dict, init=False)
    _cut_off: str = field(default="", init=False)
    _kernels: dict[frozenset[str], bool] = field(default_factory=dict, init=False)
    _leftovers: set[str] = field(default_factory=set, init=False)
    _built_last: bool = field(default=False, init=False)

    @property
    def hides_the_pair(self) -> bool:
        return not self.accidents.isdisjoint({Accident.INSTALLED_COPY, Accident.SHARED_INSTALL})

    def pick(self, wanted: str, paused: set[str], dice: Random) -> str:
        return wanted or dice.choice([slot for slot in self.slots if slot not in paused])

    def build(self, builder: str, request: RunRequest, held: set[str], faulty: bool, run: int) -> tuple[bool, bool]:
        """Whether the build holds the fault, and whether it is spoiled."""
        has = self.accidents.__contains__
        if has(Accident.STALE_OBJECT) and not request.clean_build:
            key = self.renewing & held
            if self._objects.get(builder, (None,))[0] != key:
                self._objects[builder] = key, faulty
            faulty = self._objects[builder][1]
        if has(Accident.CUT_OFF_FILE) and run >= self.moment and not request.clean_build:
            self._cut_off = self._cut_off or builder
        self._built_last = faulty = faulty and not (has(Accident.BLIND_BUILDER) and builder == "b")
        is_bad = has(Accident.BAD_BUILDER) or (has(Accident.BUILDER_BAD_FROM_A_COMMIT) and self.from_commit in held)
        return faulty, (
            (is_bad and builder == "b")
            or (builder == self._cut_off and not request.clean_build)
            or (has(Accident.COMPILER_UPDATE) and run >= self.moment)
        )

    def fetch(self, held: set[str], faulty: bool) -> tuple[bool, bool, str]:
        """Whether a ready build holds the fault, whether it is spoiled, and the image that it was built in."""
        has, is_later = self.accidents.__contains__, self.from_commit in held
        is_spoiled, hides = has(Accident.NEW_RUNNER_IMAGE) and is_later, has(Accident.OLD_RUNNER_IMAGE) and not is_later
        image = "another image" if is_spoiled or hides else "the usual image"
        return faulty and not (hides or has(Accident.STALE_WHEEL)), is_spoiled, image

    def test(self, tester: str, request: RunRequest, held: set[str], faulty: bool, run: int) -> tuple[bool, bool]:
        """Whether the test meets the fault, and whether it is spoiled."""
        has = self.accidents.__contains__
        if has(Accident.INSTALLED_COPY) or (has(Accident.BLIND_TESTER) and tester == "b"):
            faulty = False
        if has(Accident.SHARED_INSTALL):
            faulty = self._built_last
        if has(Accident.POISONED_CACHE) and not request.clean_test:
            faulty = self._kernels.setdefault(self.renewing & held, faulty)
        spoiled = (has(Accident.SICK_DEVICE) and tester == "b") or (has(Accident.OUTAGE) and run < self.moment)
        if has(Accident.LEFTOVER_FILE) and not request.clean_test:
            spoiled |= tester in self._leftovers
            self._leftovers = self._leftovers | {tester} if faulty else self._leftovers - {tester}
        return faulty, spoiled or ((has(Accident.DRIVER_UPDATE) or has(Accident.SILENT_UPDATE)) and run >= self.moment)

    def slowness(self, run: int) -> float:
        return 1 + 0.02 * min(run, self.moment + 6) if Accident.WARMING_UP in self.accidents else 1

    def environment(self, run: int, revision: str) -> str | None:
        if not self.accidents:
            return None
        driver = 2 if Accident.DRIVER_UPDATE in self.accidents and run >= self.moment else 1
        return f"driver {driver}.0\nframework +git{revision}\nup {run} min"
