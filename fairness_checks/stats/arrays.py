"""What the statistics share: array types, blockwise evaluation and a cross product that does not cancel."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]
Scalar = TypeVar("Scalar", bound=np.generic)

# Small enough for temporaries to stay in the processor's cache, large enough to hide NumPy's call overhead.
BLOCK = 4096


def blockwise(
    kernel: Callable[..., NDArray[Scalar]], counts: tuple[ArrayLike, ...], reals: tuple[ArrayLike, ...] = ()
) -> NDArray[Scalar]:
    """Broadcast the arguments and apply `kernel(*counts, *reals)` a block at a time, so memory is bounded.

    Kernels let 0/0 become NaN and tiny probabilities become 0, so floating-point warnings are off.
    """
    typed: list[NDArray[Any]] = [np.asarray(values, dtype=np.int64) for values in counts]
    typed += [np.asarray(values, dtype=np.float64) for values in reals]
    columns = np.broadcast_arrays(*(np.atleast_1d(values) for values in typed))
    with np.errstate(all="ignore"):
        blocks = [
            kernel(*(np.ascontiguousarray(column[start : start + BLOCK]) for column in columns))
            for start in range(0, max(len(columns[0]), 1), BLOCK)
        ]
    return np.concatenate(blocks, axis=-1)


def cross_difference(x: Counts, n: Counts, y: Counts, m: Counts) -> Floats:
    """x*m - y*n with the exact sign, even where the products overflow int64 and nearly cancel."""
    estimate = x.astype(np.float64) * m - y.astype(np.float64) * n
    # Integer overflow wraps around, so the integer difference is right whenever the difference itself fits.
    return np.where(np.abs(estimate) < 2.0**62, x * m - y * n, estimate)


def sum_by(bins: Counts, values: NDArray[Any], size: int = 0) -> Floats:
    """The values added up for each of at least `size` bins."""
    return np.bincount(bins, weights=values, minlength=size).astype(np.float64)
