"""Aliases for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type BoolArray = NDArray[np.bool_]
type Float32Array = NDArray[np.float32]
type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.intp]
