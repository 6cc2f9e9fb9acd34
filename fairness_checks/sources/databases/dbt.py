"""Queries through `dbt show`, so that dbt's own profile does the connecting."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fairness_checks.engines.base import PEEK_ROWS, Row
from fairness_checks.engines.cancel import wait_for
from fairness_checks.engines.dbt import DbtEngine, Described
from fairness_checks.errors import DataError, FairnessError, PolicyError, SourceUnavailableError
from fairness_checks.policy.source import Location
from fairness_checks.secrets import without_values
from fairness_checks.sources.databases.errors import is_unreachable
from fairness_checks.sources.databases.urls import name_parts

if TYPE_CHECKING:
    from fairness_checks.engines.duckdb import Progress

# No log file, since what is shown would be written to it, and none of the last build's artifacts replaced.
_OPTIONS = (
    "--limit -1 --output json --log-format json --log-level info --no-quiet --log-level-file none "
    "--no-write-json --no-populate-cache --no-use-colors"
)
_FOLDER_VARIABLES = ("DBT_PROFILES_DIR", "DBT_ENGINE_PROFILES_DIR")
_MARK = "fairness-checks:"
# One call learns the adapter and the columns, and shows the first values of those that the policy names.
_DESCRIBE = """
{%- set found = adapter.get_columns_in_relation(relation) if execute and not relation.is_cte else [] -%}
{%- set columns = [] -%}
{%- for column in found -%}{%- do columns.append([column.name, column.data_type]) -%}{%- endfor -%}
{%- if execute -%}{%- do log(mark ~ tojson([adapter.type(), relation | string, columns]), true) -%}{%- endif -%}
select 1 as one
{%- for column in found if column.name | lower in wanted and '"' not in column.name -%}
, {{ adapter.quote(column.name) }} as c{{ found.index(column) }}
{%- endfor %}
{% if found %} from {{ relation }} limit {{ rows }} {% endif %}
"""


class _Shown(NamedTuple):
    """A template's rows, and what it logged under our mark."""

    records: list[dict[str, Any]]
    logged: list[str]


class DbtProject:
    """Opens the models and tables of a dbt project. `wanted` are the columns that the policy names."""

    def __init__(self, folder: Path, wanted: Sequence[str], progress: Progress | None) -> None:
        self._folder = Path(folder).absolute()
        self._wanted = wanted
        self._progress = progress
        if not (self._folder / "dbt_project.yml").is_file():
            raise PolicyError(f"{self._folder} has no dbt_project.yml. Name the dbt project's folder.")
        program = shutil.which("dbt") or shutil.which("dbt", path=Path(sys.executable).parent)
        if program is None:
            raise PolicyError("dbt was not found. Install it with its adapter, or add its folder to PATH.")
        self._program = str(Path(program).absolute())

    def open_model(self, name: str) -> DbtEngine:
        return self._open(f"ref({_jinja(name)})", f"dbt model {name}")

    def open(self, location: Location) -> DbtEngine:
        """Demographics: a model or a seed by its name, or any other table as schema.name."""
        if not location.table:
            raise PolicyError("With a dbt model, `attributes` takes a `table`. Make its query a model.")
        parts = [part for part, _ in name_parts(location.table)]
        if len(parts) == 1:
            return self.open_model(parts[0])
        *database, schema, name = parts
        catalog = _jinja(database[-1]) if database else "target.database"
        relation = f"api.Relation.create({catalog}, {_jinja(schema)}, {_jinja(name)})"
        return self._open(relation, f"table {location.table}")

    def _open(self, relation: str, source: str) -> DbtEngine:
        """`relation` is a Jinja expression."""
        wanted = ", ".join(_jinja(name.lower()) for name in self._wanted)
        settings = {"relation": relation, "wanted": f"[{wanted}]", "mark": _jinja(_MARK), "rows": PEEK_ROWS}
        preamble = "".join(f"{{% set {name} = {value} %}}" for name, value in settings.items())
        shown = self._show(preamble + _DESCRIBE, source)
        adapter, name, columns = json.loads(shown.logged[-1])
        if not columns:
            raise DataError(
                f"{source} is not in the warehouse. Build it first, as a table or a view: an ephemeral "
                "model cannot be read."
            )
        described = Described(adapter, name, columns, _sample(shown.records))
        return DbtEngine(partial(self._rows, source=source), described, source)

    def _rows(self, statement: str, source: str) -> Sequence[Row]:
        # As a Jinja string, so that nothing in the statement is taken for a tag.
        shown = self._show("{{ " + _jinja(statement) + " }}", source)
        return [tuple(record.values()) for record in shown.records]

    def _show(self, template: str, source: str) -> _Shown:
        exit_code, output = self._run(template, source)
        previews, errors, logged = [], [], []
        for line in output.split("\n"):
            if not line.startswith('{"data"'):
                continue
            event = json.loads(line)
            message = event["info"]["msg"]
            if event["info"]["name"] == "ShowNode":
                previews.append(event["data"]["preview"])
            if event["info"]["level"] == "error":
                errors.append(message)
            if message.startswith(_MARK):
                logged.append(message.removeprefix(_MARK))
        if exit_code or not previews:
            raise _explain(errors[0] if errors else output[-500:], template, source)
        return _Shown(json.loads(previews[-1]), logged)

    def _run(self, template: str, source: str) -> tuple[int, str]:
        """dbt's exit code and its output."""
        command = [self._program, "show", "--inline", template, "--project-dir", str(self._folder)]
        try:
            process = subprocess.Popen(
                [*command, *_OPTIONS.split()],
                cwd=self._folder,
                env=_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                # Ctrl-C then reaches dbt only from us.
                start_new_session=True,
            )
        except OSError as error:
            raise DataError(
                f"Could not start dbt for {source}: {error.strerror}. Read its table with `data.url` instead."
            ) from None

        # A second signal would stop dbt from cancelling its query.
        @cache
        def interrupt_once() -> None:
            process.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)

        output, _ = wait_for(process.communicate, interrupt_once, self._report_progress)
        return process.returncode, output

    def _report_progress(self) -> None:
        if self._progress:
            self._progress(None)


def _environment() -> dict[str, str]:
    """dbt runs in the project's folder, from which a relative path would lead elsewhere."""
    environment = dict(os.environ)
    for name in _FOLDER_VARIABLES:
        if name in environment:
            environment[name] = str(Path(environment[name]).absolute())
    return environment


def _sample(records: Sequence[dict[str, Any]]) -> dict[int, list[Any]]:
    """The values that `_DESCRIBE` showed, by position. After its constant, column c3 holds position 3."""
    names = list(records[0])[1:] if records else []
    sample = {}
    for name in names:
        sample[int(name[1:])] = [record[name] for record in records]
    return sample


def _explain(message: str, template: str, source: str) -> FairnessError:
    said = message.removeprefix("Encountered an error:")
    cause = without_values(said, known=f"{source} {template}")[:500]
    if is_unreachable(said):
        return SourceUnavailableError(f"dbt could not reach {source}: {cause}. Try again when it is free.")
    return DataError(f"dbt could not read {source}: {cause}. Check the name, and run `dbt debug`.")


def _jinja(text: str) -> str:
    """A Jinja string, in which nothing is left that dbt could take for a tag."""
    escaped = re.sub(r'[{}%#"\\]|[^ -~]', lambda found: f"\\U{ord(found[0]):08x}", text)
    return f'"{escaped}"'
