import json
import logging
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from affectkit.errors import InputError
from affectkit.models.base import Task
from affectkit.models.networks.attgraph import AttGraphModel
from affectkit.models.networks.custom import CustomModel
from affectkit.models.networks.graphs import DGCNNModel, RGNNModel
from affectkit.models.training import loop
from affectkit.models.training.data import Input
from affectkit.workers import Workers

GRAPHS = [AttGraphModel, DGCNNModel, RGNNModel]


def linear(shape, classes):
    return nn.Sequential(nn.Flatten(), nn.Linear(np.prod(shape), classes))


def normalised(shape, classes):
    return nn.Sequential(linear(shape, 8), nn.BatchNorm1d(8), nn.Linear(8, classes))


def accuracy(model, fold):
    return (model.predict(fold.features).argmax(axis=1) == fold.labels).mean()


def part(fold, rows):
    return replace(fold, features=fold.features.take(rows), labels=fold.labels[rows])


def with_values(fold, values):
    block = replace(fold.features["de"], values=values.astype(np.float32))
    return replace(fold, features=replace(fold.features, blocks={"de": block}))


def as_stored(state):
    """Through JSON, as a saved model goes: keys sorted, tuples as lists, arrays set aside."""
    arrays = []

    def set_aside(array):
        arrays.append(array.copy())
        return {"array": len(arrays) - 1}

    text = json.dumps(state, default=set_aside, sort_keys=True, allow_nan=False)
    return json.loads(text, object_hook=lambda one: arrays[one["array"]] if "array" in one else one)


def test_the_scored_persons_labels_choose_nothing(simulate, configure):
    """The second run trains beside a fold that does learn from the flipped labels."""
    study = simulate(effect=0, trials=4, windows=3)
    scored = (study.features.rows["subject"] == "p0").to_numpy()
    other = (study.features.rows["subject"] == "p1").to_numpy()
    results = []
    for labels in (study.labels, np.where(scored, 1 - study.labels, study.labels)):
        data = replace(study, labels=labels)
        folds = [part(data, ~scored), part(data, ~other)]
        model, _ = configure(AttGraphModel, epochs=50).fit_together(folds)
        results.append((model.state(), accuracy(model, part(data, scored))))
    np.testing.assert_equal(results[0][0], results[1][0])
    assert results[0][1] + results[1][1] == pytest.approx(1)


@pytest.mark.parametrize("kind", [*GRAPHS, CustomModel])
def test_one_window_more_than_a_batch_trains_and_one_window_is_predicted(kind, simulate, fitted):
    fold = simulate(people=1, trials=11, windows=3)
    extra = [normalised] * (kind is CustomModel)
    model = fitted(kind, fold, *extra, batch_size=32, validation=0, epochs=2)
    probabilities = model.predict(fold.features.take(np.array([0])))
    assert probabilities.shape == (1, 2)
    assert probabilities.sum() == pytest.approx(1)
    np.testing.assert_allclose(probabilities[0], model.predict(fold.features)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (AttGraphModel, {"noise": 0}),
        (AttGraphModel, {"noise": 0, "graph": "fixed"}),
        (DGCNNModel, {"patience": 1}),
        (RGNNModel, {"dropout": 0}),
    ],
)
def test_stacked_folds_equal_single_ones(kind, settings, simulate, configure):
    # Three lengths of epoch, and one fold whose number of people needs a stack of its own.
    folds = [simulate(4, 4, windows, seed=windows) for windows in (3, 5, 8)]
    folds.insert(1, simulate(5, 4, 3))
    model = configure(kind, epochs=3, batch_size=24, learning_rate=1e-3, **settings)
    for fold, stacked in zip(folds, model.fit_together(folds), strict=True):
        model.fit(fold)
        assert stacked.best_epoch == model.best_epoch
        for name, curve in model.curves.items():
            if "loss" in name:
                assert stacked.curves[name] == pytest.approx(curve, abs=1e-3)
        np.testing.assert_allclose(
            stacked.predict(fold.features), model.predict(fold.features), atol=2e-3
        )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_learns_what_a_cpu_does(simulate):
    folds = [simulate(seed=seed) for seed in range(3)]
    settings = DGCNNModel.SETTINGS(epochs=4)
    cpu, gpu = (DGCNNModel(settings, Task(("a", "b"), device=name)) for name in ("cpu", "cuda"))
    for one, other in zip(cpu.fit_together(folds), gpu.fit_together(folds), strict=True):
        features = folds[0].features
        np.testing.assert_allclose(one.predict(features), other.predict(features), atol=2e-3)


def test_the_seed_alone_decides_and_the_callers_state_is_kept(simulate, fitted):
    fold, threads = simulate(), torch.get_num_threads()
    results = []
    for seed, caller in [(1, 1), (1, 2), (2, 1)]:
        torch.set_num_threads(caller)
        before = torch.manual_seed(caller).get_state()
        model = fitted(RGNNModel, fold, seed=seed, epochs=2, noise=0.2)
        results.append(model.predict(fold.features))
        assert torch.get_num_threads() == caller
        assert torch.equal(torch.get_rng_state(), before)
    torch.set_num_threads(threads)
    np.testing.assert_array_equal(results[0], results[1])
    assert not np.allclose(results[0], results[2])


def test_folds_in_other_processes_give_the_same_bits(simulate):
    def work(fold):
        settings = AttGraphModel.SETTINGS(epochs=2)
        model = AttGraphModel(settings, Task(("a", "b"), device="cpu"))
        model.fit(fold)
        return model.predict(fold.features)

    folds = [simulate(seed=seed) for seed in range(2)]
    here, apart = (list(Workers(jobs).map(work, folds, "", processes=True)) for jobs in (1, 2))
    np.testing.assert_array_equal(here, apart)


def test_training_stops_early_and_keeps_its_best_epoch(simulate, fitted):
    fold = simulate(effect=0)
    long = fitted(DGCNNModel, fold, epochs=50, patience=3, learning_rate=0.01)
    losses = long.details(fold.features)["curves"]["validation loss"]
    assert len(losses) == long.best_epoch + 3 == np.argmin(losses) + 4
    short = fitted(DGCNNModel, fold, epochs=long.best_epoch, learning_rate=0.01)
    np.testing.assert_array_equal(long.predict(fold.features), short.predict(fold.features))


@pytest.mark.parametrize(("weighted", "expected"), [(True, 0.5), (False, 0.125)])
def test_class_weights_undo_the_base_rate(weighted, expected, simulate, fitted):
    fold = simulate()
    rare = (fold.features.trial_ids % 8 == 0).astype(float)
    blank = replace(with_values(fold, 0 * fold.features["de"].values), labels=rare)
    settings = {"validation": 0, "batch_size": 512, "learning_rate": 0.05, "epochs": 100}
    model = fitted(CustomModel, blank, linear, class_weights=weighted, **settings)
    assert model.predict(blank.features)[0, 1] == pytest.approx(expected, abs=0.02)


def test_ratings_come_back_on_their_own_scale(simulate, fitted):
    fold, new = simulate(effect=8), simulate(effect=8, seed=1)
    rated = replace(fold, labels=40 + 20 * fold.labels)
    model = fitted(CustomModel, rated, linear, classes=(), learning_rate=0.02, epochs=20)
    assert np.abs(model.predict(new.features)[:, 0] - (40 + 20 * new.labels)).mean() < 3


def test_selection_keeps_the_planted_features(simulate, fitted):
    model = fitted(CustomModel, simulate(), linear, select_p=1e-4, epochs=1)
    assert np.argwhere(model.scalers["features"].inverse_std).tolist() == [[1, 2], [1, 11]]


def test_search_keeps_the_settings_that_validate_best(simulate, configure):
    class Searching(CustomModel):
        SEARCH = {"learning_rate": (1e-6, 0.03, 1e-5)}  # noqa: RUF012

    model = configure(Searching, linear, search=True, epochs=4)
    model.fit(simulate())
    assert model.state()["settings"]["learning_rate"] == 0.03
    with pytest.raises(InputError, match="validation"):
        configure(Searching, linear, search=True, validation=0).fit(simulate())


def test_noise_and_sampling_apply_only_while_training(simulate, fitted):
    seen = {True: [], False: []}

    class Spy(nn.Linear):
        def forward(self, values):
            seen[self.training].append(values)
            return super().forward(values.flatten(1))

    settings = {"noise": 2, "windows_per_epoch": 100, "batch_size": 50, "epochs": 3}
    fitted(CustomModel, simulate(), lambda shape, n: Spy(np.prod(shape), n), **settings)
    assert [len(batch) for batch in seen[True]] == [50] * 6
    assert torch.cat(seen[True]).std().item() == pytest.approx(5**0.5, rel=0.05)
    assert seen[False][-1].std().item() == pytest.approx(1, rel=0.15)


def test_the_learning_rate_falls_in_steps(simulate, fitted):
    settings = {"validation": 0, "batch_size": 512, "decay_every": 2, "epochs": 4}
    losses = fitted(CustomModel, simulate(), linear, **settings).curves["training loss"]
    gains = -np.diff(losses)
    assert gains / gains[0] == pytest.approx([1, 1, 0.1], rel=0.1)


def test_a_diverging_run_stops_with_its_cause(simulate, fitted):
    with pytest.raises(InputError, match=r"DGCNN: .* in epoch 1\b.*learning_rate=1e\+20"):
        fitted(DGCNNModel, simulate(), optimizer="sgd", learning_rate=1e20)


def test_masks_tell_missing_from_average_and_absent_blocks_are_missing(simulate, fitted):
    class CountsGaps(nn.Linear):
        def forward(self, de, de_mask):
            return super().forward(1 - de_mask.mean(dim=(1, 2))[:, None])

    class Masked(CustomModel):
        def inputs(self, features):
            return {"de": Input(features["de"].values, masked=True)}

        def build(self, shapes):
            return CountsGaps(1, 2)

    fold = simulate()
    lost = np.where(fold.labels[:, None, None] == 1, np.nan, fold.features["de"].values)
    fold = with_values(fold, lost)
    model = fitted(Masked, fold, None, learning_rate=0.2, epochs=8)
    assert accuracy(model, fold) == 1
    assert (model.predict(fold.features.only([])).argmax(axis=1) == 1).all()


def test_a_few_labelled_trials_tune_a_copy_to_a_contrary_person(simulate, fitted):
    model = fitted(
        CustomModel, simulate(), normalised, learning_rate=0.03, epochs=3, adapt_steps=200
    )
    person = simulate(people=1, trials=16, seed=1)
    person = replace(person, labels=1 - person.labels)
    first = person.features.trial_ids < 8
    given = part(person, first)
    tuned = model.adapt(given.features, given.labels)
    assert accuracy(model, part(person, ~first)) < 0.2
    assert accuracy(tuned, part(person, ~first)) > 0.7
    np.testing.assert_equal(*([b.numpy() for b in one.module.buffers()] for one in (model, tuned)))


def test_a_restored_model_adapts_to_unlabelled_recordings_as_the_scored_one(
    simulate, fitted, configure
):
    fold, person = simulate(), simulate(people=1, seed=1)
    settings = {"calibration": "unlabelled", "epochs": 8, "adapt_steps": 10, "members": 2}
    scored, restored = fitted(AttGraphModel, fold, **settings), configure(AttGraphModel, **settings)
    restored.restore(as_stored(scored.state()))
    one, other = (model.adapt(person.features, None) for model in (scored, restored))
    np.testing.assert_array_equal(one.predict(person.features), other.predict(person.features))
    assert not np.allclose(one.predict(person.features), scored.predict(person.features))
    assert accuracy(one, person) > 0.75


@pytest.mark.parametrize("kind", GRAPHS)
def test_a_restored_model_predicts_the_same_and_holds_no_rows(kind, simulate, fitted, configure):
    fold = simulate()
    model, restored = fitted(kind, fold, epochs=1, width=4), configure(kind)
    restored.restore(as_stored(model.state()))
    np.testing.assert_array_equal(restored.predict(fold.features), model.predict(fold.features))
    assert restored.details(fold.features) == model.details(fold.features)
    assert not model.state()["rehearsal"]


def test_a_long_run_says_so_once(simulate, fitted, monkeypatch, caplog):
    monkeypatch.setattr(loop, "LONG_RUN_S", 0)
    monkeypatch.setattr(loop.LongRunWarning, "announced", set())
    monkeypatch.setattr(logging.getLogger("affectkit"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("affectkit"), "propagate", False)
    for _ in range(2):
        fitted(DGCNNModel, simulate(), epochs=3)
    [message] = caplog.messages
    assert message.startswith("DGCNN takes up to")
    assert "windows_per_epoch" in message


@pytest.mark.parametrize(("device", "remedy"), [("gpu", "cpu"), ("cuda", "--device cpu")])
def test_a_device_that_is_not_there_is_refused(device, remedy, simulate, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=remedy):
        DGCNNModel(DGCNNModel.SETTINGS(), Task(("a", "b"), device=device)).fit(simulate())
