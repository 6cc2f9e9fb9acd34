"""Stop a batch of automated decisions from shipping when it treats groups unequally."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairness_checks.errors import (
    DataError,
    FairnessError,
    PolicyError,
    ReportError,
    SourceUnavailableError,
)
from fairness_checks.result import GateFailedError, Result
from fairness_checks.version import __version__

if TYPE_CHECKING:
    from fairness_checks.gate.policy import Policy, load_policy
    from fairness_checks.gate.runner import validate
    from fairness_checks.reports.site import write_run
    from fairness_checks.sources.opening import DbtModel
    from fairness_checks.stored import load_result

__all__ = [
    "DataError",
    "DbtModel",
    "FairnessError",
    "GateFailedError",
    "Policy",
    "PolicyError",
    "ReportError",
    "Result",
    "SourceUnavailableError",
    "__version__",
    "load_policy",
    "load_result",
    "validate",
    "write_run",
]

# Loaded on first use, so that the command line can turn even a broken install into exit code 2.
_HOMES = {
    "DbtModel": "sources.opening",
    "Policy": "gate.policy",
    "load_policy": "gate.policy",
    "load_result": "stored",
    "validate": "gate.runner",
    "write_run": "reports.site",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def _notebook_view(result: Result) -> str:
    from fairness_checks.reports.page import notebook_view

    return notebook_view(result)


# Notebooks look for this method. It is attached here because results lie below the reports that draw them.
Result._repr_html_ = _notebook_view  # type: ignore[attr-defined]
