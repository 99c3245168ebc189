"""The README and docs/ agree with the code and with each other."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from docs.generate import FOLDER, pages
from lastgood.config.schema import Config
from tests.support.processes import PATIENCE_SECONDS, free_port

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md")), ROOT / "benchmarks/README.md"]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def anchors(page):
    """As GitHub makes them."""
    parsed = tokens(page)
    headings = (parsed[place + 1].content for place, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    for link in filter(None, (token.attrs.get("href") or token.attrs.get("src") for token in inline)):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        if not url.scheme and not (target.exists() and (not url.fragment or url.fragment in anchors(target))):
            yield link


@each_page
def test_relative_links_and_anchors_resolve(page):
    assert list(broken_links(page)) == []


def test_missing_file_and_missing_anchor_are_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `[logs]` table\n[a](#a-logs-table) [b](page.md#gone) ![c](gone.png) [d](https://example.com)")
    assert list(broken_links(page)) == ["page.md#gone", "gone.png"]


def test_reference_is_what_the_code_says():
    assert {file.name: file.read_text() for file in FOLDER.iterdir()} == pages(), "run `python docs/generate.py`"


def test_every_variable_in_the_source_is_in_the_reference():
    sources = (file for folder in ("app", "workers") for file in (ROOT / folder).rglob("*.py"))
    text = "".join(file.read_text() for file in sources if not {"demo", "profiles"} & {*file.relative_to(ROOT).parts})
    # The reference writes LASTGOOD_SRC_<REPO> where the source has LASTGOOD_SRC_{...}.
    used, listed = (set(re.findall(r"LASTGOOD_[A-Z_]+", it)) for it in (text, (FOLDER / "variables.md").read_text()))
    assert used - listed == set()


@pytest.mark.parametrize("name", ["configuration", "deploying", "notifications"])
def test_examples_are_valid_config(name):
    least = {"repos": [{"name": "pytorch", "url": "."}], "tests": {"train": {"command": "true"}}}
    examples = [tomllib.loads(block) for block in blocks(ROOT / f"docs/{name}.md", "toml")]
    assert examples
    for example in examples:
        repos = {repo["name"]: repo for repo in (*least["repos"], *example.get("repos", ()))}
        Config.model_validate(least | example | {"repos": list(repos.values())})


@pytest.mark.slow
def test_tutorial_prints_what_it_shows(tmp_path):
    tutorial = ROOT / "docs/tutorial.md"
    script = "".join(blocks(tutorial, "sh")).replace("8000", str(free_port()))
    # Only a command of lastgood's must succeed: train.py is meant to fail.
    stopping = """trap 'kill %1; wait' EXIT; trap '[[ $BASH_COMMAND != lastgood* ]] || exit 1' ERR\n"""
    identity = {f"GIT_{role}_{part}": "dev" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = identity | {"PATH": path, "HOME": str(tmp_path), "no_proxy": "127.0.0.1"}
    done = subprocess.run(
        ["bash", "-c", stopping + script],
        cwd=tmp_path,
        env=variables,
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE_SECONDS,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    printed, shown = (re.sub(r"\b[0-9a-f]{10}\b", "SHA", it) for it in (done.stdout, "".join(blocks(tutorial, "text"))))
    assert [line for line in shown.splitlines() if line not in printed] == []
