"""An Airflow task that keeps a failing batch from the tasks after it."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast
from urllib.parse import quote

from airflow.providers.common.compat.sdk import (
    AirflowFailException,
    AirflowNotFoundException,
    BaseHook,
    BaseOperator,
    BaseOperatorLink,
    ObjectStoragePath,
    SkipMixin,
    XCom,
    determine_kwargs,
)

from fairness_checks.errors import FairnessError, PolicyError, SourceUnavailableError

if TYPE_CHECKING:
    from airflow.providers.common.compat.sdk import Context

    from fairness_checks.gate.policy import Policy
    from fairness_checks.result import Result

SUMMARY_KEY = "fairness_summary"
REPORT_KEY = "fairness_report"
_MOST_FINDINGS = 20
# A template may turn any of these into nothing, which must not pass for leaving it out.
_NEVER_EMPTY = ("data", "conn_id", "query", "out", "batch_id", "as_of", "model_version")
# Trigger rules under which a task inherits the failure of any, or of all, of the tasks before it.
_FAIL_WITH_ANY = {"all_success", "none_failed", "none_failed_min_one_success"}
_FAIL_WITH_ALL = {"one_success"}


class ReportLink(BaseOperatorLink):
    """The button on the task's page that opens the report."""

    @property
    def name(self) -> str:
        return "Fairness report"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return str(XCom.get_value(ti_key=ti_key, key=REPORT_KEY) or "")


class FairnessGateOperator(BaseOperator, SkipMixin):
    """Judge a batch by a policy, write the report, and stop what follows if the batch is blocked.

    `policy` is a mapping, or a path that starts from the DAG's folder. `data` overrides the policy's own:
    a path or a URL or, with `conn_id`, a table. `query` stands in for a table. `out` is the folder or URL
    of reports and history, and `report_url` the address at which it is served. `batch_id` defaults to the
    run's id, `as_of` to its logical date, and `model_version` to the policy's.
    """

    template_fields = ("policy", "report_url", *_NEVER_EMPTY)
    template_fields_renderers = {"query": "sql"}  # noqa: RUF012
    operator_extra_links = (ReportLink(),)
    inherits_from_skipmixin = _can_skip_downstream = True

    def __init__(
        self,
        *,
        policy: str | os.PathLike[str] | Mapping[str, Any],
        data: Any = None,
        conn_id: str | None = None,
        query: str | None = None,
        on_block: Literal["fail", "skip"] = "fail",
        strict: bool = False,
        out: str | os.PathLike[str] | ObjectStoragePath | None = None,
        report_url: str | None = None,
        batch_id: str | None = None,
        as_of: str | dt.date | None = None,
        model_version: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if on_block not in ("fail", "skip"):
            raise ValueError(f"on_block is 'fail' or 'skip', not {on_block!r}.")
        if conn_id is not None and data is not None and query is not None:
            raise ValueError("With conn_id, give a table as `data`, or a `query`, but not both.")
        self.policy = _path_as_text(policy)
        self.data = _path_as_text(data)
        self.conn_id = conn_id
        self.query = query
        self.on_block = on_block
        self.strict = strict
        # An ObjectStoragePath carries its connection, which its text would lose.
        self.out: Any = out if isinstance(out, ObjectStoragePath) else _path_as_text(out)
        self.report_url = report_url
        self.batch_id = batch_id
        self.as_of = as_of
        self.model_version = model_version
        self._given = [name for name in _NEVER_EMPTY if getattr(self, name) is not None]

    def prepare_template(self) -> None:
        """Refuse a DAG that would hide the gate's failure. Airflow calls this when it reads the DAG's file."""
        problem = _hidden_failure(self) if self.get_dag() else None
        if problem:
            raise ValueError(problem)

    def execute(self, context: Context) -> dict[str, Any]:
        """Judge the batch and return its summary. Only what cannot be reached is worth a retry."""
        from click import unstyle

        from fairness_checks.reports.terminal import terminal_text
        from fairness_checks.stored import place
        from fairness_checks.wording import inert

        with _as_task_failure():
            self._refuse_empty_templates()
            # A mapped task is only built now.
            problem = _hidden_failure(self)
            if problem:
                raise PolicyError(problem)
            out = place(self.out or _default_folder(self), "`out`")
            policy = self._load_policy()
            result = self._validate(policy, out, context)
        self.log.info("%s", inert(unstyle(terminal_text(result))))

        task, verdict = context["ti"], result.explain()
        with _as_task_failure(f" The verdict was: {verdict}"):
            link = self._report(policy, result, out, task)
        # One copy of a mapped task cannot skip a task that follows them all.
        if result.blocked and (self.on_block == "fail" or _is_mapped(task)):
            raise AirflowFailException(f"{verdict}\nReport: {link}")
        if result.blocked:
            self._skip_what_follows(context)
        return _summary(result, link)

    def _refuse_empty_templates(self) -> None:
        for name in self._given:
            value = getattr(self, name)
            if value is None or (isinstance(value, str) and value.strip() in ("", "None")):
                raise PolicyError(
                    f"`{name}` came out empty, and its default may stand for something else. "
                    "Check the template, or the task that should return it."
                )

    def _load_policy(self) -> Policy:
        from fairness_checks.gate.policy import load_policy

        folder = Path(self.dag.fileloc).parent
        given = self.policy
        policy = load_policy(folder / given if isinstance(given, str) else given, folder)
        table = self.data if self.conn_id else None
        if table or self.query:
            source = policy.data.model_copy(update={"table": table, "query": self.query})
            return policy.model_copy(update={"data": source})
        return policy

    def _validate(self, policy: Policy, out: Path, context: Context) -> Result:
        from fairness_checks.gate.runner import validate

        batch_id, as_of = self._batch(context)
        data = self._database(self.conn_id) if self.conn_id else self.data
        try:
            return validate(
                data,
                policy,
                strict=self.strict,
                history=out,
                batch_id=batch_id,
                as_of=as_of,
                model_version=self.model_version,
                continued=bool(context.get("prev_start_date_success")),
            )
        finally:
            if self.conn_id:
                data.dispose()

    def _batch(self, context: Context) -> tuple[str, dt.datetime]:
        """The batch's id and date. A retry or a clear keeps both, and so replaces its batch in the history."""
        from fairness_checks.policy.occasion import moment

        task, run = context["ti"], context["dag_run"]
        batch_id = str(self.batch_id or run.run_id)
        as_of = moment(self.as_of or run.logical_date or run.run_after)
        if _is_mapped(task):
            # Runs that share either are one batch, and each copy has a batch of its own.
            index = cast("int", task.map_index)
            return f"{batch_id}[{index}]", as_of + dt.timedelta(microseconds=index)
        return batch_id, as_of

    def _database(self, conn_id: str) -> Any:
        try:
            hook = BaseHook.get_hook(conn_id)
        except AirflowNotFoundException:
            raise PolicyError(f"Airflow has no connection {conn_id!r}. Add it, or correct conn_id.") from None
        if not hasattr(hook, "get_sqlalchemy_engine"):
            raise PolicyError(
                f"The connection {conn_id!r} is not a SQL database. For files, leave conn_id out."
            )
        return hook.get_sqlalchemy_engine()

    def _report(self, policy: Policy, result: Result, out: Path, task: Any) -> str:
        """Store the run and return its link. The verdict is told even if it cannot be stored."""
        from fairness_checks.notify import notify
        from fairness_checks.reports.site import write_run

        link, retrying = None, False
        try:
            link = self._link(write_run(result, out), out)
            task.xcom_push(key=REPORT_KEY, value=link)
            return link
        except SourceUnavailableError:
            retrying = task.try_number <= task.max_tries
            raise
        finally:
            task.xcom_push(key=SUMMARY_KEY, value=_summary(result, link))
            # Only the last try calls the webhook, so that a batch is announced once.
            problem = None if retrying else notify(policy, result, link)
            if problem:
                self.log.warning("%s", problem)

    def _link(self, page: Path, out: Path) -> str:
        if self.report_url:
            return f"{self.report_url.rstrip('/')}/{quote('/'.join(page.parts[len(out.parts) :]))}"
        if isinstance(page, ObjectStoragePath):
            # Its own text has the connection's id before the bucket.
            return f"{page.protocol}://{page.path}"
        return str(page) if "://" in str(page) else page.absolute().as_uri()

    def _skip_what_follows(self, context: Context) -> None:
        """Every later task, since a trigger rule such as none_failed would run after a skipped one."""
        later = [task for task in self.get_flat_relatives(upstream=False) if not task.is_teardown]
        # Airflow 2 asks for the run and its date, and Airflow 3 for the task.
        offered = {"tasks": later, "ti": context["ti"], "dag_run": context["dag_run"], "execution_date": None}
        self.skip(**determine_kwargs(self.skip, (), offered))


@contextmanager
def _as_task_failure(afterword: str = "") -> Iterator[None]:
    """Airflow retries any exception but AirflowFailException."""
    from fairness_checks.wording import inert

    try:
        yield
    except SourceUnavailableError as error:
        raise SourceUnavailableError(inert(str(error)) + afterword) from None
    except FairnessError as error:
        raise AirflowFailException(inert(str(error)) + afterword) from None


def _path_as_text(value: Any) -> Any:
    """Airflow fills in templates only in strings."""
    return os.fspath(value) if isinstance(value, Path) else value


def _is_mapped(task: Any) -> bool:
    return task.map_index is not None and task.map_index >= 0


def _default_folder(gate: BaseOperator) -> Path:
    home = Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser()
    return home / "fairness-reports" / gate.dag_id / gate.task_id


def _summary(result: Result, link: str | None) -> dict[str, Any]:
    return {
        "status": result.status,
        "blocked": result.blocked,
        "message": result.message,
        "rows": result.rows,
        "run_id": result.run_id,
        "checks": {check.name: check.status for check in result.checks},
        "findings": [reason.message for reason in result.reasons[:_MOST_FINDINGS]],
        "report": link,
    }


def _hidden_failure(gate: BaseOperator) -> str | None:
    """Why a run could succeed although the gate failed, or None if it cannot.

    Airflow takes a run's state from its last tasks alone, so one of those must fail when the gate does.
    """
    later: list[Any] = gate.get_flat_relatives(upstream=False)  # type: ignore[assignment]
    failed: set[str] = set()
    newly = {gate.task_id}
    while newly:
        failed |= newly
        newly = {task.task_id for task in later if _inherits_failure(task, failed)} - failed
    if any(_is_last(gate.dag.get_task(task_id)) for task_id in failed):
        return None
    hiding = sorted(
        f"{task.task_id!r} ({_rule(task)})"
        for task in later
        if _can_fail_run(task) and task.task_id not in failed and task.upstream_task_ids & failed
    )
    return (
        f"The run would be marked a success after {gate.task_id!r} failed, because of the trigger rule of "
        f"{', '.join(hiding)}. Mark a clean-up task with .as_teardown(), or add a last task that needs the "
        "gate: gate >> EmptyOperator(task_id='gate_passed')."
    )


def _can_fail_run(task: Any) -> bool:
    return bool(not task.is_teardown or task.on_failure_fail_dagrun)


def _is_last(task: Any) -> bool:
    return _can_fail_run(task) and not any(map(_can_fail_run, task.downstream_list))


def _inherits_failure(task: Any, failed: set[str]) -> bool:
    if _rule(task) in _FAIL_WITH_ANY:
        return bool(task.upstream_task_ids & failed)
    return _rule(task) in _FAIL_WITH_ALL and bool(task.upstream_task_ids <= failed)


def _rule(task: Any) -> str:
    return str(getattr(task.trigger_rule, "value", task.trigger_rule))
