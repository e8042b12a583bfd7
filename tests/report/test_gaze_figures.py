import numpy as np
import pandas as pd
from pytest import approx

from affectkit.features.blocks import Block
from affectkit.report.gaze import heat_map_figure, looking_by_class, pupil_by_class, pupil_figure


def test_pupil_traces_are_class_means_in_which_each_person_counts_once():
    block = Block(np.array([[0, 1], [0, 1], [0, 4], [0, -1], [np.nan] * 2]), {"step": ("1", "2")})
    data = pupil_by_class(block, np.array(["a", "a", "a", "_b", "_b"]), pd.Series(list("11212")))
    (axes,) = pupil_figure(data).axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["_b", "a"]
    assert [line.get_ydata()[1] for line in axes.lines[:2]] == approx([-1, 2.5])


def test_a_heat_map_peaks_where_its_class_looked_with_y_downwards():
    values = np.zeros((2, 5, 5))
    values[0, 1, 3] = values[1, 3, 2] = 1
    block = Block(values, {"y": tuple("01234"), "x": tuple("01234")})
    first, second, _ = heat_map_figure(looking_by_class(block, np.array(["a", "b"]))).axes
    assert [axes.collections[0].get_array().argmax() for axes in (first, second)] == [8, 17]
    assert first.yaxis_inverted()
