"""Refusing to save a suite where another process would load it without our expectations."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from great_expectations import ExpectationSuite
from great_expectations.data_context.data_context.file_data_context import FileDataContext
from great_expectations.data_context.store.expectations_store import ExpectationsStore
from great_expectations.data_context.store.in_memory_store_backend import InMemoryStoreBackend
from great_expectations.expectations.registry import (
    get_expectation_impl,
    list_registered_expectation_implementations,
)

from fairness_checks.errors import FairnessError
from fairness_expectations.base import FairnessExpectation
from fairness_expectations.project import STORE_MODULE, saved_store_module, store_settings

_PLUGIN = "fairness_expectations"


def guard_saving() -> None:
    """An expectation is never told which store it goes to, so the guard is on the store."""
    serialize, add_expectation = ExpectationsStore.serialize, ExpectationsStore.add_expectation
    save_config = FileDataContext._save_project_config

    # Every write of a suite begins here.
    @functools.wraps(serialize)
    def guarded_serialize(self: ExpectationsStore, value: Any) -> Any:
        _refuse_unless_loaded(self, _classes_in(value))
        return serialize(self, value)  # type: ignore[no-untyped-call]

    # Before the expectation is given an id, with which it could not be added again.
    @functools.wraps(add_expectation)
    def guarded_add(self: ExpectationsStore, suite: ExpectationSuite, expectation: Any) -> Any:
        _refuse_unless_loaded(self, [type(expectation)])
        return add_expectation(self, suite, expectation)

    # A context that was opened before `gx-init` would write the configuration back without its line.
    @functools.wraps(save_config)
    def keeping_the_line(self: FileDataContext) -> None:
        if saved_store_module(self) == STORE_MODULE:
            store_settings(self)["module_name"] = STORE_MODULE
        save_config(self)

    ExpectationsStore.serialize = guarded_serialize  # type: ignore[method-assign]
    ExpectationsStore.add_expectation = guarded_add  # type: ignore[method-assign]
    FileDataContext._save_project_config = keeping_the_line  # type: ignore[method-assign]


def _classes_in(suite: Any) -> list[type]:
    if isinstance(suite, ExpectationSuite):
        return [type(expectation) for expectation in suite.expectations]
    # `convert_to_file_context` copies suites as dicts.
    registered = list_registered_expectation_implementations()
    names = [expectation["type"] for expectation in suite["expectations"]]
    return [get_expectation_impl(name) for name in names if name in registered]


def _refuse_unless_loaded(store: ExpectationsStore, classes: Iterable[type]) -> None:
    ours = [each for each in classes if issubclass(each, FairnessExpectation)]
    if not ours or isinstance(store.store_backend, InMemoryStoreBackend):
        return
    module = _module_opened_with(store)
    for expectation in ours:
        if not _imports(module, _home(expectation)):
            raise FairnessError(
                f"The suite was not saved: another process would load it without {expectation.__name__}, and "
                f"report success. {_remedy(store, module, expectation)}"
            )


def _module_opened_with(store: ExpectationsStore) -> str:
    """The one module that the next process is sure to import."""
    context, module = store.data_context, None
    if isinstance(context, FileDataContext):
        module = saved_store_module(context)
    elif context is not None:
        module = store_settings(context).get("module_name")
    return module or type(store).__module__


def _home(expectation: type) -> str:
    """What must be imported for it to be known. A user's subclass is an expectation of its own."""
    return _PLUGIN if _within(expectation.__module__, _PLUGIN) else expectation.__module__


def _imports(module: str, wanted: str) -> bool:
    held = vars(sys.modules[module]).values() if module in sys.modules else ()
    origins = [
        each.__name__ if isinstance(each, ModuleType) else getattr(each, "__module__", "") for each in held
    ]
    return any(_within(str(origin), wanted) for origin in (module, *origins))


def _within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")


def _remedy(store: ExpectationsStore, module: str, expectation: type) -> str:
    context, home = store.data_context, _home(expectation)
    line = f"`from {home} import {expectation.__name__}`"
    if not (_within(module, "great_expectations") or module == STORE_MODULE):
        return (
            f"In place of `fairness-checks gx-init`, add {line} to {module}, the expectations store's module."
        )
    if home != _PLUGIN:
        return (
            "`fairness-checks gx-init` does not load a subclass. Set the expectations store's `module_name` to "
            f"a module of yours with {line} and `from {STORE_MODULE} import ExpectationsStore`."
        )
    if isinstance(context, FileDataContext):
        return (
            f"Run `fairness-checks gx-init {context.root_directory}`, or call "
            "`fairness_expectations.init_project(context)`, and save it again."
        )
    return (
        f"Add `module_name: {STORE_MODULE}` to the expectations store's configuration wherever it is opened, "
        "as `fairness-checks gx-init` does for a file project."
    )
