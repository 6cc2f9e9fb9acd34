"""SQL that is already spelled out, as SQLAlchemy elements."""

from __future__ import annotations

from typing import Any

from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.expression import TableClause
from sqlalchemy.sql.functions import FunctionElement


class Verbatim(TableClause):
    """A FROM clause that is already SQL. Unlike `text()`, it gives colons no meaning."""

    inherit_cache = True


class Fragment(FunctionElement[Any]):
    """A template filled with expressions, whose values stay bound."""

    inherit_cache = False

    def __init__(self, template: str, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.template = template


def spelled(sql: str) -> Fragment:
    return Fragment(sql.replace("{", "{{").replace("}", "}}"))


@compiles(Verbatim)
def _compile_verbatim(rows: Verbatim, compiler: SQLCompiler, **options: Any) -> str:
    return str(rows.name)


@compiles(Fragment)
def _compile_fragment(fragment: Fragment, compiler: SQLCompiler, **options: Any) -> str:
    return fragment.template.format(*(compiler.process(part, **options) for part in fragment.clauses))
