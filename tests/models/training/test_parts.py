import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import f_classif, f_regression
from torch import nn

from affectkit.models.training.data import (
    Input,
    anova_p,
    fit_scaler,
    training_domains,
    validation_rows,
)
from affectkit.models.training.objective import (
    Adversary,
    Objective,
    Outputs,
    cross_entropies,
    reverse_gradient,
)
from affectkit.models.training.optimizer import FusedOptimizer
from affectkit.models.training.settings import TrainingSettings


def table(people, trials, windows=2):
    trial_ids = np.repeat(np.arange(people * trials), windows)
    return pd.DataFrame({"subject": (trial_ids // trials).astype(str), "trial_id": trial_ids})


@given(st.integers(1, 8), st.integers(1, 8), st.integers(1, 6), st.integers(0, 99))
def test_validation_takes_whole_units_and_never_a_whole_class(people, trials, classes, seed):
    rows = table(people, trials)
    labels = np.random.default_rng(seed).integers(classes, size=people * trials)[rows["trial_id"]]
    held = validation_rows(rows, labels, 0.2, seed)
    units = rows["subject" if people >= 3 else "trial_id"]
    assert set(units[held]).isdisjoint(units[~held])
    assert set(labels[~held]) == set(labels)


def test_a_fifth_of_the_people_validate():
    rows = table(15, 4)
    held = validation_rows(rows, rows["trial_id"].to_numpy() % 2, 0.2, seed=0)
    assert rows["subject"][held].nunique() == 3


def test_one_person_recorded_class_by_class_validates_on_both():
    rows = table(1, 20, windows=1)
    held = validation_rows(rows, np.repeat([0, 1], 10), 0.2, seed=0)
    assert np.flatnonzero(held).tolist() == [8, 9, 18, 19]


def test_domains_are_people_or_one_persons_trials():
    assert training_domains(table(2, 2, 1)).tolist() == [0, 0, 1, 1]
    assert training_domains(table(1, 2, 2)).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(("continuous", "oracle"), [(False, f_classif), (True, f_regression)])
def test_anova_is_scikit_learns_on_trial_means(continuous, oracle):
    labels = np.arange(30) % 3.0
    values = np.random.default_rng(0).normal(size=(30, 4, 5, 6)) + 0.1 * labels[:, None, None, None]
    one = Input(values.reshape(120, 5, 6).astype(np.float32), shared_axes=(1,))
    p = anova_p(one, np.arange(120), np.arange(30).repeat(4), labels.repeat(4), continuous)
    np.testing.assert_allclose(p[0], oracle(values.mean(axis=(1, 2)), labels)[1], rtol=1e-3)


def test_a_shared_axis_has_one_scale_learnt_on_the_given_rows():
    values = np.array([[[1, 3], [10, np.nan]], [[1, 3], [20, np.nan]], [[99, 99], [99, 99]]], "f4")
    scaler = fit_scaler(Input(values, shared_axes=(2,)), np.array([0, 1]))
    assert scaler(values[:1]).tolist() == [[[-1, 1], [-1, 0]]]


def test_reversal_keeps_values_and_turns_the_gradient():
    values = torch.tensor([1.0, -2.0], requires_grad=True)
    passed = reverse_gradient(values, 0.1)
    (passed * torch.tensor([3.0, 5.0])).sum().backward()
    assert passed.tolist() == [1, -2]
    assert values.grad.tolist() == pytest.approx([-0.3, -0.5])


@pytest.mark.parametrize("shape", [(8, 4), (8, 3, 4)])
def test_descending_the_adversarys_loss_hides_the_domain(shape):
    torch.manual_seed(0)
    adversary, domains = Adversary(4, 2, alpha=1.0), torch.arange(8) % 2
    embedding = torch.randn(shape, requires_grad=True)
    before = adversary(embedding, domains)
    before.backward()
    assert adversary(embedding - 0.1 * embedding.grad, domains) > before


def test_the_loss_is_the_weighted_task_plus_the_penalty():
    def outputs(network, inputs):
        return Outputs(inputs["logits"], penalty=torch.tensor(2.0), task_weight=0.1)

    objective = Objective(nn.Identity(), outputs, TrainingSettings(), noisy=())
    logits = torch.tensor([[0.5, 0.5], [0.75, 0.25]]).log()
    loss, task = objective({"logits": logits}, torch.tensor([0, 1]), torch.tensor([2.0, 1.0]), None)
    assert task.item() == pytest.approx((2 * np.log(2) + np.log(4)) / 2)
    assert loss.item() == pytest.approx(0.1 * np.log(4) + 2)


@pytest.mark.parametrize(
    ("name", "kind", "own"),
    [
        ("adam", torch.optim.Adam, {}),
        ("adamw", torch.optim.AdamW, {}),
        ("sgd", torch.optim.SGD, {"momentum": 0.9}),
    ],
)
def test_the_optimizer_takes_the_steps_of_pytorchs_classes(name, kind, own):
    torch.manual_seed(0)
    start = torch.randn(3, 4, 5)
    ours, theirs = ([nn.Parameter(one.clone()) for one in start] for _ in range(2))
    settings = TrainingSettings(optimizer=name, learning_rate=0.05, weight_decay=0.1)
    fused, plain = FusedOptimizer(ours, settings), kind(theirs, lr=0.05, weight_decay=0.1, **own)

    def loss(weights, step):
        """The second weights count on every other step, and the third never."""
        # Networks with a limit on their weights' norm replace the data like this.
        weights[0].data = weights[0].data.renorm(2, 0, 1.5)
        return (weights[0].T @ (weights[1] if step % 2 else start[1])).sin().sum()

    for step in range(6):
        fused.descend(loss(ours, step))
        plain.zero_grad()
        loss(theirs, step).backward()
        plain.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_cross_entropies_equal_pytorchs_own(smoothing):
    torch.manual_seed(0)
    logits, classes = 30 * torch.randn(20, 4), torch.randint(4, (20,))
    theirs = nn.CrossEntropyLoss(reduction="none", label_smoothing=smoothing)
    torch.testing.assert_close(cross_entropies(logits, classes, smoothing), theirs(logits, classes))
