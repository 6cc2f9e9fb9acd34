"""Drawing in HTML: the templates, and the geometry of their charts. What a page shows is chosen elsewhere."""

from __future__ import annotations

import contextlib
import datetime as dt
from functools import cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from fairness_checks.reports.html.words import around_counts, clip, prose
from fairness_checks.version import __version__
from fairness_checks.wording import CAVEAT, counted

_TEMPLATES = Path(__file__).parent / "templates"


def render(template: str, **values: object) -> str:
    """A template's HTML, with every value escaped."""
    return _environment().get_template(template).render(values)


def time_text(created_at: str) -> str:
    """A run's time, to the second.

    >>> time_text("2026-03-01T09:30:15.250+00:00")
    '2026-03-01 09:30:15 UTC'
    """
    return dt.datetime.fromisoformat(created_at).isoformat(" ")[:19] + " UTC"


def _clip(value: object) -> object:
    return clip(value) if type(value) is str else value


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Compiling takes longer than a small run. Jinja keeps these in a temporary folder private to the user."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError, EOFError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _environment() -> jinja2.Environment:
    compiled = None
    with contextlib.suppress(OSError, RuntimeError):
        compiled = _CompiledTemplates(pattern=f"%s.{jinja2.__version__}-{__version__}.fairness-checks")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        bytecode_cache=compiled,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_clip,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        counted=counted, time=time_text, number="{:,}".format, around_counts=around_counts, prose=prose
    )
    environment.globals.update(style=Markup((_TEMPLATES / "style.css").read_text("utf-8")), caveat=CAVEAT)
    return environment
