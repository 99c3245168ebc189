"""Fills in templates."""

from __future__ import annotations

import functools
import hashlib
import math
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from markupsafe import Markup, escape

from lastgood.views import grounds, offers, runs, standing, statuses, words
from lastgood.views.bisection import Progress
from lastgood.views.tallies import tallies_of
from lastgood.web.pictures.plot import PLOT_HEIGHT
from lastgood.web.visits import Visit

if TYPE_CHECKING:
    from jinja2 import Environment

STATIC = Path(__file__).with_name("static")
_TEMPLATES = Path(__file__).with_name("templates")
_MOMENT, _MINUTE, _HOUR, _DAY = 15, 60, 3600, 86400
# A name of this length no longer fits a phone's line.
_LONG_WORD = re.compile(r"\S{28,}")
# Templates lay out what these say, and compose no claim of their own.
_WORDING: tuple[Callable[..., object], ...] = (
    *(standing.standing_of, standing.second_label),
    *(offers.offers_of, offers.correction_of, offers.retraction_of, offers.revert_offer),
    *(offers.effect_of_correcting, offers.reproduce_command),
    *(grounds.control_sentence, grounds.diagnosis_sentence, grounds.files_of, grounds.revert_command),
    *(runs.result_of, runs.tags_of, runs.remark_on, statuses.output_label, tallies_of),
)


def render(visit: Visit, template: str, status: int = 200, **values: object) -> HTMLResponse:
    def address(path: str = "", **changes: object) -> str:
        """This page's address, or `path` with this page's filters, with some of them changed."""
        query = {**visit.request.query_params, "page": None, "before": None, **changes}
        kept = urlencode({name: value for name, value in query.items() if value})
        return f"{path or visit.request.url.path}?{kept}".removesuffix("?")

    return HTMLResponse(_environment().get_template(template).render(values, visit=visit, address=address), status)


def compile_templates() -> None:
    """Or else the first visit to each page does."""
    environment = _environment()
    for name in environment.list_templates():
        environment.get_template(name)


def _moment(value: datetime | float) -> datetime:
    return value if isinstance(value, datetime) else datetime.fromtimestamp(value, UTC)


def _age_words(value: datetime | float) -> str:
    seconds = time.time() - _moment(value).timestamp()
    if seconds < _MINUTE:
        return "just now" if seconds < _MOMENT else f"{seconds:.0f} s ago"
    if seconds < _HOUR:
        return f"{seconds // _MINUTE:.0f} min ago"
    return f"{seconds // _HOUR:.0f} h ago" if seconds < 2 * _DAY else f"{seconds // _DAY:.0f} days ago"


def _wait_words(value: datetime) -> str:
    seconds = value.timestamp() - time.time()
    return f"in {words.duration_words(seconds)}" if seconds >= 1 else "now"


def _narrowed(progress: Progress) -> float:
    """The share of the halvings that is done."""
    return 1 - math.log2(progress.commits_left + 1) / math.log2(max(progress.candidates, progress.commits_left) + 2)


def _prose(text: str) -> Markup:
    """Messages are written for a terminal too, with commands in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _linked(text: str) -> Markup:
    """Our own words, in which a bisection or a run that is named leads to its page."""
    named = re.compile(r"\b(bisection|run) (\d+)\b", re.IGNORECASE)
    return Markup(named.sub(lambda found: f'<a href="/{found[1].lower()}s/{found[2]}">{found[0]}</a>', _prose(text)))


def _breakable(text: str) -> Markup:
    """A long test id wraps between its parts, and not in the middle of one."""
    return Markup(_LONG_WORD.sub(lambda word: re.sub(r"::|[_/]", r"\g<0><wbr>", word[0]), str(escape(text))))


@functools.cache
def _static_url(name: str) -> str:
    """It changes with the file, so no browser keeps an old one after an upgrade."""
    return f"/static/{name}?v={hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:8]}"


@functools.cache
def _environment() -> Environment:
    # Imported late, so that a service starts without it, and a command never needs it.
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(static=_static_url, plot_height=PLOT_HEIGHT)
    environment.globals.update({function.__name__: function for function in _WORDING})
    environment.filters.update(
        age=_age_words,
        breakable=_breakable,
        chance=words.chance_words,
        change=words.change_words,
        counted=words.count_words,
        duration=words.duration_words,
        linked=_linked,
        measure=words.measure_words,
        moment=_moment,
        narrowed=_narrowed,
        number="{:,}".format,
        pair=words.pair_words,
        prose=_prose,
        revision=words.revision_words,
        value=words.value_words,
        wait=_wait_words,
    )
    return environment
