import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lastgood.views.markdown import escape, fenced
from tests.views.stored import blaming, commit, store

MARKDOWN = MarkdownIt("commonmark").enable("strikethrough")
markup = st.text(st.sampled_from("`*_[]()<>|~&@#!\\ \nab1:/;"))


@given(markup)
def test_escaped_text_stays_text(text):
    (inline,) = MARKDOWN.parseInline(escape(text))
    assert {token.type for token in inline.children} <= {"text"}
    assert "".join(token.content for token in inline.children).replace("\u200b", "") == " ".join(text.split())
    assert not re.search(r"@\w|#\d", escape(text))


@given(markup)
def test_log_cannot_leave_its_fence(text):
    (block,) = MARKDOWN.parse(fenced(text))
    assert (block.type, block.content) == ("fence", f"{text}\n")


def test_proof_names_its_sides_links_to_the_bisection_and_leaves_github_no_number_to_link(plain_project):
    verdict = blaming(commit("1", "Fix GH-5 and acme/ops#6 in __init__", number=123))
    number = store(plain_project.service.database, verdict=verdict)
    with plain_project.client() as client:
        markdown = client.get(f"/api/v1/bisections/{number}/markdown").text
    assert (
        "| Just before it | core 0000000000 | pass in 1 of 1 run |\n| With it | core 1111111111 | fail in" in markdown
    )
    assert f"[Bisection {number}](http://lastgood.test/bisections/{number})" in markdown
    assert f"lastgood reproduce {number} --url http://lastgood.test\n" in markdown
    assert "[pull request 123](https://git.test/core/pull/123)" in markdown
    assert not re.search(r"(#|GH-)\d", markdown)
