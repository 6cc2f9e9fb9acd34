"""A suite cannot be saved where another process would load it without our expectations."""

import shutil

import great_expectations as gx
import pytest
from great_expectations.data_context.store import ExpectationsStore
from great_expectations.data_context.types.base import DataContextConfig, InMemoryStoreBackendDefaults
from great_expectations.exceptions import ResourceFreshnessAggregateError

import fairness_expectations as fx
from fairness_checks import FairnessError
from tests.adapters.cases import FAILING, SCREEN, run_python
from tests.adapters.projects import Ratio, definition
from tests.support import ROOT, cli

pytestmark = pytest.mark.usefixtures("no_project_after")
COUNT_EXPECTATIONS = """
import great_expectations as gx
print({suite.name: len(suite.expectations) for suite in gx.get_context(mode="file").suites.all()})
"""
SUBCLASS = """
import fairness_expectations
from fairness_expectations.store import ExpectationsStore

class ExpectOurRatio(fairness_expectations.ExpectDisparateImpactRatioToBeAtLeast):
    pass

def save(context):
    import great_expectations as gx
    context.suites.add(gx.ExpectationSuite("gate", [ExpectOurRatio(groups="sex", decision="hired")]))
"""


def gate():
    return gx.ExpectationSuite("gate", [Ratio(**SCREEN)])


def refused():
    return pytest.raises(FairnessError, match=r"(?s)was not saved.*fairness-checks gx-init")


def in_another_process(folder, script):
    run = run_python(script, folder)
    return run.stdout.strip() or run.stderr


def saved(folder):
    return {path: path.read_text() for path in folder.rglob("*.json")}


def checkpoint(context, suite):
    return gx.Checkpoint(name="gate", validation_definitions=[definition(context, suite)])


def append_and_save(context):
    suite = context.suites.get("plain")
    suite.expectations.append(Ratio(**SCREEN))
    suite.save()


def change_an_expectation(context):
    expectation = context.suites.get("hiring").expectations[0]
    expectation.min_ratio = 0.9
    expectation.save()


WAYS = {
    "add": lambda context: context.suites.add(gate()),
    "add_or_update, new": lambda context: context.suites.add_or_update(gate()),
    "add_or_update, over another": lambda context: context.suites.add_or_update(
        gx.ExpectationSuite("plain", [Ratio(**SCREEN)])
    ),
    "from its configuration": lambda context: context.suites.add(
        gx.ExpectationSuite("gate", [Ratio(**SCREEN).configuration])
    ),
    "suite.save": append_and_save,
    "add_expectation": lambda context: context.suites.get("plain").add_expectation(Ratio(**SCREEN)),
    "expectation.save": change_an_expectation,
    "validation definition": lambda context: context.validation_definitions.add_or_update(
        definition(context, gate())
    ),
    "checkpoint": lambda context: context.checkpoints.add_or_update(checkpoint(context, gate())),
    "the store": lambda context: context.expectations_store.set(
        context.expectations_store.get_key("gate"), gate()
    ),
}


@pytest.fixture
def project(tmp_path):
    """A file project that is not set up."""
    return gx.get_context(mode="file", project_root_dir=tmp_path)


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_is_refused_until_the_project_is_set_up(project, tmp_path, way):
    project.suites.add(gx.ExpectationSuite("plain", [gx.expectations.ExpectColumnToExist(column="sex")]))
    shutil.copy(ROOT / "expectations/hiring.json", tmp_path / "gx/expectations")
    before = saved(tmp_path)
    with refused():
        WAYS[way](project)
    assert saved(tmp_path) == before
    WAYS[way](fx.init_project(project))
    assert saved(tmp_path) != before


def test_adding_a_definition_or_checkpoint_does_not_save_its_suite(project, tmp_path):
    for attempt in (
        lambda: project.validation_definitions.add(definition(project, gate())),
        lambda: project.checkpoints.add(checkpoint(project, gate())),
        lambda: checkpoint(project, gate()).run({"dataframe": FAILING}),
    ):
        with pytest.raises(ResourceFreshnessAggregateError, match="must be added"):
            attempt()
    assert not saved(tmp_path)


@pytest.mark.slow
def test_what_was_refused_is_saved_after_the_command_and_another_process_loads_it(tmp_path):
    suite, expectation = gate(), Ratio(**SCREEN, min_ratio=0.9)
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    empty = context.suites.add(gx.ExpectationSuite("later"))
    with refused():
        context.suites.add(suite)
    with refused():
        empty.add_expectation(expectation)
    assert in_another_process(tmp_path, COUNT_EXPECTATIONS) == "{'later': 0}"

    assert cli("gx-init", tmp_path).returncode == 0
    context.suites.add(suite)
    empty.add_expectation(expectation)
    context.data_sources.add_pandas("rewrites the configuration")
    loaded = in_another_process(tmp_path, COUNT_EXPECTATIONS)
    assert loaded in ("{'gate': 1, 'later': 1}", "{'later': 1, 'gate': 1}")


def test_the_file_decides_and_not_what_the_context_remembers(project, tmp_path):
    config = tmp_path / "gx/great_expectations.yml"
    original = config.read_text()
    fx.init_project(project)
    config.write_text(original)
    with refused():
        project.suites.add(gate())
    assert len(fx.init_project(project).suites.add(gate()).expectations) == 1


def test_a_suite_that_is_not_saved_runs_in_any_project(project):
    suite = gate()
    suite.add_expectation(Ratio(**SCREEN, min_ratio=0.5))
    outcome = project.data_sources.pandas_default.read_dataframe(FAILING).validate(suite)
    assert [each.success for each in outcome.results] == [False, True]


@pytest.mark.slow
def test_an_ephemeral_context_saves_and_converts_only_to_a_project_that_is_set_up(
    context, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert (
        not context.checkpoints.add_or_update(checkpoint(context, gate())).run({"dataframe": FAILING}).success
    )
    context.checkpoints.delete("gate")
    context.validation_definitions.delete("gate")
    with refused():
        context.convert_to_file_context()
    assert not saved(tmp_path)
    fx.init_project(tmp_path)
    context.convert_to_file_context()
    assert in_another_process(tmp_path, COUNT_EXPECTATIONS) == "{'gate': 1}"


def test_a_store_on_disk_outside_a_project_must_name_the_plugin(tmp_path):
    backend = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(tmp_path)}

    def ephemeral(**module):
        config = DataContextConfig(store_backend_defaults=InMemoryStoreBackendDefaults())
        store = {"class_name": "ExpectationsStore", "store_backend": backend, **module}
        config.stores[config.expectations_store_name] = store
        return gx.get_context(project_config=config, mode="ephemeral")

    with refused():
        ephemeral().suites.add(gate())
    alone = ExpectationsStore(dict(backend))
    with refused():
        alone.add(alone.get_key("gate"), gate())
    assert not saved(tmp_path)
    ephemeral(module_name="fairness_expectations.store").suites.add(gate())
    assert list(saved(tmp_path)) == [tmp_path / "gate.json"]


@pytest.mark.slow
def test_a_subclass_is_saved_only_where_its_own_module_is_loaded(tmp_path):
    fx.init_project(tmp_path)
    (tmp_path / "ours.py").write_text(SUBCLASS)
    save = "import great_expectations as gx, ours; ours.save(gx.get_context(mode='file'))"
    assert "`from ours import ExpectOurRatio`" in in_another_process(tmp_path, save)
    assert not saved(tmp_path)
    config = tmp_path / "gx/great_expectations.yml"
    config.write_text(config.read_text().replace("fairness_expectations.store", "ours"))
    again = f"{save}; import fairness_expectations as fx; fx.init_project()"
    assert "an expectations store of its own" in in_another_process(tmp_path, again)
    assert in_another_process(tmp_path, COUNT_EXPECTATIONS) == "{'gate': 1}"


@pytest.mark.parametrize("imports_the_plugin", [False, True])
def test_a_store_of_ones_own_must_import_the_plugin(project, tmp_path, monkeypatch, imports_the_plugin):
    name = f"own_store_{imports_the_plugin}"
    (tmp_path / f"{name}.py").write_text(
        ("import fairness_expectations\n" if imports_the_plugin else "")
        + "from great_expectations.data_context import store\n"
        + "class ExpectationsStore(store.ExpectationsStore): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    config = tmp_path / "gx/great_expectations.yml"
    own = f"class_name: ExpectationsStore\n    module_name: {name}"
    config.write_text(config.read_text().replace("class_name: ExpectationsStore", own))
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    if imports_the_plugin:
        assert len(context.suites.add(gate()).expectations) == 1
    else:
        with pytest.raises(FairnessError, match=f"to {name}, the expectations store's module"):
            context.suites.add(gate())
