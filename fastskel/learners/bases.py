"""Bases for the span of some vectors."""

import numpy as np


def orthonormal(vectors: np.ndarray) -> np.ndarray:
    """Unit columns with the same span, and zero columns for any rank that is lacking."""
    precise = vectors.astype(float)
    squares, turn = np.linalg.eigh(precise.T @ precise)
    is_real = squares > 1e-10 * squares[-1] + 1e-30
    return (precise @ (turn * is_real / np.sqrt(np.where(is_real, squares, 1)))).astype(np.float32)
