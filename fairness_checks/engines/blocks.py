"""A query's answer by column, with each distinct key value held once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairness_checks.errors import DataError


@dataclass(frozen=True)
class Coded:
    """A key's distinct values, and which of them each cell has."""

    values: Sequence[Any]
    codes: NDArray[np.int32]

    @staticmethod
    def of(values: Sequence[Any]) -> Coded:
        try:
            places = {value: place for place, value in enumerate(dict.fromkeys(values))}
        except TypeError:
            raise DataError(
                "A column that the policy names holds lists or records. Flatten it first."
            ) from None
        return Coded(list(places), np.fromiter(map(places.__getitem__, values), np.int32, len(values)))

    def map(self, meaning: Callable[[Any], int]) -> NDArray[np.int64]:
        """Each cell's meaning, worked out once for each distinct value."""
        return np.array([meaning(value) for value in self.values], dtype=np.int64)[self.codes]

    def test(self, holds: Callable[[Any], object]) -> NDArray[np.bool_]:
        """Whether something holds of each cell, worked out once for each distinct value."""
        return np.array([bool(holds(value)) for value in self.values], dtype=bool)[self.codes]


class Block(NamedTuple):
    """Some of a GROUP BY's rows. `figures` are the number of rows in each cell, then the reductions."""

    keys: Sequence[Coded]
    figures: Sequence[NDArray[np.float64]]

    @staticmethod
    def of(rows: Sequence[Sequence[Any]], keys: int) -> Block:
        columns = list(zip(*rows, strict=True))
        return Block(
            [Coded.of(column) for column in columns[:keys]],
            [np.array(column, dtype=np.float64) for column in columns[keys:]],
        )
