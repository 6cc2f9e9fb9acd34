"""Making a project load the plugin, and refusing to save a suite in one that does not.

Without the plugin, Great Expectations drops our expectations from a saved suite and reports success.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import great_expectations as gx
from great_expectations import ExpectationSuite
from great_expectations.data_context.data_context.abstract_data_context import AbstractDataContext
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.data_context.data_context.file_data_context import FileDataContext
from great_expectations.data_context.store.expectations_store import ExpectationsStore
from great_expectations.data_context.store.in_memory_store_backend import InMemoryStoreBackend
from great_expectations.exceptions.exceptions import DataContextRequiredError, GreatExpectationsError
from great_expectations.expectations.registry import (
    get_expectation_impl,
    list_registered_expectation_implementations,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fairness_checks.errors import FairnessError
from fairness_expectations import store
from fairness_expectations.base import FairnessExpectation

_PLUGIN = "fairness_expectations"
_STORE_MODULE = store.__name__


def init_project(project: str | os.PathLike[str] | FileDataContext = ".") -> FileDataContext:
    """Make a project import the plugin whenever it is opened, and return its context.

    `project` is a folder, in which a project is created if there is none, or a context that is already open.
    """
    context = project if isinstance(project, FileDataContext) else _open(Path(project))
    _introduce(context)
    config = _config_file(context)
    module = _saved_store_module(context)
    if module == _STORE_MODULE:
        return context
    if module and not module.startswith("great_expectations."):
        raise FairnessError(
            f"{config} has an expectations store of its own. Keep `import fairness_expectations` in the module "
            f"{module}, which has the same effect."
        )
    # The context's own way of saving drops the file's comments, and only logs a failure to write.
    editor = YAML()
    editor.preserve_quotes = True
    editor.width = 4096
    editor.indent(mapping=2, sequence=4, offset=2)
    document = editor.load(config)
    document["stores"][context.expectations_store_name].insert(0, "module_name", _STORE_MODULE)
    editor.dump(document, config)
    _store_settings(context)["module_name"] = _STORE_MODULE
    return context


def guard_saving() -> None:
    """Patch Great Expectations to refuse a save that another process would load without our expectations.

    An expectation is never told which store it goes to, so the guard is on the store.
    """
    serialize = ExpectationsStore.serialize
    add_expectation = ExpectationsStore.add_expectation
    save_config = FileDataContext._save_project_config
    init_managers = AbstractDataContext._init_data_source_manager

    # Every context calls this once it has its stores.
    @functools.wraps(init_managers)
    def introducing(self: AbstractDataContext) -> None:
        _introduce(self)
        init_managers(self)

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
        if _saved_store_module(self) == _STORE_MODULE:
            _store_settings(self)["module_name"] = _STORE_MODULE
        save_config(self)

    ExpectationsStore.serialize = guarded_serialize  # type: ignore[method-assign]
    ExpectationsStore.add_expectation = guarded_add  # type: ignore[method-assign]
    FileDataContext._save_project_config = keeping_the_line  # type: ignore[method-assign]
    AbstractDataContext._init_data_source_manager = introducing  # type: ignore[method-assign]
    # A project may have been opened before this import.
    with suppress(DataContextRequiredError):
        _introduce(project_manager._project)


def _introduce(context: AbstractDataContext) -> None:
    """Older versions leave a store without its context, whose configuration says what the next process imports."""
    expectations_store = context.stores.get(context.expectations_store_name or "")
    if isinstance(expectations_store, ExpectationsStore):
        expectations_store._data_context = context


def _store_settings(context: AbstractDataContext) -> Any:
    return context.config.stores[context.expectations_store_name or ""]


def _saved_store_module(context: FileDataContext) -> str | None:
    """The store's module as the file has it now, which is what another process will read."""
    config = _config_file(context)
    document = YAML(typ="safe").load(config) if config.is_file() else None
    stores = (document or {}).get("stores", {})
    module: str | None = stores.get(context.expectations_store_name, {}).get("module_name")
    return module


def _config_file(context: FileDataContext) -> Path:
    return Path(context.root_directory or "", context.GX_YML)


def _open(folder: Path) -> FileDataContext:
    try:
        for root in (folder, folder / "gx", folder / "great_expectations"):
            if (root / FileDataContext.GX_YML).is_file():
                # Given `mode`, older versions add a second folder and then refuse both.
                return gx.get_context(context_root_dir=root.resolve(), cloud_mode=False)
        folder.mkdir(parents=True, exist_ok=True)
        return gx.get_context(mode="file", project_root_dir=folder.resolve())
    except (GreatExpectationsError, YAMLError) as error:
        raise FairnessError(f"Great Expectations cannot open the project in {folder}: {error}") from error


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
    context = store._data_context
    module = None
    if isinstance(context, FileDataContext):
        module = _saved_store_module(context)
    elif context is not None:
        module = _store_settings(context).get("module_name")
    return module or type(store).__module__


def _home(expectation: type) -> str:
    """The module that registers an expectation. A user's subclass is an expectation of its own."""
    return _PLUGIN if _within(expectation.__module__, _PLUGIN) else expectation.__module__


def _imports(module: str, wanted: str) -> bool:
    """Whether `module` is in the package `wanted`, or holds anything that came from it."""
    held = vars(sys.modules[module]).values() if module in sys.modules else ()
    origins = [
        each.__name__ if isinstance(each, ModuleType) else getattr(each, "__module__", "") for each in held
    ]
    return any(_within(str(origin), wanted) for origin in (module, *origins))


def _within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")


def _remedy(store: ExpectationsStore, module: str, expectation: type) -> str:
    context = store._data_context
    home = _home(expectation)
    line = f"`from {home} import {expectation.__name__}`"
    if not (_within(module, "great_expectations") or module == _STORE_MODULE):
        return (
            f"In place of `fairness-checks gx-init`, add {line} to {module}, the expectations store's module."
        )
    if home != _PLUGIN:
        return (
            "`fairness-checks gx-init` does not load a subclass. Set the expectations store's `module_name` to "
            f"a module of yours with {line} and `from {_STORE_MODULE} import ExpectationsStore`."
        )
    if isinstance(context, FileDataContext):
        return (
            f"Run `fairness-checks gx-init {context.root_directory}`, or call "
            "`fairness_expectations.init_project(context)`, and save it again."
        )
    return (
        f"Add `module_name: {_STORE_MODULE}` to the expectations store's configuration wherever it is opened, "
        "as `fairness-checks gx-init` does for a file project."
    )
