"""Which part of the commit?"""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.history.hunks import as_patch, chosen, hunks_of
from lastgood.search.records import Purpose
from lastgood.views.markdown import as_markdown
from tests.web.visitor import Visitor

LINES = [f"line {number}" for number in range(60)]
# It imports what `use.py` names from `lib.py`, and fails on a line with "wrong" in it.
TEST = """
cd "$LASTGOOD_SRC_CORE"; echo "xpu  train $LASTGOOD_MODEL"
if grep -qs helper src/use.py && ! grep -qs helper src/lib.py; then echo "ImportError: no name 'helper'"; exit 1; fi
if {}; then echo "Accuracy failed for key name stem.weight.grad"; echo fail_accuracy; else echo pass; fi
"""


def edited(**lines):
    return "\n".join(lines.get(f"at{number}", line) for number, line in enumerate(LINES)) + "\n"


def narrowed(project, files, fails="grep -rq wrong src", minutes=1, **lines):
    project.history(core={1: dict.fromkeys((f"src/{name}.py" for name in ("lib", "use", "a", "b")), edited())}, size=2)
    project.core.commit({"README.md": "Docs", "src/z.py": "new", "src/a.py": edited(at1="a"), **files})
    project.core.grow(8)
    (project.folder / "test.sh").write_text(TEST.format(fails))
    config = project.configure(follow_up=True, **lines).folder / "lastgood.toml"
    config.write_text(config.read_text().replace("minutes = 45", f"minutes = {minutes}"))
    return project.bisect()


@pytest.mark.slow
def test_the_guilty_hunk_is_found_and_shown_as_text(plain_project):
    files = {"src/lib.py": edited(at5="helper"), "src/use.py": edited(at2="helper", at30="<b>wrong</b> ```", at50="x")}
    view = narrowed(plain_project, files)
    part = view.verdict.part
    assert (part.files, part.hunks, part.of_hunks) == (["src/use.py"], 1, 7)
    assert "-line 30\n+<b>wrong</b> ```" in part.diff
    assert f"````diff\n{part.diff}\n````" in as_markdown(view)
    assert "<ins>&lt;b&gt;wrong" in Visitor(plain_project.service).get(f"/bisections/{view.id}").text
    assert min(run.id for run in view.steps if run.purpose is Purpose.NARROW) > view.verdict.proof[-1].run


@pytest.mark.slow
def test_a_file_that_fails_only_for_lack_of_its_other_half_is_not_blamed(plain_project):
    files = {"src/b.py": edited(at3="swap"), "src/lib.py": edited(at3="swap"), "src/use.py": edited(at9="wrong")}
    view = narrowed(plain_project, files, 'grep -rq wrong src || [ "$(grep -rl swap src | wc -l)" = 1 ]')
    assert view.verdict.part.files == ["src/use.py"]


@pytest.mark.slow
def test_a_commit_is_not_narrowed_by_dear_builds_but_is_by_overlays(plain_project, tmp_path_factory):
    files = {"src/use.py": edited(at9="wrong")}
    view = narrowed(plain_project, files, minutes=45)
    assert (view.verdict.part, Purpose.NARROW in {run.purpose for run in view.steps}) == (None, False)

    other = type(plain_project)(tmp_path_factory.mktemp("overlaid"))
    view = narrowed(other, files, minutes=45, core='no_rebuild = ["*.py", "*.md"]')
    other.close()
    assert view.verdict.part.files == ["src/use.py"]
    assert {run.how for run in view.steps if run.purpose is Purpose.NARROW} <= {"overlay", "cached"}


@pytest.mark.slow
def test_any_of_a_commits_hunks_apply_to_its_parent_and_all_give_the_commit(plain_project, tmp_path):
    core = plain_project.history(size=0).core
    odd = {"a b.py": edited(), "crlf.c": edited().replace("\n", "\r\n"), "gone.py": "x\n", "data.bin": "\0\1"}
    parent = core.commit(odd)
    changes = {"a b.py": edited(at0="diff --git a/x b/x", at20="@@ -1 +1 @@", at59="é").rstrip(), "empty.py": ""}
    crlf = edited(at3="\f", at40="b").replace("\n", "\r\n")
    sha = core.commit(changes | {"crlf.c": crlf, "gone.py": None, "data.bin": "\0\2"})
    mirror = plain_project.service.mirrors["core"]
    mirror.refresh()
    hunks = hunks_of(mirror, sha)
    assert [hunk.path for hunk in hunks] == [*["a b.py"] * 3, "crlf.c", "crlf.c", "data.bin", "empty.py", "gone.py"]

    def tree_with(*steps):
        core.git("read-tree", parent)
        for bits in steps:
            patch = as_patch(chosen(hunks, bits))
            subprocess.run(
                ["git", "-C", core.path, "apply", "--cached", "--whitespace=nowarn"], input=patch, check=True
            )
        return core.git("write-tree")

    @settings(max_examples=20)
    @given(st.integers(1, 254))
    def in_two_steps(bits):
        assert tree_with(bits, 255 - bits) == core.git("rev-parse", f"{sha}^{{tree}}")

    in_two_steps()
