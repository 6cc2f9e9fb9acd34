"""A job that runs night after night, and stores only its results."""

import datetime as dt
from dataclasses import replace

import pandas as pd

from fairness_checks import validate
from tests.support import frame_of

POLICY = {"name": "Nightly", "data": {"count": "n"}, "groups": "g", "decision": "hired"}
FIRST = dt.date(2026, 1, 1)


def day(night):
    return FIRST + dt.timedelta(night)


class Nights:
    """Runs one after another, each stored where the next will look."""

    def __init__(self, folder, **policy):
        self.folder, self.count, self.policy = folder, 0, {**POLICY, **policy}

    def store(self, result, days_ago=0):
        self.count += 1
        created = dt.datetime.now(dt.UTC) - dt.timedelta(days_ago)
        stored = replace(result, run_id=f"run-{self.count:03}", created_at=created.isoformat())
        (self.folder / "runs" / stored.run_id).mkdir(parents=True)
        (self.folder / "runs" / stored.run_id / "result.json").write_text(stored.to_json())
        return result

    def night(self, night, data, policy=(), **run):
        """`data` is a frame, a path, counts by group, or a list of those by department."""
        if isinstance(data, list):
            data = pd.concat(frame_of(counts).assign(dept=at) for at, counts in enumerate(data) if counts)
        data = frame_of(data) if isinstance(data, dict) else data
        as_of = None if night is None else day(night)
        return self.store(validate(data, self.policy | dict(policy), history=self.folder, as_of=as_of, **run))
