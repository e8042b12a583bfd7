"""The series of matrix products against the logarithm by eigenvectors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affectkit.features.eeg.logarithm import SHRINKAGES, shrunk_logarithm


def by_eigenvectors(matrix):
    values, vectors = np.linalg.eigh(matrix.astype(float))
    values = np.maximum(values, 0)
    logs = np.mean([np.log((1 - one) * values + one * values.mean()) for one in SHRINKAGES], axis=0)
    return (vectors * logs) @ vectors.T


def with_eigenvalues(values, seed=0):
    vectors = np.linalg.qr(np.random.default_rng(seed).standard_normal((len(values),) * 2))[0]
    return ((vectors * values) @ vectors.T).astype(np.float32)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 94), st.floats(0, 1), st.floats(0, 8), st.floats(-12, 12), st.integers(0, 99))
def test_any_size_rank_spread_and_unit(size, share, decades, unit, seed):
    values = 10.0**unit * np.logspace(0, -decades, size) * (np.arange(size) <= share * size)
    matrix = with_eigenvalues(values, seed)
    np.testing.assert_allclose(shrunk_logarithm(matrix), by_eigenvectors(matrix), atol=1e-3)


@pytest.mark.parametrize("negative", [1e-7, 1e-5, 1e-4, 1e-2, 0.5, 5])
def test_a_negative_eigenvalue_counts_as_zero_and_spoils_no_neighbour(negative):
    matrices = np.stack([with_eigenvalues([1, 0.3, 0.01, low]) for low in (0.1, -negative, 0)])
    expected = [by_eigenvectors(one) for one in matrices]
    np.testing.assert_allclose(shrunk_logarithm(matrices), expected, atol=1e-3)


def test_flat_signals_give_finite_values():
    assert np.isfinite(shrunk_logarithm(np.zeros((2, 5, 5), np.float32))).all()
