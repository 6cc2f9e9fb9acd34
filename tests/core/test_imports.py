import ast
import subprocess
import sys

import pytest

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
# Each may import only from those before it.
LAYERS = [
    {"version", "errors", "wording", "labels", "no_answers", "privacy", "secrets", "result", "stats"},
    {"policy", "stored"},
    {"counting"},
    {"checks"},
    {"policy_file", "waivers"},
    {"runner"},
    {"reports"},
]


def test_a_run_on_a_file_loads_no_framework(tmp_path):
    script = (
        "import sys; from fairness_checks.cli import exit_code; "
        f"assert exit_code(['run', {str(ROOT / 'configs/hiring.yml')!r}]) == 0; "
        f"sys.exit(', '.join({FRAMEWORKS!r} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("depth", range(len(LAYERS)))
def test_imports_point_one_way(depth):
    allowed = set().union(*LAYERS[: depth + 1])
    package = ROOT / "fairness_checks"
    files = [
        file
        for file in package.rglob("*.py")
        if file.relative_to(package).parts[0].removesuffix(".py") in LAYERS[depth]
    ]
    imported = {
        (file.name, node.module)
        for file in files
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.ImportFrom) and node.module.startswith("fairness_checks.")
    }
    assert files
    assert {(name, module) for name, module in imported if module.split(".")[1] not in allowed} == set()
