"""`fairness-checks compare`."""

from __future__ import annotations

import click

from fairness_checks.candidates import MAX_LOSS, Comparison, compare
from fairness_checks.candidates.report import comparison_markdown, comparison_text
from fairness_checks.cli.printing import show

_FORMATS = {"text": comparison_text, "json": Comparison.to_json, "markdown": comparison_markdown}


@click.command()
@click.argument("policy_path", metavar="POLICY")
@click.argument("columns", metavar="COLUMN COLUMN...", nargs=-1, required=True)
@click.option("--data", metavar="SOURCE", help="A file, folder, glob or URL, in place of the policy's own.")
@click.option(
    "--max-loss",
    type=click.FloatRange(0, 1),
    default=MAX_LOSS,
    show_default=True,
    help="The loss of accuracy that the data must rule out before a candidate is marked.",
)
@click.option(
    "--format", "form", type=click.Choice(list(_FORMATS)), default="text", help="For standard output."
)
def command(policy_path: str, columns: tuple[str, ...], data: str | None, max_loss: float, form: str) -> None:
    """Judge candidate models side by side.

    Each COLUMN takes the place of the decision's column, and the first is the incumbent. COLUMN:0.55 gives a
    candidate a cutoff of its own, and COLUMN:at_most=0.3 or COLUMN:one_of=yes a test of its own.
    """
    show(_FORMATS[form](compare(data, policy_path, columns, max_loss=max_loss)))
