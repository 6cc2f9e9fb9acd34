"""Each floor in pyproject.toml is a version that `make test-lowest` runs."""

import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# `make test-airflow` runs Airflow's floor, the lakehouse libraries' floors are their newest releases, and the
# other two are for developers.
UNBOUND_EXTRAS = {"airflow", "delta", "iceberg", "test", "dev"}


def requirements():
    lines = list(PROJECT["dependencies"])
    for extra, own in PROJECT["optional-dependencies"].items():
        if extra not in UNBOUND_EXTRAS:
            lines += own
    return [each for each in map(Requirement, lines) if each.name != PROJECT["name"]]


def pins(file):
    lines = [line for line in (ROOT / file).read_text().splitlines() if not line.startswith("#")]
    return dict(line.split("==") for line in lines)


@pytest.mark.parametrize("requirement", requirements(), ids=lambda requirement: requirement.name)
def test_the_floor_is_the_lowest_pin(requirement):
    name = canonicalize_name(requirement.name)
    [floor] = [each.version for each in requirement.specifier if each.operator == ">="]
    assert Version(pins("constraints-lowest.txt")[name]) == Version(floor)
    assert pins("constraints.txt")[name] in requirement.specifier
