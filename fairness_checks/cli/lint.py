"""`fairness-checks lint`."""

from __future__ import annotations

import datetime as dt

import click

from fairness_checks.cli._printing import show
from fairness_checks.gate.policy import load_policy
from fairness_checks.wording import counted, listed


@click.command()
@click.argument("policy_path", metavar="POLICY")
def command(policy_path: str) -> None:
    """Check a policy without reading any data."""
    policy = load_policy(policy_path)
    show(
        f"{policy_path} is a valid policy: {counted(len(policy.checks), 'check')} on "
        f"{counted(len(policy.groups), 'attribute')}, reading {listed(policy.columns(), 30)}."
    )
    checked = {attribute for check in policy.checks for attribute in check.attributes(policy)}
    checked |= {part for attribute in checked for part in policy.parts(attribute)}
    if unchecked := [attribute for attribute in policy.groups if attribute not in checked]:
        show(f"No check looks at {listed(unchecked)}.")
    for waiver in policy.waivers:
        if waiver.expires < dt.datetime.now(dt.UTC).date():
            show(f"The waiver for {waiver.group!r} in {waiver.attribute!r} expired on {waiver.expires}.")
