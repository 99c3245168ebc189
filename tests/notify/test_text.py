import re

import pytest
from markdown_it import MarkdownIt

from lastgood.notify.text import Text, span
from lastgood.search.records import Kind
from tests.notify.office import CULPRIT
from tests.notify.stand_ins import elements_of, shown

HOSTILE = (
    "<!channel> <@U1> <https://evil.test|here> @all @name ~town <img src=x> &lt; &#64;here "
    "**bold** _it_ `code` ~~gone~~ [link](https://evil.test) ![](x) $x^2$ | \\"
)
MARKDOWN = MarkdownIt("commonmark").enable(["strikethrough", "table"])


def read(markdown):
    """The words that a reader sees, and the kinds of markup among them."""
    tokens = [token for block in MARKDOWN.parse(markdown) for token in block.children or [block]]
    words = "".join(token.content for token in tokens if token.type == "text")
    return words.replace("\N{ZERO WIDTH SPACE}", ""), {token.type.removesuffix("_open") for token in tokens}


def mentions(text):
    return re.findall(r"<[!@#h]|@\w", text)


def test_commit_subject_and_model_stay_text_in_slack_and_mattermost(office, slack, hook):
    number = office.configure(slack.table, hook.table).narrow(office.queue(HOSTILE[:100]), 8)
    office.conclude(number, CULPRIT, subject=HOSTILE)
    office.wait()
    office.withdraw(number)
    office.wait()
    sent = [request.json for request in slack.requests + hook.requests]
    assert sum(HOSTILE in shown(message) for message in sent) == 4
    for message in sent:
        assert not mentions(message["text"])
        assert {block["type"] for block in message["blocks"]} == {"rich_text"}
        assert {it["type"] for line in elements_of(message) for it in line} == {"text", "link"}
    for post in hook.posts:
        words, markup = read(post["text"])
        assert HOSTILE in words
        assert not markup & {"em", "s", "code_inline", "html_inline", "image"}
        assert "evil.test" not in "".join(re.findall(r'href="(.*?)"', MARKDOWN.render(post["text"])))


def test_commit_subject_and_log_stay_text_on_github(office, github):
    finding = {"kind": "crash", "cause": "```\n@name <img src=x>"}
    number = office.configure(github.table).queue(HOSTILE[:100], source_url=github.issue_url, finding=finding)
    office.withdraw(office.conclude(number, CULPRIT, subject=HOSTILE))
    office.conclude(number, "e" * 40, subject=HOSTILE)
    office.wait()
    (comment,) = github.on(7)
    words, markup = read(comment)
    assert words.count(HOSTILE) == 4
    assert not markup & {"em", "code_inline", "image"}
    assert "<img" not in MARKDOWN.render(comment)
    assert not re.search(r"@\w", re.sub(r"(?s)````.*````", "", comment))


@pytest.mark.parametrize(
    "words", ["# big", "- item", "+ item", "1. item", "> quote", "===", "---", "    code", "a\n# b"]
)
def test_words_that_start_a_line_start_no_block(words):
    text = Text.model_validate(Text.body([span("First")], [span(words)]))
    assert read(text.markdown())[1] <= {"paragraph", "paragraph_close", "text", "softbreak"}


def test_link_cannot_break_out_of_its_markup_or_run_a_script():
    line = [span("a", "https://git.test/x) <!channel> @all"), span("b", "javascript:alert(1)")]
    markdown = Text.model_validate(Text.body(line)).markdown()
    assert markdown == "[a](https://git.test/x%29%20%3C%21channel%3E%20%40all)b"


def test_console_prints_alerts_without_control_characters(office, capsys):
    office.configure('[[notify]]\nkind = "console"').conclude(office.queue(), CULPRIT, subject="a\x1b[2Jb\u202ec")
    office.send_due()
    printed = capsys.readouterr()
    assert 'core cccccccccc "a [2Jb c" did it.' in printed.err
    assert "https://lastgood.test/bisections/1" in printed.err
    assert not printed.out


@pytest.mark.slow
def test_huge_verdicts_on_many_models_fit_every_limit(office, slack, hook, github):
    office.configure(slack.table, hook.table, github.table)
    first, *others = (office.queue("&" * 200, source_url=github.issue_url) for _ in range(22))
    shas = [f"{place:040x}" for place in range(5)]
    office.narrow(first, 8)
    for number in reversed(others):
        office.conclude(number, *shas, kind=Kind.RANGE, summary="&<*" * 100)
    office.conclude(first, *shas, kind=Kind.RANGE, summary="&<*" * 20_000)
    office.wait()
    assert hook.said[0].startswith("One of 5 commits broke")
    assert "and 10 more" in shown(slack.roots[0])
    assert "and 2 more bisections" in github.on(7)[0]
