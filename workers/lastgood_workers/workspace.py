"""The checkouts, the shell and the files of one job."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_chain, wait_fixed

from lastgood.fleet.commands.guard import SIGNALLED
from lastgood.fleet.commands.running import Ending, StoppedError, Transcript
from lastgood.fleet.commands.shell import allowed_environment
from lastgood.fleet.jobs.outcomes import Spent
from lastgood.fleet.jobs.records import (
    ARCHIVE,
    BUILD_LOG,
    EXECUTED_FILE,
    MOST_FILE_BYTES,
    MOST_FILES,
    READ_BY_BUILD,
    READ_BY_TEST,
    TEST_LOG,
    BuildJob,
    Job,
    StoredBuild,
    TestJob,
    out_file,
)
from lastgood.fleet.jobs.values import Checksum
from lastgood.logs import decode, mask
from lastgood.logs.masking import hide
from lastgood.search.records import Source
from lastgood.store.files import BLOCK_BYTES
from lastgood_workers.build_folder import BuildFolder, empty
from lastgood_workers.calls import Lease, sleep_unless
from lastgood_workers.checkouts import Checkouts
from lastgood_workers.clean_room import Given
from lastgood_workers.compiler_caches import ccache_variables
from lastgood_workers.in_place import gather_products, put_back_products
from lastgood_workers.reads import Watch, keep_git_from_reading, noting_functions, read_since_written
from lastgood_workers.slot_context import SlotContext

T = TypeVar("T")

SKIP_STATUS = 125
_LONGEST_NAME = 300
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGKILL)
# The waits for a store that fails. Together they are a quarter of an hour, which is less than building again.
_STORE_WAITS = (1, 2, 4, 8, 15, *[30] * 29)
_OUT_OF_TOUCH_SECONDS = 1.0


@dataclass(frozen=True)
class Output:
    ending: Ending
    # Masked.
    text: str

    @property
    def succeeded(self) -> bool:
        return self.ending.status == 0 and not self.ending.timed_out


class Workspace:
    def __init__(self, job: Job, slot: SlotContext, lease: Lease) -> None:
        self.slot = slot
        self.config = slot.machine.config
        self.lease = lease
        self._job = job
        self._files = slot.machine.files
        self._source = slot.clean_room.checkouts if job.clean else slot.folder / "src"
        self._trees = {name: self._source / name for name in job.pair}
        self.checkouts = Checkouts(slot.machine.mirrors, self._source, lease.stop, job.edits)
        # The last command was a clean test, and read no file of the pair or of its builds.
        self.read_nothing = False
        self._given = Given.NOTHING
        # The last command's output names a path in the clean home, where it may have missed a file.
        self._names_clean_home = False
        # The time that its commands have taken.
        self.seconds = 0.0
        self._has_log = False
        self._kept: list[str] = []

    @property
    def spent(self) -> Spent:
        return Spent(seconds=self.seconds, has_log=self._has_log, files=self._kept)

    @property
    def has_lasting_cache(self) -> bool:
        """True for a clean job that does not work with an empty home and caches."""
        return self._given is not Given.NOTHING

    def ask(self, key: str, command: str, variables: Mapping[str, str]) -> str:
        """What the command of this config key prints. The clean room's paths are replaced, so runs compare equal."""
        checked_out = self.checkouts.put_at(self._job.pair, fresh=self._job.clean)
        shell = self.slot.shell(self.lease.stop).adding({**checked_out, **variables})
        return shell.ask(key, command).replace(str(self.slot.clean_room.checkouts), str(self.slot.folder / "src"))

    def run(self, command: str, timeout: float, variables: Mapping[str, str] | None = None) -> Output:
        """Run a command with the checkouts at the job's pair."""
        checked_out = self.checkouts.put_at(self._job.pair, fresh=self._job.clean)
        self._put_back_products()
        with ExitStack() as stack:
            apart = stack.enter_context(self.slot.clean_room.variables(self._given)) if self._job.clean else {}
            if isinstance(self._job, BuildJob):
                inherited = allowed_environment(self.config)
                apart = ccache_variables(self.slot.cache, self._source, self._trees.values(), inherited) | apart
            # Python does not read a source whose bytecode is there, so the hints would lack that file.
            restores = self._job.clean or not self._is_observed
            stack.enter_context(self.slot.bytecode.keeping(self._job.bisection, self._source, restores))
            seeing = stack.enter_context(self._observing(variables or {}))
            shell = self.slot.shell(self.lease.stop).adding({**checked_out, **apart, **seeing, **(variables or {})})
            self.lease.transcript, began = Transcript(), monotonic()
            try:
                ending = shell.run(command, self.lease.transcript, timeout)
            finally:
                self.seconds += monotonic() - began
        # On a full disk a command can leave half a build, or skip half a test, and still exit with 0.
        self.slot.need_room()
        text = _cleaned(self.lease.transcript)
        self._names_clean_home = str(self.slot.clean_room.home) in text
        # `sh -c` execs a lone command, so no shell is left to print "Segmentation fault". Add that line.
        if not ending.timed_out and ending.status - SIGNALLED in _CRASHES:
            words = signal.strsignal(ending.status - SIGNALLED) or ""
            text += "" if words in text[-1000:] else f"\n{words}\n"
        if moved := self.checkouts.moved():
            return Output(replace(ending, status=SKIP_STATUS), f"{text}\n{moved}\n")
        return Output(ending, text)

    @property
    def _is_observed(self) -> bool:
        return self._job.observe if isinstance(self._job, TestJob) else not self._job.clean

    @contextmanager
    def _observing(self, variables: Mapping[str, str]) -> Iterator[dict[str, str]]:
        """A clean test shows whether it reads the pair at all. Other commands show what they read and run."""
        job, out, trees = self._job, self.slot.out, self._trees.values()
        if not job.clean:
            keep_git_from_reading(trees)
        if not self._is_observed:
            yield {}
            return
        if isinstance(job, TestJob) and job.clean:
            builds = self.slot.build, *(self.slot.package_builds[name] for name in job.packages)
            watch = Watch(list(trees), [build.path for build in builds])
            yield {}
            self.read_nothing = watch.saw_nothing
            return
        python_path = allowed_environment(self.config).get("PYTHONPATH")
        hook = noting_functions([*trees, self.slot.build.path], out / EXECUTED_FILE, python_path)
        with ExitStack() as stack:
            yield stack.enter_context(hook) if "LASTGOOD_USED" in variables else {}
        if read := "\n".join(read_since_written(self._trees)):
            (out / (READ_BY_TEST if isinstance(job, TestJob) else READ_BY_BUILD)).write_text(read)

    def with_the_cache_it_needs(
        self,
        attempt: Callable[[], T],
        has_worked: Callable[[T], bool],
        is_unsure: Callable[[T], bool] = lambda _: False,
    ) -> T:
        """If a clean job's command does not work with an empty home and caches, give it more of the machine's own.

        A result `is_unsure` if it may as well come of a missing file, as a bare exit status may.
        """
        job, room = self._job, self.slot.clean_room
        if not job.clean:
            return attempt()
        command = job.bisection, job.kind, job.package if isinstance(job, BuildJob) else None
        least = Given.HOME_WITHOUT_CACHES if isinstance(job, TestJob) and job.lasting_cache else Given.NOTHING
        self._given = least
        result = attempt()
        was_unsure = is_unsure(result)
        if has_worked(result) and not was_unsure:
            if least is Given.NOTHING:
                room.has_sufficed_for.add(command)
            return result
        # Where the same command has done without the home, it is the commit that fails.
        may_need_home = command not in room.has_sufficed_for or self._names_clean_home
        # A stale cache can turn a true failure into a pass, so an unsure one gets it only if it asks for a file.
        may_need_caches = self._names_clean_home if was_unsure else may_need_home or room.hides_lasting_cache
        # A build takes too long to be tried three times.
        is_gradual = isinstance(job, TestJob) and least is Given.NOTHING
        more = [Given.HOME_WITHOUT_CACHES] if may_need_home and is_gradual else []
        for self._given in [*more, Given.HOME_AND_CACHES] if may_need_caches else more:
            self.clear_files()
            if has_worked(result := attempt()) and not (was_unsure and is_unsure(result)):
                return result
        self._given = least
        return result

    def lay_out(self, build: StoredBuild, folder: BuildFolder) -> None:
        if not folder.holds(build.sha256):
            self._patiently(lambda: folder.lay_out(self._heeding_stop(self._files.get(self._job, build)), build.sha256))

    def keep_build(self) -> Checksum:
        build = self.slot.build
        if self._is_in_place:
            gather_products(self._trees, build.path)
        else:
            build.copy_what_it_links_to(self._source)
        archive = self._keep(ARCHIVE, lambda: self._heeding_stop(build.packed()))
        build.hold(archive.sha256)
        self.slot.products[self._source] = archive.sha256
        return archive

    @property
    def _is_in_place(self) -> bool:
        job, rule = self._job, self.config.build
        is_frameworks = isinstance(job, TestJob) or (job.source is Source.BUILT and not job.package and not job.base)
        return bool(rule and rule.in_place and is_frameworks)

    def _put_back_products(self) -> None:
        job, held = self._job, self.slot.products.pop(self._source, None)
        if isinstance(job, TestJob) and job.build and self._is_in_place:
            if job.clean or held != job.build.sha256:
                put_back_products(self.slot.build.path, self._source)
            self.slot.products[self._source] = job.build.sha256

    def keep_log(self, text: str) -> None:
        text = "".join(f"[lastgood {note}]\n" for note in self.checkouts.notes) + text
        self._keep(BUILD_LOG if isinstance(self._job, BuildJob) else TEST_LOG, lambda: [text.encode(errors="replace")])
        self._has_log = True

    def keep_unfinished_log(self) -> None:
        """Store what a stopped command had printed."""
        if self.lease.transcript and not self._has_log:
            self.keep_log(_cleaned(self.lease.transcript))

    def clear_files(self) -> None:
        empty(self.slot.out)

    def keep_files(self) -> None:
        """Store what the commands left in $LASTGOOD_OUT."""
        room = MOST_FILE_BYTES
        for path in sorted(self.slot.out.rglob("*")):
            name = path.relative_to(self.slot.out).as_posix()
            if (
                path.is_file()
                and not path.is_symlink()
                and name.isprintable()
                and len(name) <= _LONGEST_NAME
                and path.stat().st_size <= room
                and len(self._kept) < MOST_FILES
            ):
                room -= path.stat().st_size
                self._keep(out_file(len(self._kept)), partial(_blocks, path, self.config.secrets))
                self._kept.append(name)

    def _keep(self, name: str, blocks: Callable[[], Iterable[bytes]]) -> Checksum:
        return self._patiently(lambda: self._files.put(self._job, name, blocks()))

    def _heeding_stop(self, blocks: Iterable[bytes]) -> Iterable[bytes]:
        for block in blocks:
            if self.lease.stop.is_set():
                raise StoppedError
            yield block

    def _patiently(self, transfer: Callable[[], T]) -> T:
        """Retry while the store fails. The waits are suspended while the service itself is unreachable."""

        def sleep(seconds: float) -> None:
            sleep_unless(self.lease.stop, seconds)
            while not self.lease.is_in_touch():
                sleep_unless(self.lease.stop, _OUT_OF_TOUCH_SECONDS)

        return Retrying(
            retry=retry_if_exception_type(OSError),
            wait=wait_chain(*map(wait_fixed, _STORE_WAITS)),
            stop=stop_after_attempt(len(_STORE_WAITS) + 1),
            before_sleep=self.lease.warning_of("store_away", "waits for the store"),
            sleep=sleep,
            reraise=True,
        )(transfer)


def _cleaned(transcript: Transcript) -> str:
    return mask(decode(transcript.whole()))


def _blocks(path: Path, secrets: tuple[str, ...]) -> Iterable[bytes]:
    """A text file is kept without the secrets. Masking would break a binary one."""
    with path.open("rb") as file:
        is_masked = bool(secrets) and b"\0" not in file.peek()
        for block in iter(partial(file.read, BLOCK_BYTES), b""):
            yield hide(secrets, block + file.readline()) if is_masked else block
