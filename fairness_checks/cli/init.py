"""`fairness-checks init`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from fairness_checks.cli._printing import show, tell
from fairness_checks.errors import PolicyError
from fairness_checks.starter.proposal import propose
from fairness_checks.starter.writing import starter_policy
from fairness_checks.stored import local_path


@click.command()
@click.argument("data")
@click.option(
    "--out",
    type=click.Path(path_type=Path, allow_dash=True),
    default="policy.yml",
    show_default=True,
    help="The file to write, or - to print only.",
)
@click.option("--encoding", help="The file's encoding, if it is not UTF-8.")
@click.option("--delimiter", help="The file's separator, if it cannot be told.")
@click.option("--sheet", help="The workbook's sheet.")
@click.option("--table", help="The database's table.")
def command(data: str, out: Path, **options: str | None) -> None:
    """Write a commented starter policy from the data's columns."""
    to_file = str(local_path(out, "--out")) != "-"
    if to_file and out.is_file() and out.stat().st_size:
        raise PolicyError(f"{out} already exists. Choose another file with --out.")
    given = {key: value for key, value in options.items() if value}
    proposal = propose(data, given)
    location = data if "://" in data or Path(data).is_absolute() else os.path.relpath(data, out.parent)
    text, decide = starter_policy(proposal, location, given)
    if to_file:
        out.write_text(text, encoding="utf-8")
    show(text, exported=True)
    steps = [*decide, f"Then: fairness-checks run {out}"] if to_file else decide
    tell("\n".join([f"\nWrote {out}." if to_file else "", *steps]))
