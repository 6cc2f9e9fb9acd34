"""`fairness-checks run`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from pathlib import Path

import click

from fairness_checks.cli import BLOCKED, DEFAULT_OUT, NO_VERDICT
from fairness_checks.cli.printing import redraw, show, tell
from fairness_checks.errors import FairnessError, ReportError
from fairness_checks.gate.policy import load_policy
from fairness_checks.gate.runner import validate
from fairness_checks.notify import notify
from fairness_checks.reports.markdown import summary_markdown
from fairness_checks.reports.terminal import terminal_text
from fairness_checks.result import Result
from fairness_checks.stored import place

_FORMATS: dict[str, Callable[[Result], str]] = {
    "text": terminal_text,
    "json": Result.to_json,
    "markdown": summary_markdown,
}


@click.command()
@click.argument("policy_path", metavar="POLICY")
@click.option("--data", metavar="SOURCE", help="A file, folder, glob or URL, in place of the policy's own.")
@click.option("--dbt-model", metavar="NAME", help="Judge a dbt model, through dbt's own connection.")
@click.option(
    "--dbt-project-dir",
    type=click.Path(path_type=Path),
    default=".",
    envvar="DBT_PROJECT_DIR",
    help="Where that model's project is.",
)
@click.option(
    "--out",
    metavar="DIR",
    default=DEFAULT_OUT,
    show_default=True,
    help="The folder or URL where runs are kept.",
)
@click.option(
    "--batch-id", metavar="ID", help="Names the batch, so that a re-run replaces it in the history."
)
@click.option(
    "--as-of", metavar="DATE", help="Dates the batch. Only batches dated earlier are looked back at."
)
@click.option("--model-version", metavar="VERSION", help="A new one starts `window` and `monitor` afresh.")
@click.option("--no-report", is_flag=True, help="Write no files.")
@click.option(
    "--format", "form", type=click.Choice(list(_FORMATS)), default="text", help="For standard output."
)
@click.option("--strict", is_flag=True, help="Block on warnings too.")
def command(
    policy_path: str,
    data: str | None,
    dbt_model: str | None,
    dbt_project_dir: Path,
    out: str,
    batch_id: str | None,
    as_of: str | None,
    model_version: str | None,
    no_report: bool,
    form: str,
    strict: bool,
) -> int:
    """Judge a batch by a policy, and write its report."""
    folder = place(out, "--out")
    source: object = data
    if "" in (data, dbt_model):
        raise click.UsageError("The data's name is empty. Is the variable that should hold it set?")
    if dbt_model:
        from fairness_checks.sources.opening import DbtModel

        if data:
            raise click.UsageError("Give --data or --dbt-model, not both.")
        source = DbtModel(dbt_model, dbt_project_dir)
    policy = load_policy(policy_path)
    with _Progress() as progress:
        result = validate(
            source,
            policy,
            strict=strict,
            history=folder,
            batch_id=batch_id,
            as_of=as_of,
            model_version=model_version,
            progress=progress,
        )

    code = BLOCKED if result.blocked else 0
    report = None
    try:
        show(_FORMATS[form](result), styled=form == "text")
    except ReportError as error:
        # The report, the webhook and the verdict's exit code are still owed.
        tell(str(error))
    if not no_report:
        from fairness_checks.reports.site import write_run

        try:
            report = write_run(result, folder)
            tell(f"Report: {report}")
        except FairnessError as error:
            tell(f"Error: {error}")
            code = code or NO_VERDICT
    problem = notify(policy, result, report)
    if problem:
        tell(problem)
    _leave_to_the_collector(result)
    return code


def _leave_to_the_collector(result: Result) -> None:
    """Freeing a large result line by line only delays the exit. In a cycle, it goes with the process."""
    cycle: list[object] = [result]
    cycle.append(cycle)


class _Progress:
    """One line that redraws itself on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._terminal = sys.stderr is not None and sys.stderr.isatty()
        self._started = time.monotonic()
        self._next = 1.0 if self._terminal else 5.0
        self._drawn = False

    def __call__(self, share: float | None) -> None:
        elapsed = time.monotonic() - self._started
        if elapsed < self._next:
            return
        text = f"Counting{'' if share is None else f' {share:.0%}'} ({elapsed:.0f} s)"
        (redraw if self._terminal else tell)(text)
        self._drawn = self._terminal
        self._next = elapsed + (0 if self._terminal else 15)

    def __enter__(self) -> _Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn:
            redraw("")
