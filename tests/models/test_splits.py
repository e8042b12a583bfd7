import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectkit.errors import InputError
from affectkit.models.splits import HOLD_OUTS, hold_out, inner_groups
from tests.studies import column_table, evaluate_columns


def design(people, clips):
    rows = pd.MultiIndex.from_product([range(people), range(2), range(clips)]).to_frame(index=False)
    rows.columns = ["subject", "session", "stimulus"]
    return rows.assign(trial=rows["stimulus"]).astype(str)


@given(
    st.sampled_from(HOLD_OUTS), st.integers(2, 6), st.integers(2, 7), st.none() | st.integers(2, 5)
)
def test_folds_keep_apart_what_they_name_and_test_each_trial_once(kind, people, clips, count):
    trials = design(people, clips)
    folds = hold_out(kind, trials, count)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(trials)))
    for _, train, test in folds:
        assert len(train)
        assert not set(train) & set(test)
        for key in set(kind.split("+")) - {"trial"}:
            assert not set(trials[key][train]) & set(trials[key][test])


def test_runs_of_trials_follow_their_numbers_and_not_the_rows():
    table = column_table(people=1, trials=8).assign(trial=[10, 1, 9, 2, 12, 3, 11, 4])
    rows = evaluate_columns(table.assign(label=table["trial"] % 2), folds=2).predictions
    held = [set(own.astype(int)) for _, own in rows.groupby("fold")["trial"]]
    assert held == [{1, 2, 3, 4}, {9, 10, 11, 12}]


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="needs a 'stimulus' for every trial"):
        hold_out("stimulus", design(3, 3).assign(stimulus=""))


def test_validation_groups_never_cut_a_trial():
    rows = pd.DataFrame({"subject": "p", "trial_id": np.repeat(np.arange(7), 3)})
    assert (
        rows.groupby("trial_id").apply(lambda own: len(set(inner_groups(rows, 3)[own.index]))).max()
        == 1
    )


@pytest.mark.parametrize(
    ("people", "asked", "count"), [(40, None, 40), (41, None, 10), (41, 99, 41)]
)
def test_many_people_are_grouped_unless_more_folds_are_asked_for(people, asked, count):
    assert len(hold_out("subject", design(people, 1), asked)) == count
