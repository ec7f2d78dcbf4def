"""The array types that pass between the packages, and ways round numpy's quirks."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Samples: TypeAlias = Floats  # mono, full scale at 1, at audio.limits.SAMPLE_RATE unless said otherwise

# OpenBLAS's float32 kernels for some processors raise the "invalid" flag on products that are right.
quiet_products = np.errstate(invalid="ignore")


def raise_to(values: Floats, floor: float) -> Floats:
    """In place. numpy's `maximum` takes three times as long against a single number."""
    return values.clip(floor, np.inf, out=values)


def row_sums(rows: Floats) -> Floats:
    """Along the last axis, where a product with ones is several times quicker than a sum."""
    return rows @ np.ones(rows.shape[-1], rows.dtype)
