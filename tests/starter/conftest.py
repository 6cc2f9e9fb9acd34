import pytest

from fairness_checks.starter import propose
from fairness_checks.starter.writing import policy_text


@pytest.fixture
def starter(tmp_path):
    """A function from a data file to its draft, and the unedited policy's file."""

    def starter(data):
        draft, policy = propose(str(data), {}), tmp_path / "policy.yml"
        policy.write_text(policy_text(draft, str(data)), encoding="utf-8")
        return draft, policy

    return starter
