import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from affectkit.errors import InputError
from affectkit.evaluation.metrics import confusion
from affectkit.papers.protocols import leak, splits
from affectkit.papers.recipe import read_paper
from affectkit.papers.reproduce import fold_scores
from affectkit.study.order import PLACE
from tests.datasets.layouts.seed import SEED_IV_LABELS, SEED_LABELS


def protocol(paper, name):
    return read_paper(paper).protocols[name]


def trials(labels, people=1, sessions=1):
    rows = [
        {"subject": f"p{person}", "session": str(session), PLACE: trial, "label": label}
        for person in range(people)
        for session in range(sessions)
        for trial, label in enumerate(labels, start=1)
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize(("labels", "first"), [(SEED_LABELS, 9), (SEED_IV_LABELS[1], 16)])
def test_the_first_trials_of_each_session_train(labels, first):
    made = splits(protocol("attgraph", "first_trials"), trials(labels, 2, 3), 0)
    assert len(made) == 6
    for place, split in enumerate(made):
        start = place * len(labels)
        assert split.train.tolist() == list(range(start, start + first))
        assert split.test.tolist() == list(range(start + first, start + len(labels)))
        assert not split.remark


def test_first_means_in_time_and_not_by_place_in_the_table():
    table = trials(SEED_LABELS).sort_values("label")
    (split,) = splits(protocol("attgraph", "first_trials"), table, 0)
    assert table[PLACE][split.test].tolist() == [10, 11, 12, 13, 14, 15]


def test_the_split_is_scaled_to_other_sessions():
    (split,) = splits(protocol("attgraph", "first_trials"), trials([0, 1] * 5), 0)
    assert split.test.tolist() == [6, 7, 8, 9]
    assert "scaled" in split.remark


def test_trials_in_blocks_of_one_class_are_split_within_each_class():
    (split,) = splits(protocol("attgraph", "first_trials"), trials(np.repeat(range(4), 3)), 0)
    assert split.test.tolist() == [2, 5, 8, 11]
    assert "each class" in split.remark


@pytest.mark.parametrize(
    ("paper", "name", "sizes"),
    [("gazetrait", "random", (64, 16, 20)), ("emotrans", "random", (70, 0, 30))],
)
def test_random_trials_keep_the_shares_of_the_sides_in_each_class(paper, name, sizes):
    table = trials([0, 1, 1] * 10, people=10)
    (split,) = splits(protocol(paper, name), table, 0)
    for side, size in zip(split[:3], sizes, strict=True):
        assert np.bincount(table["label"][side], minlength=2).tolist() == [size, 2 * size]
    assert "each person is on both sides" in leak(protocol(paper, name))


def test_libeer_deals_nine_three_and_three():
    table = trials(SEED_LABELS, people=15, sessions=3)
    (split,) = splits(protocol("libeer", "people"), table, 0)
    assert [table["subject"][side].nunique() for side in split[:3]] == [9, 3, 3]
    assert sum(map(len, split[:3])) == 15 * 15
    assert set(table["session"][np.concatenate(split[:3])]) == {"0"}

    within = splits(protocol("libeer", "trials"), table, 0)
    assert len(within) == 45
    assert {tuple(map(len, split[:3])) for split in within} == {(9, 3, 3)}


@pytest.mark.parametrize(
    ("paper", "name", "tested"), [("ictd", "five_folds", 2), ("attgraph", "one_person_out", 1)]
)
def test_folds_of_people_test_everyone_once(paper, name, tested):
    table = trials([0, 1], people=10)
    made = splits(protocol(paper, name), table, 0)
    assert sorted(np.concatenate([split.test for split in made])) == list(range(20))
    for split in made:
        assert table["subject"][split.test].nunique() == tested
        assert set(table["subject"][split.train]).isdisjoint(table["subject"][split.test])
    assert not leak(protocol(paper, name))


@given(st.lists(st.integers(0, 2), min_size=2, max_size=20), st.integers(0, 9))
def test_random_sides_never_share_a_trial_and_every_class_trains(labels, seed):
    table = trials([0, 0, 1, *labels])
    (split,) = splits(protocol("libeer", "trials"), table, seed)
    assert sorted(np.concatenate(split[:3])) == list(table.index)
    assert set(table["label"][split.train]) == set(table["label"])


def test_a_split_with_nothing_to_test_is_refused():
    with pytest.raises(InputError, match="too few"):
        splits(protocol("libeer", "trials"), trials([0, 1]), 0)


def test_the_measures_agree_with_scikit_learn():
    true, predicted = np.random.default_rng(0).integers(0, 3, (2, 50))
    scores = fold_scores(confusion(true, predicted, 3)[None], "abc").iloc[0]
    expected = [
        metrics.accuracy_score(true, predicted),
        metrics.f1_score(true, predicted, average="macro"),
        *metrics.f1_score(true, predicted, average=None),
        *metrics.recall_score(true, predicted, average=None),
    ]
    assert scores.tolist() == pytest.approx(expected)
