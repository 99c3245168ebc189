"""A bisection as Markdown, fit to paste into an issue."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

from lastgood.views.bisection import BisectionView
from lastgood.views.verdict import CommitView, VerdictView
from lastgood.views.words import chance_words, count_words, duration_words, pair_words

# Underscores inside a word, as in most model names, are plain text in GitHub's Markdown.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
_MOST_PATHS = 10


def escape(text: str) -> str:
    """Users' text on one line, as neither markup nor a mention."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split())).replace("@", "@\N{ZERO WIDTH SPACE}")


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text}\n{fence}"


def as_markdown(view: BisectionView) -> str:
    blocks = [f"### {escape(view.title)}: {view.standing}"]
    if view.verdict:
        blocks += _verdict(view.verdict)
    elif view.error:
        blocks.append(fenced(view.error))
    elif view.waiting:
        blocks.append(escape(view.waiting))
    elif view.progress and view.state.is_active:
        blocks.append(f"{view.progress.words}.")
    if view.finding and view.finding.get("cause"):
        blocks += [f"The failure ({view.finding['kind']}):", fenced(view.finding["cause"])]
    facts = [f"{label}: {pair_words(pair)}" for label, pair in (("Good", view.good), ("Bad", view.bad)) if pair]
    spent = view.spent
    cost = (
        f"{count_words(spent.runs, 'run')} on {count_words(spent.pairs, 'pair')}, {count_words(spent.builds, 'build')}"
    )
    facts += [*view.assumed, f"Spent: {cost}, {duration_words(spent.seconds)} of machine time"]
    blocks.append("\n".join(f"- {escape(fact)}" for fact in facts))
    return "\n\n".join(blocks) + "\n"


def _verdict(verdict: VerdictView) -> list[str]:
    blocks = [escape(verdict.summary)]
    if commits := verdict.commits or verdict.left:
        blocks.append("\n".join(_commit(commit, with_paths=len(commits) <= 2) for commit in commits))
    if verdict.proof:
        blocks += [f"Proof, at {chance_words(verdict.confidence)} confidence:", _proof(verdict)]
    if verdict.environment_changes:
        blocks += ["What changed on the machine:", fenced("\n".join(verdict.environment_changes), "diff")]
    for second in verdict.second_causes:
        blocks += ["#### A second cause", *_verdict(second)]
    return blocks


def _commit(commit: CommitView, with_paths: bool) -> str:
    name = f"[{escape(commit.name)}]({commit.url})" if commit.url else f"{escape(commit.repo)} {commit.sha}"
    line = f"- {name}: {escape(commit.subject)}, by {escape(commit.author)} on {commit.time:%Y-%m-%d}"
    if commit.pull_request_url:
        line += f" ([pull request]({commit.pull_request_url}))"
    paths = commit.paths[:_MOST_PATHS] if with_paths else []
    return "\n".join([line, *(f"  - {escape(path)}" for path in paths)])


def _proof(verdict: VerdictView) -> str:
    seen: dict[str, list[str]] = defaultdict(list)
    for run in verdict.proof:
        seen[pair_words(run.pair)].append(run.outcome if run.value is None else f"{run.value:g}")
    rows = ["| pair | runs |", "| --- | --- |"]
    for pair, results in seen.items():
        counted = (result if times == 1 else f"{result} ×{times}" for result, times in Counter(results).items())
        rows.append(f"| {escape(pair)} | {', '.join(counted)} |")
    return "\n".join(rows)
