"""`fairness-checks export`."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name

import click

from fairness_checks.cli.printing import show, tell
from fairness_checks.reports.atomic import write_export
from fairness_checks.secrets import expand

# Each kind's function and help. They are imported on use, to keep `--help` quick.
_FROM_A_RESULT = {
    "ll144": ("ll144:ll144_tables", "New York City's bias-audit tables, as Markdown."),
    "model-card": ("model_card:model_card", "A model card with results by group, as Markdown."),
    "xlsx": ("spreadsheets:tables_xlsx", "Every table, as a workbook."),
    "csv": ("spreadsheets:tables_csv", "Every table, as one CSV file."),
}


def _placed(_context: click.Context, _option: click.Parameter, out: str | None) -> Path | None:
    from fairness_checks.stored import place

    return None if out is None else place(out, "--out")


_out = click.option(
    "--out", metavar="FILE", callback=_placed, help="Write to this path or URL, and not to standard output."
)
_policy = click.argument("policy_path", metavar="POLICY", type=click.Path(path_type=Path))


@click.group()
def command() -> None:
    """Turn a stored result, or a policy, into another form."""


def _add_kind(kind: str, function: str, summary: str) -> None:
    @command.command(kind, help=f"{summary}\n\nRESULT is a run's folder, or its result.json, by path or URL.")
    @click.argument("location", metavar="RESULT")
    @_out
    @click.option(
        "--hide-below",
        metavar="N",
        type=click.IntRange(2, 10_000),
        help="Hide counts under N, and whatever would give them away.",
    )
    def export(location: str, out: Path | None, hide_below: int | None) -> None:
        from fairness_checks.stored import load_result, place
        from fairness_checks.stored.results import result_file

        if kind == "xlsx" and out is None and sys.stdout and sys.stdout.isatty():
            raise click.UsageError("A workbook cannot be shown in a terminal. Add --out FILE.xlsx.")
        draw = resolve_name(f"fairness_checks.exports.{function}")
        file = result_file(place(location, "RESULT"))
        _deliver(draw(load_result(file), hide_below), out, [file])


for _kind, _maker in _FROM_A_RESULT.items():
    _add_kind(_kind, *_maker)


@command.command()
@_policy
@click.option("--model", metavar="NAME", required=True, help="The dbt model to test.")
@_out
def dbt(policy_path: Path, model: str, out: Path | None) -> None:
    """A policy's checks, as dbt tests."""
    from fairness_checks.exports.dbt import tests_yaml
    from fairness_checks.gate.policy import load_policy

    _deliver(tests_yaml(load_policy(policy_path), model), out, [policy_path])


@command.command()
@_policy
@click.option("--data", metavar="SOURCE", help="A file, folder, glob or URL, in place of the policy's own.")
@_out
def reweighing(policy_path: Path, data: str | None, out: Path | None) -> None:
    """Training weights by group and the policy's label, as CSV."""
    from fairness_checks.exports.reweighing import Factor, reweighing_factors
    from fairness_checks.exports.spreadsheets import csv_text
    from fairness_checks.gate.policy import load_policy

    policy = load_policy(policy_path)
    factors = reweighing_factors(data, policy)
    own = [None if data else policy.data.path, policy.data.attributes and policy.data.attributes.path]
    inputs = [_located(path, policy.folder) for path in own if isinstance(path, str)]
    inputs += [_located(data, Path())] if data else []
    _deliver(csv_text(Factor._fields, factors), out, [policy_path, *inputs])


def _located(source: str, folder: Path) -> str | Path:
    source = expand(source)
    return source if "://" in source else folder / Path(source).expanduser()


def _deliver(content: str | bytes, out: Path | None, inputs: Iterable[str | Path]) -> None:
    if out is None:
        show(content, exported=True)
    else:
        write_export(content.encode() if isinstance(content, str) else content, out, inputs)
        tell(f"Wrote {out}")
