"""Sentences as HTML: code between backticks, and links to the glossary. Everything else stays text."""

from __future__ import annotations

import re
from collections import Counter

from markupsafe import Markup, escape

from fairness_checks.reports.html.glossary import TERMS, Term

_LONGEST_TEXT = 1000
_CODE = re.compile("`([^`]+)`")
_COUNTS = re.compile(r"(.*)(\((?:(?:pooled )?[\d,]+/[\d,]+ against|adjusted p) [^()]*\))(.*)", re.DOTALL)
_LINK, _TOOLTIP = Markup('<a class="term" href="#{}"{}>{}</a>'), Markup(' title="{}"')
# Of one term. On a page of hundreds of tables, they would add a megabyte.
_MOST_TOOLTIPS = 50


def clip(text: str) -> str:
    """A column of free text taken for labels must not make the page enormous."""
    return text[:_LONGEST_TEXT] + "…" if len(text) > _LONGEST_TEXT else text


def prose(text: str, code: bool = True) -> Markup:
    """A sentence with its code marked. Without `code`, the backticks may be the user's, and are kept.

    >>> print(prose("Set `by` on <b>"), prose("O`Neil and D`Arcy", code=False))
    Set <code>by</code> on &lt;b&gt; O`Neil and D`Arcy
    """
    escaped = escape(clip(text))
    return Markup(_CODE.sub(r"<code>\1</code>", str(escaped))) if code else escaped


def around_counts(message: str) -> tuple[str, ...]:
    """A message before, in and after its bracket of counts, which is set quietly and not broken over lines.

    This is only typography: a message of any other form is shown whole.
    """
    found = _COUNTS.fullmatch(message)
    return found.groups() if found else (message, "", "")


class Glossary:
    """Links to one page's glossary, which lists the terms that the page has linked to."""

    def __init__(self, anchor: str) -> None:
        self.anchor = f"{anchor}-glossary"
        self._met = Counter(["status"])

    def link(self, key: str | None, text: str) -> Markup:
        """`text` as a link to a term, which a pointer also shows in place. With no term, it is plain."""
        if key is None:
            return escape(clip(text))
        self._met[key] += 1
        meaning = TERMS[key].meaning.replace("`", "")
        tooltip = _TOOLTIP.format(meaning) if self._met[key] <= _MOST_TOOLTIPS else ""
        return _LINK.format(f"{self.anchor}-{key}", tooltip, clip(text))

    def link_in(self, sentence: str, phrase: str, key: str) -> Markup:
        """A sentence in which `phrase`, if it is there, links to a term."""
        before, found, after = clip(sentence).rpartition(phrase)
        return before + self.link(key, found) + after if found else escape(after)

    def entries(self) -> list[tuple[str, Term]]:
        """Each term met so far, with its anchor, in alphabetical order."""
        keys = sorted(self._met, key=lambda key: TERMS[key].name.casefold())
        return [(f"{self.anchor}-{key}", TERMS[key]) for key in keys]
