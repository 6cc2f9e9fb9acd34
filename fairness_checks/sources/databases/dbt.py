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
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairness_checks.engines.base import PEEK_ROWS, Row
from fairness_checks.engines.cancel import wait_for
from fairness_checks.engines.dbt import DbtEngine, Described
from fairness_checks.errors import DataError, PolicyError, SourceUnavailableError
from fairness_checks.policy.source import Location
from fairness_checks.secrets import without_values
from fairness_checks.sources.databases.errors import is_unreachable
from fairness_checks.sources.databases.relations import name_parts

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


class DbtProject:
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
        *database, schema, name = ["", *(part for part, _ in name_parts(location.table))]
        if not schema:
            return self.open_model(name)
        catalog = _jinja(database[-1]) if database[-1] else "target.database"
        relation = f"api.Relation.create({catalog}, {_jinja(schema)}, {_jinja(name)})"
        return self._open(relation, f"table {location.table}")

    def _open(self, relation: str, source: str) -> DbtEngine:
        wanted = ", ".join(_jinja(name.lower()) for name in self._wanted)
        settings = {"relation": relation, "wanted": f"[{wanted}]", "mark": _jinja(_MARK), "rows": PEEK_ROWS}
        records, said = self._show(
            "".join(f"{{% set {name} = {value} %}}" for name, value in settings.items()) + _DESCRIBE, source
        )
        adapter, name, columns = json.loads(said[-1])
        if not columns:
            raise DataError(
                f"{source} is not in the warehouse. Build it first, as a table or a view: an ephemeral "
                "model cannot be read."
            )
        shown = [key.lower() for key in records[0]] if records else []
        rows = [list(record.values()) for record in records]
        sample = {int(key[1:]): [row[at] for row in rows] for at, key in enumerate(shown) if at}

        def show(statement: str) -> Sequence[Row]:
            return [
                tuple(record.values()) for record in self._show(f"{{{{ {_jinja(statement)} }}}}", source)[0]
            ]

        return DbtEngine(show, Described(adapter, name, columns, sample), source)

    def _show(self, template: str, source: str) -> tuple[list[dict[str, Any]], list[str]]:
        """The rows, and what the template logged under our mark."""
        code, output = self._run(template, source)
        events = [json.loads(line) for line in output.split("\n") if line.startswith('{"data"')]
        shown = [event["data"]["preview"] for event in events if event["info"]["name"] == "ShowNode"]
        messages = [(event["info"]["level"], event["info"]["msg"]) for event in events]
        if code or not shown:
            errors = [message for level, message in messages if level == "error"] or [output[-500:]]
            said = errors[0].removeprefix("Encountered an error:")
            cause = without_values(said, known=f"{source} {template}")[:500]
            if is_unreachable(said):
                raise SourceUnavailableError(
                    f"dbt could not reach {source}: {cause}. Try again when it is free."
                )
            raise DataError(f"dbt could not read {source}: {cause}. Check the name, and run `dbt debug`.")
        return json.loads(shown[-1]), [
            text.removeprefix(_MARK) for _, text in messages if text.startswith(_MARK)
        ]

    def _run(self, template: str, source: str) -> tuple[int, str]:
        folders = {
            name: str(Path(os.environ[name]).absolute()) for name in _FOLDER_VARIABLES if name in os.environ
        }
        try:
            process = subprocess.Popen(
                [
                    self._program,
                    "show",
                    "--inline",
                    template,
                    "--project-dir",
                    self._folder,
                    *_OPTIONS.split(),
                ],
                cwd=self._folder,
                env=os.environ | folders,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                # Ctrl-C then reaches dbt once, from us: a second would stop it cancelling its query.
                start_new_session=True,
            )
        except OSError as error:
            raise DataError(
                f"Could not start dbt for {source}: {error.strerror}. Read its table with `data.url` instead."
            ) from None

        @cache
        def interrupt_once() -> None:
            process.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)

        output, _ = wait_for(
            process.communicate, interrupt_once, lambda: self._progress and self._progress(None)
        )
        return process.returncode, output


def _jinja(text: str) -> str:
    """A Jinja string, in which nothing is left that dbt could take for a tag."""
    return '"' + re.sub(r'[{}%#"\\]|[^ -~]', lambda found: f"\\U{ord(found[0]):08x}", text) + '"'
