"""Names for the array types that pass between the packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Samples: TypeAlias = Floats  # mono, full scale at 1, at audio.limits.SAMPLE_RATE unless said otherwise

# OpenBLAS's float32 kernels for some processors raise the "invalid" flag on products that are right.
quiet_products = np.errstate(invalid="ignore")
