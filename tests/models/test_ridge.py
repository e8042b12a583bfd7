import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.tangentspace import TangentSpace
from sklearn.covariance import shrunk_covariance
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from affectkit.features.blocks import Block
from affectkit.features.eeg.logarithm import SHRINKAGES
from affectkit.features.eeg.tangent import tangent_block
from affectkit.models.auto.ridge import (
    Design,
    inverse_root,
    joint_ridge_path,
    ridge_path,
    univariate_average,
    with_intercept,
)
from affectkit.models.auto.views import View


@given(st.integers(1, 60), st.integers(2, 8), st.integers(0, 99))
def test_one_factorisation_gives_every_refit(columns, count, seed):
    random = np.random.default_rng(seed)
    design, targets = random.standard_normal((30, columns)), random.standard_normal((30, 2))
    groups, penalties = np.arange(30) % count, (0.1, 5.0)
    for penalty, coefficients, held_out in zip(
        penalties, *ridge_path(design, targets, groups, penalties), strict=True
    ):
        ridge = Ridge(penalty, fit_intercept=False)
        np.testing.assert_allclose(coefficients, ridge.fit(design, targets).coef_.T, atol=1e-7)
        own = groups == 0
        expected = ridge.fit(design[~own], targets[~own]).predict(design[own])
        np.testing.assert_allclose(held_out[own], expected, atol=1e-7)


def test_tangent_vectors_equal_pyriemann_averaged_over_shrinkage():
    signals = np.random.default_rng(0).standard_normal((5, 3, 40))
    matrices = signals @ signals.mT
    axes = {"band": ("alpha",), "channel": tuple("abc"), "channel2": tuple("abc")}
    ours = tangent_block(Block(matrices[:, None].astype(np.float32), axes)).values[:, 0, 0]
    space = TangentSpace(metric="logeuclid").fit(np.eye(3)[None])
    theirs = np.mean([space.transform(shrunk_covariance(matrices, s)) for s in SHRINKAGES], axis=0)
    off_diagonal = np.sqrt([1, 2, 2, 1, 2, 1])
    np.testing.assert_allclose(ours * off_diagonal, theirs, atol=1e-5)


def test_screening_finds_one_column_among_thousands_and_leaves_groups_out_exactly():
    random = np.random.default_rng(0)
    design, groups = with_intercept(random.standard_normal((60, 3000))), np.arange(60) % 4
    targets = 2 * design[:, [7]] + random.standard_normal((60, 1))
    (coefficients,), (held_out,) = univariate_average(design, targets, groups)
    # Among so many, the luckiest column of noise correlates at about 0.5, and gets some weight.
    assert coefficients[7] > 5 * np.abs(np.delete(coefficients[:-1], 7)).max()
    own = groups == 0
    (without,), _ = univariate_average(design[~own], targets[~own], groups[~own])
    np.testing.assert_allclose(held_out[own], design[own] @ without, atol=1e-8)


@given(st.integers(2, 90), st.integers(0, 99))
def test_groups_of_any_sizes_are_left_out_exactly(columns, seed):
    random = np.random.default_rng(seed)
    design = with_intercept(random.standard_normal((60, columns)) / columns**0.5)
    targets, groups = random.standard_normal((60, 1)), random.choice([3, 4, 9, 9, 20], 60)
    (held_out,) = ridge_path(design, targets, groups, [0.3])[1]
    for own in groups == np.unique(groups)[:, None]:
        ridge = Ridge(0.3, fit_intercept=False).fit(design[~own], targets[~own, 0])
        np.testing.assert_allclose(held_out[own, 0], ridge.predict(design[own]), atol=1e-7)


@given(st.integers(1, 130), st.integers(0, 99))
def test_the_inverse_root_inverts(size, seed):
    factors = np.random.default_rng(seed).standard_normal((2, size, size))
    matrices = factors @ factors.mT + np.eye(size)
    root = inverse_root(matrices)
    np.testing.assert_allclose(root @ root.mT, np.linalg.inv(matrices), atol=1e-9)


def test_single_precision_holds_with_copied_columns_and_a_rare_class():
    random = np.random.default_rng(0)
    design = np.tile(random.standard_normal((600, 4)), 150) / 600**0.5
    design, targets = with_intercept(design), random.standard_normal((600, 2))
    design[0] *= 300**0.5
    single, double = (
        ridge_path(design.astype(kind), targets, np.arange(600) % 20, [0.03])[1]
        for kind in ("f4", "f8")
    )
    np.testing.assert_allclose(single, double, atol=0.01)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_joint_designs_are_ridge_on_the_mean_of_their_kernels(first, second, seed):
    random = np.random.default_rng(seed)
    parts = [random.standard_normal((30, columns)) for columns in (first, second)]
    designs, targets = [Design.of(with_intercept(part)) for part in parts], random.random((30, 1))
    (coefficients,), _ = joint_ridge_path(designs, targets, np.arange(30) % 3, [2.0])
    kernel = sum(one.values @ one.values.T for one in designs) / 2
    expected = KernelRidge(2.0, kernel="precomputed").fit(kernel, targets).predict(kernel)
    np.testing.assert_allclose(with_intercept(np.hstack(parts)) @ coefficients, expected, atol=1e-7)


@given(st.integers(1, 12), st.integers(0, 99))
def test_landmarks_give_the_gaussian_kernel(columns, seed):
    values = np.random.default_rng(seed).standard_normal((80, columns)).astype(np.float32)
    view = View.fit("x", "x", values).with_rbf(values, seed)
    design = view.design(values)[:, :-1]
    expected = rbf_kernel(values / values.std(axis=0), gamma=0.5 / columns)
    np.testing.assert_allclose(design @ design.T, expected, atol=2e-3)
