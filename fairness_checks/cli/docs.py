"""`fairness-checks docs`: draw the report folder again from its stored results."""

from __future__ import annotations

from pathlib import Path

import click

from fairness_checks.cli import DEFAULT_OUT
from fairness_checks.cli._printing import show, tell
from fairness_checks.wording import counted


@click.command("docs")
@click.option("--out", default=DEFAULT_OUT, show_default=True, metavar="DIR", help="The report folder.")
def command(out: str) -> int:
    """Rebuild the pages and the index from the stored results."""
    from fairness_checks.reports.site import INDEX, rebuild

    catalog = rebuild(out)
    for problem in catalog.damaged.values():
        tell(f"Skipped: {problem}")
    show(f"Rebuilt {counted(len(catalog.runs), 'run')}: {Path(out) / INDEX}")
    return 0
