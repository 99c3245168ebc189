import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lastgood.views.markdown import escape, fenced

MARKDOWN = MarkdownIt("commonmark").enable("strikethrough")
markup = st.text(st.sampled_from("`*_[]()<>|~&@#!\\ \nab1:/;"))


@given(markup)
def test_escaped_text_stays_text(text):
    (inline,) = MARKDOWN.parseInline(escape(text))
    assert {token.type for token in inline.children} <= {"text"}
    assert "".join(token.content for token in inline.children).replace("\u200b", "") == " ".join(text.split())
    assert not re.search(r"@\w", escape(text))


@given(markup)
def test_log_cannot_leave_its_fence(text):
    (block,) = MARKDOWN.parse(fenced(text))
    assert (block.type, block.content) == ("fence", f"{text}\n")
