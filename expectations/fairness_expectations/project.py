"""Setting a project up. Without the plugin, Great Expectations drops our expectations and reports success."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import great_expectations as gx
from great_expectations.data_context.data_context.abstract_data_context import AbstractDataContext
from great_expectations.data_context.data_context.file_data_context import FileDataContext
from great_expectations.exceptions.exceptions import GreatExpectationsError
from ruamel.yaml import YAML

from fairness_checks.errors import FairnessError
from fairness_expectations import store

STORE_MODULE = store.__name__


def init_project(project: str | os.PathLike[str] | FileDataContext = ".") -> FileDataContext:
    """Make a project import the plugin whenever it is opened, and return its context.

    `project` is a folder, in which a project is created if there is none, or a context that is already open.
    """
    context = project if isinstance(project, FileDataContext) else _open(Path(project))
    config, module = _config_file(context), saved_store_module(context)
    if module == STORE_MODULE:
        return context
    if module and not module.startswith("great_expectations."):
        raise FairnessError(
            f"{config} has an expectations store of its own. Keep `import fairness_expectations` in the module "
            f"{module}, which has the same effect."
        )
    # The context's own way of saving drops the file's comments, and only logs a failure to write.
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 4096
    editor.indent(mapping=2, sequence=4, offset=2)
    document = editor.load(config)
    document["stores"][context.expectations_store_name].insert(0, "module_name", STORE_MODULE)
    editor.dump(document, config)
    store_settings(context)["module_name"] = STORE_MODULE
    return context


def store_settings(context: AbstractDataContext) -> Any:
    return context.config.stores[context.expectations_store_name or ""]


def saved_store_module(context: FileDataContext) -> str | None:
    """As the file has it now, which is what another process will read."""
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
                return gx.get_context(mode="file", context_root_dir=root.resolve())
        folder.mkdir(parents=True, exist_ok=True)
        return gx.get_context(mode="file", project_root_dir=folder.resolve())
    except GreatExpectationsError as error:
        raise FairnessError(f"Great Expectations cannot open the project in {folder}: {error}") from error
