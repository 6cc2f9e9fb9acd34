"""`fairness-checks schema`."""

from __future__ import annotations

import json

import click

from fairness_checks.cli._printing import show


@click.command()
@click.argument("kind", type=click.Choice(["policy", "result"]))
def command(kind: str) -> None:
    """Print the JSON Schema of a policy or of a result."""
    from fairness_checks.exports.schemas import policy_schema, result_schema

    show(json.dumps(policy_schema() if kind == "policy" else result_schema(), indent=2))
