"""The two forms a vector takes: floats of unit length, and one byte per dimension."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vectors = NDArray[np.float32]


def normalize(vectors: ArrayLike) -> Vectors:
    rows = np.asarray(vectors, np.float32)
    unit: Vectors = rows / np.maximum(np.sqrt(np.vecdot(rows, rows))[..., None], 1e-12)
    return unit


def quantize(vectors: Vectors) -> NDArray[np.int8]:
    """Scale each vector to fill the int8 range. Only its direction is kept."""
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    quantized: NDArray[np.int8] = np.rint(vectors * (127 / largest)).astype(np.int8)
    return quantized
