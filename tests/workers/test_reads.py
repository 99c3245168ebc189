"""Which files of a checkout count as read."""

import os
import subprocess

from lastgood_workers.reads import read_since_written


def test_looking_for_reads_does_not_count_as_reading_a_link(tmp_path):
    (tmp_path / "file").write_text("text")
    (link := tmp_path / "link").symlink_to("file")
    subprocess.run("git init -q && git add link", shell=True, cwd=tmp_path, check=True)
    os.utime(link, (0, 1), follow_symlinks=False)
    assert list(read_since_written({"core": tmp_path})) == []
    assert link.lstat().st_atime == 0
