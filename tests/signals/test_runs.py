from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from affectkit.signals.runs import find_runs, lasting, reduce_runs

masks = st.lists(st.booleans(), max_size=30)


@given(masks, st.integers(0, 5))
def test_only_runs_that_last_are_kept(mask, samples):
    runs = [list(run) for _, run in groupby(mask)]
    expected = [value and len(run) >= samples for run in runs for value in run]
    assert lasting(np.array(mask, bool), samples).tolist() == expected


@given(masks)
def test_each_run_is_reduced_by_itself_up_to_the_last_sample(mask):
    values = 2 ** np.arange(len(mask))
    starts, stops = find_runs(np.array(mask, bool))
    expected = [values[start:stop].sum() for start, stop in zip(starts, stops, strict=True)]
    assert reduce_runs(np.add, values, starts, stops).tolist() == expected
