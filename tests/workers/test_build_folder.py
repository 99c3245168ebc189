import hashlib
import io
import os
import subprocess
import tarfile

import pytest

from lastgood_workers.build_folder import BuildFolder, LostBuildError, TarError


def shell(folder, line):
    return subprocess.run(line, shell=True, cwd=folder.path, check=True, capture_output=True, text=True).stdout


def lay_out(folder, archive):
    folder.lay_out([archive], sha256 := hashlib.sha256(archive).hexdigest())
    return sha256


@pytest.fixture
def folder(tmp_path):
    (made := BuildFolder(tmp_path / "build")).clear()
    return made


@pytest.fixture
def sha256(folder):
    shell(folder, "mkdir lib empty; echo weights > lib/a.so; ln -s lib/a.so link; echo true > run; chmod 755 run")
    return lay_out(folder, b"".join(folder.packed()))


def test_build_that_a_test_only_added_to_is_used_again_without_the_additions(folder, sha256):
    before = shell(folder, "find . | sort")
    shell(folder, "cat lib/a.so; ./run; mkdir -p lib/__pycache__/deep; touch bug lib/__pycache__/a.pyc; ln -s lib more")
    assert (folder.holds(sha256), folder.holds("0" * 64)) == (True, False)
    assert shell(folder, "find . | sort") == before


@pytest.mark.parametrize(
    "spoil",
    [
        "cp -p lib/a.so ../was; echo wrights > lib/a.so; touch -r ../was lib/a.so",
        "cp -p lib/a.so new; mv new lib/a.so",
        "rm lib/a.so",
        "rmdir empty",
        "chmod 644 run",
        "chmod 700 lib",
        "ln -sf run link",
        "mv lib ../lib; ln -s ../lib lib",
        "cd ..; mv build other; ln -s other build",
        "cd ..; rm -r build",
    ],
)
def test_build_that_a_test_changed_in_any_way_is_not_used_again(folder, sha256, spoil):
    shell(folder, spoil)
    assert not folder.holds(sha256)


def python_archive(*members):
    """As the first release packed them."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w|") as archive:
        for name, link in members:
            member = tarfile.TarInfo(name)
            member.mtime, member.type, member.linkname = 1.5, tarfile.SYMTYPE if link else tarfile.REGTYPE, link
            archive.addfile(member)
    return packed.getvalue()


def test_archive_of_the_first_release_is_laid_out_with_its_long_and_foreign_names(folder):
    names = ["./" + "é" * 120, "./模型.py"]
    lay_out(folder, python_archive(*((name, "") for name in names)))
    assert sorted(path.name for path in folder.path.iterdir()) == sorted(map(os.path.basename, names))


@pytest.mark.parametrize("members", [[("../outside", "")], [("up", ".."), ("up/outside", "")]])
def test_archive_writes_nothing_outside_the_folder(folder, tmp_path, members):
    with pytest.raises(TarError):
        lay_out(folder, python_archive(*members))
    assert not (tmp_path / "outside").exists()


def test_what_is_no_archive_at_all_is_a_lost_build(folder, sha256):
    with pytest.raises(LostBuildError, match="checksum"):
        folder.lay_out([b"nonsense" * 2**17] * 3, sha256)
    assert not folder.holds(sha256)
