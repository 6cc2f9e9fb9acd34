"""Error rates of `monitor`, by running the gate itself on synthetic nights: `python -m benchmarks.years 100`."""

import datetime as dt
import statistics
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, islice, product, repeat
from pathlib import Path

import numpy as np
import pandas as pd

from fairness_checks import load_policy, validate
from fairness_checks.result import Result
from fairness_checks.stored import RESULT, RUNS, SUMMARIES, Catalog

ROWS, RATE, UNKNOWN = 2000, 0.30, 0.05
RACES = dict(zip("ABCDEFG", (0.50, 0.15, 0.18, 0.11, 0.04, 0.01, 0.01), strict=True))
SEXES = {"F": 0.5, "M": 0.5}
POLICY = {
    "name": "Nightly screen",
    "data": {"count": "n"},
    "groups": {"sex": "sex", "race": "race", "both": ["sex", "race"]},
    "decision": "hired",
    "monitor": {"rows": "new"},
    "checks": ["disparate_impact", "unknown_bucket"],
}


def batch(generator: np.random.Generator, ratio: float) -> pd.DataFrame:
    """Some people give no sex, and some no race. Race B is selected at `ratio` of the others' rate."""
    sexes, races = (
        [*((label, share * (1 - UNKNOWN)) for label, share in shares.items()), (None, UNKNOWN)]
        for shares in (SEXES, RACES)
    )
    cells = list(product(sexes, races))
    people = generator.multinomial(ROWS, [one * other for (_, one), (_, other) in cells])
    hired = generator.binomial(people, [RATE * (ratio if race == "B" else 1) for _, (race, _) in cells])
    labels = [(sex, race) for (sex, _), (race, _) in cells]
    frame = pd.DataFrame(labels * 2, columns=["sex", "race"])
    return frame.assign(hired=np.repeat([1, 0], len(cells)), n=np.append(hired, people - hired))


def nights(seed: int, ratios: Iterator[float]) -> Iterator[Result]:
    """Each night's result, with a history of its own."""
    generator, policy = np.random.default_rng(seed), load_policy(POLICY)
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        for night, ratio in enumerate(ratios):
            as_of = dt.date(2026, 1, 1) + dt.timedelta(night)
            result = validate(batch(generator, ratio), policy, history=out, as_of=as_of)
            yield result
            _store(result, out)


def _store(result: Result, out: Path) -> None:
    """As `write_run` does, without drawing pages."""
    folder = out / RUNS / result.run_id
    folder.mkdir(parents=True)
    (folder / RESULT).write_text(result.to_json(), encoding="utf-8")
    catalog = Catalog(out)
    catalog.record(result.run_id, result)
    catalog.refresh()
    (out / SUMMARIES).write_bytes(catalog.to_json())


def fair_year(seed: int) -> list[str]:
    return [result.status for result in nights(seed, repeat(1.0, 365))]


def nights_to_block(seed: int, ratio: float, fair_nights: int) -> int:
    """Counted from the first biased night, which is 1. It gives up at 60."""
    results = nights(seed, chain(repeat(1.0, fair_nights), repeat(ratio, 60)))
    return next((at for at, result in enumerate(islice(results, fair_nights, None), 1) if result.blocked), 60)


def main(years: int) -> None:
    with ProcessPoolExecutor(2) as pool:
        statuses = np.array(list(pool.map(fair_year, range(years))))
        print(f"Fair years with a block: {(statuses == 'fail').any(axis=1).sum()} of {years}")
        print(f"Fair nights that warn: {(statuses == 'warn').mean():.1%}")
        for ratio, fair_nights, trials in ((0.7, 5, 200), (0.6, 5, 200), (0.4, 5, 200), (0.6, 365, 10)):
            waits = list(pool.map(nights_to_block, range(trials), repeat(ratio), repeat(fair_nights)))
            print(
                f"A fall to {ratio} after {fair_nights} fair nights: blocked on night {statistics.median(waits):g} at "
                f"the median, and on the first in {waits.count(1)} of {trials}"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]))
