import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

from tests.support import ROOT

FRAMEWORKS = {
    "great_expectations",
    "pandera",
    "pandas",
    "sqlalchemy",
    "airflow",
    "pyspark",
    "pyarrow",
    "scipy",
}
# A module may import from its own package, and from those before it.
LAYERS = [
    *(
        "version",
        "errors",
        "wording",
        "privacy",
        "secrets",
        "labels",
        "dates",
        "no_answers",
        "result",
        "causes",
    ),
    *(
        "stats",
        "policy",
        "engines",
        "reading",
        "sources",
        "counting",
        "judging",
        "stored",
        "history",
        "checks",
        "gate",
    ),
    *("reports", "exports", "candidates", "adapters", "pandera", "notify", "airflow_provider", "airflow"),
    *("starter", "cli", "__init__", "__main__"),
]
PACKAGE = ROOT / "fairness_checks"
MODULES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imports_of(module):
    """The package's own modules that this one names: at the top, in a function or only for its types."""
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (name.name for name in node.names if name.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            if node.module in MODULES:
                inner = (f"{node.module}.{name.name}" for name in node.names)
                yield from (name if name in MODULES else node.module for name in inner)


def layer_of(module):
    return [*module.split("."), "__init__"][1]


def package_of(module):
    return MODULES[module].parent.relative_to(PACKAGE).as_posix()


def test_a_run_on_a_file_loads_no_framework(tmp_path):
    script = (
        "import sys; from fairness_checks.cli import exit_code; "
        f"assert exit_code(['run', {str(ROOT / 'configs/hiring.yml')!r}]) == 0; "
        f"sys.exit(', '.join({FRAMEWORKS!r} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_module_has_a_layer():
    assert set(map(layer_of, MODULES)) == set(LAYERS)


def test_imports_point_one_way():
    backwards = {
        (module, imported)
        for module in MODULES
        for imported in imports_of(module)
        if LAYERS.index(layer_of(imported)) > LAYERS.index(layer_of(module))
    }
    assert backwards == set()


def test_no_modules_import_each_other():
    TopologicalSorter({module: set(imports_of(module)) for module in MODULES}).prepare()


def test_no_inner_packages_import_each_other():
    packages = defaultdict(set)
    for module in MODULES:
        packages[package_of(module)] |= set(map(package_of, imports_of(module)))
    # The top folder holds both the first layers and the last, which the test of layers keeps apart.
    graph = {package: others - {package, "."} for package, others in packages.items() if package != "."}
    TopologicalSorter(graph).prepare()
