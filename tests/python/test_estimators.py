"""Our model, features and splits inside scikit-learn, and users' own inside `evaluate`."""

import pickle

import mne
import numpy as np
import pandas as pd
import pytest
from mne.decoding import CSP
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.classification import MDM
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    GroupShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline

import affectkit as ak
from benchmarks.estimator_checks import QUICK, checks
from tests.studies import column_table

mne.set_log_level("error")
FAST = {"permutations": 0, "jobs": 1}


@pytest.fixture(scope="module")
def epochs():
    """A third of the labels are turned, so that a score has room to differ."""
    joined = mne.concatenate_epochs(ak.example_epochs(people=6, trials=6))
    mood = joined.metadata["mood"].to_numpy(object, copy=True)
    mood[::3] = np.where(mood[::3] == "calm", "tense", "calm")
    joined.metadata = joined.metadata.assign(mood=mood)
    return joined


@pytest.fixture(scope="module")
def study(epochs):
    return ak.read_study(epochs)


@pytest.fixture(scope="module")
def data(epochs):
    return epochs.get_data(), *(
        epochs.metadata[one].to_numpy(object) for one in ("mood", "subject")
    )


def test_the_classifier_gives_what_evaluate_gives_on_the_same_folds(epochs, study, data):
    expected = ak.evaluate(study, "mood", hold_out=GroupKFold(2), **FAST).predictions
    _, y, people = data
    found = cross_val_predict(
        ak.AutoClassifier(), epochs, y, groups=people, cv=GroupKFold(2), method="predict_proba"
    )
    assert_allclose(found[:, 1], expected["p_tense"], atol=1e-4)
    assert expected["p_tense"].std() > 0.01


@pytest.mark.parametrize(
    ("classes", "none"),
    [
        (["calm", "tense"], ""),
        ([1, 2], -1),
        ([-1, 1], -2),
        ([False, True], -1),
        (np.uint8([0, 1]), -1),
    ],
)
def test_a_dead_epoch_has_no_class_and_counts_as_a_miss(epochs, data, classes, none):
    X, y = data[0].copy(), np.array(classes)[(data[1] == "tense").astype(int)]
    model = ak.AutoClassifier(128, epochs.ch_names, sets="de").fit(X[6:], y[6:])
    whole, X[2] = model.predict(X[:6]), 0
    with pytest.warns(ak.PredictionWarning, match="no prediction: 2"):
        assert model.predict(X[:6]).tolist() == [*whole[:2], none, *whole[3:]]
        assert np.isnan(model.predict_proba(X[:6])).all(axis=1).nonzero()[0].tolist() == [2]
        assert model.score(X[:6], whole) == pytest.approx(5 / 6)


def test_a_dead_epoch_has_no_rating_and_is_left_out_of_the_score(epochs):
    X, y = epochs.get_data(), epochs.metadata["arousal"].to_numpy()
    model = ak.AutoRegressor(128, epochs.ch_names, sets="de").fit(X[6:], y[6:])
    others, X[0] = r2_score(y[1:6], model.predict(X[1:6])), 0
    with pytest.warns(ak.PredictionWarning, match="no prediction: 0"):
        assert np.isnan(model.predict(X[:6])).nonzero()[0].tolist() == [0]
        assert model.score(X[:6], y[:6]) == pytest.approx(others)


def test_the_regressor_gives_what_evaluate_gives_and_survives_pickle(epochs, study, data):
    X, _, people = data
    split = ak.HoldOut(folds=2, seed=3)
    expected = ak.evaluate(study, "arousal:continuous", hold_out=split, **FAST).predictions
    train, test = next(split.split(X, groups=people))
    model = ak.AutoRegressor(rate_hz=128, channels=epochs.ch_names)
    model.fit(X[train], epochs.metadata["arousal"].iloc[train], people[train])
    # Microvolts in place of volts are the same EEG.
    found = pickle.loads(pickle.dumps(model)).predict(X[test] * 1e6)
    assert_allclose(found, expected["predicted"][test], atol=1e-3)


def test_a_search_finds_the_planted_band():
    epochs = mne.concatenate_epochs(ak.example_epochs(people=2, trials=8))
    X, y, people = epochs.get_data(), epochs.metadata["mood"], epochs.metadata["subject"]
    model = ak.AutoClassifier(128, epochs.ch_names, sets="de")
    search = GridSearchCV(
        model, {"bands": ["gamma", {"mu": (8, 13)}]}, cv=GroupKFold(2), refit=False
    )
    assert search.fit(X, y, groups=people).best_params_ == {"bands": {"mu": (8, 13)}}
    pipeline = make_pipeline(ak.EEGFeatures(bands="alpha"), LogisticRegression())
    assert cross_val_score(pipeline, epochs, y, cv=ak.HoldOut()).mean() > 0.8


def test_the_transformer_gives_the_table_of_extract_features(epochs):
    expected = ak.extract_features(epochs[:3], sets="de,hjorth").to_frame()
    found = (
        ak.EEGFeatures(sets=["de", "hjorth"])
        .set_output(transform="pandas")
        .fit_transform(epochs[:3])
    )
    assert found.shape[1] == 4 * (5 + 3)
    assert_allclose(found, expected[found.columns])


def test_a_trigger_channel_does_not_make_volts_microvolts():
    (one,) = ak.example_epochs(people=1)
    X = np.pad(one.get_data(), ((0, 0), (0, 1), (0, 0)))
    X[:, -1, :3] = 5
    found = ak.EEGFeatures(128, [*one.ch_names, "STI 014"]).fit_transform(X)
    assert_allclose(found, ak.EEGFeatures().fit_transform(one), atol=1e-4)


def test_arrays_are_refused_without_names_or_with_another_shape(data):
    X, y, _ = data
    with pytest.raises(ak.InputError, match="does not say its rate and channels"):
        ak.AutoClassifier().fit(X, y)
    with pytest.raises(ak.InputError, match="does not fit 1 channel names"):
        ak.AutoClassifier(128, ["Cz"]).fit(X, y)
    with pytest.raises(ak.InputError, match="`groups` has 2 people"):
        ak.AutoClassifier().fit(X, y, groups=["a", "b"])
    with pytest.raises(ak.InputError, match="has no epochs"):
        ak.AutoClassifier().fit(mne.io.RawArray(X[0], mne.create_info(len(X[0]), 128)), y)


@pytest.mark.filterwarnings("ignore")
def test_the_quick_ones_of_scikit_learns_checks_pass():
    quick = [(one, check) for one, name, check in checks() if name in QUICK]
    assert len(quick) > 2 * len(QUICK)
    for estimator, check in quick:
        check(estimator)


@pytest.mark.parametrize(
    "pipeline",
    [
        make_pipeline(Covariances(), TangentSpace(), LogisticRegression()),
        make_pipeline(CSP(2), LinearDiscriminantAnalysis()),
    ],
    ids=["pyriemann", "csp"],
)
def test_a_pipeline_scores_through_evaluate_as_it_does_by_itself(pipeline, study, data):
    X, y, people = data
    results = ak.evaluate(study, "mood", pipeline, hold_out=GroupKFold(2), **FAST)
    alone = cross_val_predict(
        pipeline, X, y, groups=people, cv=GroupKFold(2), method="predict_proba"
    )
    assert_allclose(results.predictions["p_tense"], alone[:, 1], atol=1e-3)
    assert results.score == balanced_accuracy_score(y == "tense", alone[:, 1] > 0.5) < 1


def test_matrices_stay_positive_definite_without_a_lost_channel(epochs):
    faulty = epochs[:6].copy()
    faulty.apply_function(lambda signal: signal * 0, picks="P3")
    options = {"sets": "covariance", "bands": "alpha"}
    assert ak.train([faulty, epochs[6:12]], "mood", MDM(), **options).classes == ("calm", "tense")
    with pytest.raises(ak.InputError, match=r"MDM got the set raw, of shape \(6, 4, 256\)"):
        ak.train(epochs[:6], "mood", MDM())


class Spy(ClassifierMixin, BaseEstimator):
    """Its first input is the person's number."""

    seen = []  # noqa: RUF012

    def __init__(self, c=0):
        self.c = c

    def fit(self, X, y):
        self.classes_, self.people_ = np.unique(y), set(X[:, 0])
        self.seen.append(X)
        return self

    def predict(self, X):
        return self.classes_[np.zeros(len(X), int)]

    def score(self, X, y):
        return float(self.people_.isdisjoint(X[:, 0]))


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(2)])
def test_a_search_validates_on_whole_people_and_a_flat_estimator_gets_scaled_columns(cv):
    table = column_table(people=4)
    table = table.assign(x0=100.0 + pd.factorize(table["subject"])[0])
    model = ak.train(table, "label", GridSearchCV(Spy(), {"c": [0, 1]}, cv=cv), inputs="x0")
    assert_array_equal(model.pipeline.model.estimator.cv_results_["mean_test_score"], 1)
    assert_allclose([Spy.seen[-1].mean(), Spy.seen[-1].std()], [0, 1], atol=1e-4)


def test_a_search_is_saved_as_its_best_estimator(tmp_path):
    table = column_table(people=4)
    search = GridSearchCV(LogisticRegression(), {"fit_intercept": [True, False]}, cv=GroupKFold(2))
    for own in (search, make_pipeline("passthrough", search)):
        model = ak.train(table, "label", own, tmp_path / "model", inputs="x*")
        assert_allclose(ak.predict(tmp_path / "model", table)["p_b"], model.predict(table)["p_b"])


@pytest.mark.parametrize(
    ("splitter", "message"),
    [
        (StratifiedKFold(3, shuffle=True), "on both sides.*hold_out='trial'"),
        (GroupShuffleSplit(9, random_state=0), "twice"),
        (GroupKFold(50), "cannot split"),
        (GroupKFold, "or a splitter"),
    ],
)
def test_a_splitter_that_leaks_or_does_not_fit_is_refused(splitter, message):
    with pytest.raises(ak.InputError, match=message):
        ak.evaluate(column_table(), "label", inputs="x*", hold_out=splitter)


def test_a_splitter_may_not_part_copies_of_one_recording(epochs):
    copy = epochs[:6].copy()
    copy.metadata = copy.metadata.assign(subject="twin")
    with pytest.raises(ak.InputError, match="hold the same samples"):
        ak.evaluate([epochs[:6], copy], "mood", hold_out=GroupKFold(2), **FAST)


def test_our_splitter_keeps_people_and_stimuli_apart():
    table = pd.DataFrame({"subject": np.repeat(range(4), 3), "stimulus": list("abc") * 4})
    folds = list(ak.HoldOut("subject+stimulus").split(groups=table))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(12))
    for train, test in folds:
        assert not table.iloc[train].isin(table.iloc[test].to_dict("list")).any(axis=None)


class Threshold(ak.Model):
    def fit(self, training):
        self.cut = float(training.features["trial_columns"].flat.mean())

    def predict(self, features):
        return np.eye(2)[(features["trial_columns"].flat[:, 0] > self.cut).astype(int)]

    def state(self):
        return {"cut": self.cut}

    def restore(self, state):
        self.cut = state["cut"]


def test_a_subclass_of_model_is_scored_saved_and_opened(tmp_path):
    table = column_table()
    table = table.assign(x0=pd.factorize(table["label"], sort=True)[0] * 9 + table["x0"] / 9)
    assert ak.evaluate(table, "label", Threshold, inputs="x0", **FAST).score == 1
    ak.train(table, "label", Threshold, tmp_path / "own", inputs="x0")
    with pytest.raises(ak.InputError, match=r"factory=Net\) in Python, or --model=file"):
        ak.load(tmp_path / "own")
    assert_array_equal(
        ak.predict(tmp_path / "own", table, factory=Threshold)["predicted"], table["label"]
    )
