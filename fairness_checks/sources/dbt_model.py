"""A dbt model as the data."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DbtModel:
    """Pass it to `validate` to count a built model through dbt's own connection."""

    name: str
    project_dir: Path = Path()
