import hashlib
from datetime import UTC, datetime

import pytest

from lastgood.errors import InputError, TooLargeError
from lastgood.history.ends import find_ends
from lastgood.search.records import Goal
from tests.support.repos import EPOCH, HOUR


@pytest.fixture
def world(plain_project):
    return plain_project.history(size=48)


def ends(world, good, bad=None, goal=Goal.BREAK):
    world.service.mirrors.refresh_for()
    return find_ends(world.service.mirrors, world.service.config, good, bad or {}, goal)


def day_of(place):
    return datetime.fromtimestamp(EPOCH + place * HOUR, UTC)


@pytest.mark.parametrize(
    "written",
    [
        "{sha}",
        "{short}",
        "{upper}",
        "v2.8.0",
        "2.8.0+xpu",
        "2.8",
        "2.9.0a0+git{short}",
        "main~41",
        "https://example.com/o/r/commit/{short}",
    ],
)
def test_version_is_taken_as_people_write_it(world, written):
    sha = world.core.line[7]
    world.core.git("-c", "user.name=Dev", "-c", "user.email=dev@example.com", "tag", "-am", "Release", "v2.8.0", sha)
    assert ends(world, {"core": written.format(sha=sha, short=sha[:7], upper=sha[:9].upper())}).start["core"] == sha


def test_date_widens_the_range_to_whole_days(world):
    day = day_of(20)
    found = ends(world, {"core": f"{day:%Y-%m-%d}"}, {"core": f"{day:%Y-%m-%d}"})
    first = 20 - day.hour
    assert (found.start["core"], found.end["core"]) == (world.core.line[first - 1], world.core.line[first + 23])


def test_nightly_is_the_commit_that_it_was_made_from(world):
    source = world.core.line[5]
    nightly = world.core.commit(
        {"x": ""}, f"2025-08-30 nightly release ({source})", ref="refs/heads/nightly", parents=[]
    )
    for written in ("2.9.0.dev20250830+xpu", nightly):
        found = ends(world, {"core": written})
        assert found.start["core"] == source
        assert any("nightly" in note and source[:10] in note for note in found.assumed)


def test_bad_defaults_to_the_heads(world):
    assert ends(world, world.good).end == world.head


@pytest.mark.parametrize("as_submodule", [False, True])
def test_missing_commit_is_the_other_repositorys_pin(world, as_submodule):
    pinned = world.ops.line[3]
    bump = world.core.commit({"ops.txt": (pinned,) if as_submodule else f"\ufeff# the pin\r\n{pinned.upper()}\r\n"})
    found = ends(world, world.good, {"core": bump})
    assert found.end == {"core": bump, "ops": pinned}
    assert found.assumed == (f"The bad ops is taken as {pinned[:10]}, the commit that core pins.",)


def test_missing_commit_with_no_pin_is_the_head_at_that_time(world):
    assert ends(world, {"ops": world.ops.line[2]}).start["core"] == world.core.line[7]


def test_good_commit_off_the_branch_gives_its_merge_base(world):
    world.core.commit({"version": "1"}, ref="refs/tags/v1.0", parents=[world.core.line[9]])
    found = ends(world, {"core": "v1.0"})
    assert found.start["core"] == world.core.line[9]
    assert any("merge base" in note for note in found.assumed)


def test_commit_reachable_only_from_a_pull_request_is_refused(world):
    fork = world.ops.commit({"evil": ""}, ref="refs/pull/1/head")
    for written in (fork, fork[:8], "refs/pull/1/head", "pull/1/head", f"{fork[:12]}~0"):
        with pytest.raises(InputError, match=r"ops has no (commit|revision)"):
            ends(world, world.good, {"ops": written})


@pytest.mark.parametrize(
    "ref", ["tags/ciflow/xpu/123", "heads/gh/somebody/1/head", "heads/main-of-a-fork", "heads/nightly/x"]
)
def test_commit_on_another_tag_or_branch_is_refused_until_that_is_trusted(world, ref):
    fork, name = world.core.commit({"evil": ""}, ref=f"refs/{ref}"), ref.partition("/")[2]
    for written in (fork, fork[:8], name, f"{name}~0", f"2.9.0a0+git{fork[:7]}"):
        with pytest.raises(InputError, match="`trust`"):
            ends(world, world.good, {"core": written})
    world.configure(core=f'trust = ["{name[:4]}*"]')
    assert ends(world, world.good, {"core": name}).end["core"] == fork


@pytest.mark.parametrize("ref", ["heads/release/2.9", "tags/v2.9.1-rc1", "tags/1.4.0", "heads/mine"])
def test_release_branches_and_tags_and_the_configured_branches_are_trusted(world, ref):
    commit = world.configure(core='branches = ["mine"]').core.commit({"fix": ""}, ref=f"refs/{ref}")
    assert ends(world, world.good, {"core": commit}).end["core"] == commit


def test_pull_request_commit_is_allowed_once_a_published_commit_pins_it(world):
    fork = world.ops.commit({"fix": ""}, ref="refs/pull/1/head", parents=[world.ops.line[4]])
    bump = world.core.commit({"ops.txt": fork})
    assert ends(world, world.good, {"core": bump, "ops": fork}).end["ops"] == fork
    assert ends(world, world.good, {"core": bump}).end["ops"] == world.ops.line[4]


@pytest.mark.parametrize(
    "written", ["--output=stolen", "-n1", "main..main", ":/Change", "main@{1}", "deadbeef", "2025-13-45"]
)
def test_what_is_no_revision_is_refused(world, written):
    with pytest.raises(InputError, match=r"has no (commit|revision)|not a date"):
        ends(world, {"core": written})
    assert not list(world.folder.rglob("stolen"))


def test_ambiguous_sha_is_refused_with_its_readings(world):
    shas = world.core.commits([{"files": {}, "message": hashlib.sha1(b"%d" % n).hexdigest()} for n in range(1500)])
    prefixes = [sha[:4] for sha in shas]
    shared = next(prefix for prefix in prefixes if prefixes.count(prefix) > 1)
    with pytest.raises(InputError, match=f"{shared} is ambiguous in core: it may be {shared}"):
        ends(world, {"core": shared})


def test_swapped_ends_are_named_as_such(world):
    with pytest.raises(InputError, match="swapped"):
        ends(world, world.head, world.good)
    assert ends(world, world.head, world.good, Goal.FIX).start == world.good


def test_empty_range_is_refused(world):
    with pytest.raises(InputError, match="range is empty"):
        ends(world, world.head)


def test_range_past_the_limit_is_refused(world):
    with pytest.raises(TooLargeError, match="60 commits, and the limit is 59"):
        ends(world.configure(more="[limits]\nrange = 59"), world.good)


def test_unknown_repository_and_branch_are_named(world):
    with pytest.raises(InputError, match="Use: core, ops"):
        ends(world, {"torch": "main"})
    with pytest.raises(InputError, match=r'no branch "master".*it has: main'):
        ends(world.configure(core='branch = "master"'), world.good)
