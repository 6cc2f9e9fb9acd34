"""The small commands. Each imports what it needs when it runs, so that none pays for another."""

from __future__ import annotations

import datetime as dt
import json
import os
from pathlib import Path

import click

from fairness_checks.cli import DEFAULT_OUT
from fairness_checks.cli.printing import show, tell
from fairness_checks.errors import PolicyError
from fairness_checks.wording import counted, listed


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
@click.option("--skip", help="The number of lines above the header.")
@click.option("--columns", help="The columns' names, with commas between, for a file with no header.")
@click.option("--sheet", help="The workbook's sheet.")
@click.option("--table", help="The database's table.")
def init(data: str, out: Path, **options: str | None) -> None:
    """Write a starter policy from the data. What it cannot tell is a TODO line that stops the run."""
    from fairness_checks.starter import propose
    from fairness_checks.starter.writing import advice, policy_text
    from fairness_checks.stored.places import local_path

    to_file = str(local_path(out, "--out")) != "-"
    if to_file and out.is_file() and out.stat().st_size:
        raise PolicyError(f"{out} already exists. Choose another file with --out.")
    given: dict[str, object] = {key: value for key, value in options.items() if value}
    if columns := options["columns"]:
        given["columns"] = [name.strip() for name in columns.split(",")]
    draft = propose(data, given)
    location = data if "://" in data or Path(data).is_absolute() else os.path.relpath(data, out.parent)
    text = policy_text(draft, location)
    if to_file:
        out.write_text(text, encoding="utf-8")
    show(text, exported=True)
    steps = [*advice(draft), *([f"Then: fairness-checks run {out}"] if to_file else [])]
    tell("\n".join([f"\nWrote {out}." if to_file else "", *steps]))


@click.command()
@click.argument("policy_path", metavar="POLICY")
def lint(policy_path: str) -> None:
    """Check a policy without reading any data."""
    from fairness_checks.gate.policy import load_policy

    policy = load_policy(policy_path)
    policy.refuse_unnamed()
    if policy.decision:
        policy.decision.refuse_unstated_harm()
    show(
        f"{policy_path} is a valid policy: {counted(len(policy.checks), 'check')} on "
        f"{counted(len(policy.groups), 'attribute')}, reading {listed(policy.columns(), 30)}."
    )
    checked = {attribute for check in policy.checks for attribute in check.attributes(policy)}
    checked |= {part for attribute in checked for part in policy.parts(attribute)}
    unchecked = [attribute for attribute in policy.groups if attribute not in checked]
    if unchecked:
        show(f"No check looks at {listed(unchecked)}.")
    for waiver in policy.waivers:
        if waiver.expires < dt.datetime.now(dt.UTC).date():
            show(f"The waiver for {waiver.group!r} in {waiver.attribute!r} expired on {waiver.expires}.")


@click.command()
@click.option(
    "--out", default=DEFAULT_OUT, show_default=True, metavar="DIR", help="The report folder, or its URL."
)
def docs(out: str) -> None:
    """Rebuild the pages and the index from the stored results."""
    from fairness_checks.reports.site import INDEX, rebuild
    from fairness_checks.stored import place

    folder = place(out, "--out")
    catalog = rebuild(folder)
    for problem in catalog.damaged.values():
        tell(f"Skipped: {problem}")
    show(f"Rebuilt {counted(len(catalog.runs), 'run')}: {folder / INDEX}")


@click.command()
@click.argument("kind", type=click.Choice(["policy", "result"]))
def schema(kind: str) -> None:
    """Print the JSON Schema of a policy or of a result."""
    from fairness_checks.exports.schemas import policy_schema, result_schema

    show(json.dumps(policy_schema() if kind == "policy" else result_schema(), indent=2))


@click.command("gx-init")
@click.argument("project_dir", default=".", type=click.Path(file_okay=False, path_type=Path))
def gx_init(project_dir: Path) -> None:
    """Make a Great Expectations project load the fairness expectations.

    Creates the project in PROJECT_DIR if there is none. From then on, a process that lacks the plugin
    cannot open the project, where before it would skip the expectations and report success.
    """
    from fairness_expectations import init_project

    context = init_project(project_dir)
    click.echo(f"The project in {context.root_directory} loads the fairness expectations.")
