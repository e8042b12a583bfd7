import numpy as np
from pytest import approx

from affectkit.features.blocks import Block
from affectkit.report.canvas import as_svg
from affectkit.report.gaze import heat_map_figure, pupil_figure

STEPS = {"step": ("1", "2")}
CELLS = {"y": tuple("01234"), "x": tuple("01234")}


def test_pupil_traces_are_class_means_in_which_each_person_counts_once():
    values = np.array([[0, 1], [0, 1], [0, 4], [0, -1], [np.nan, np.nan]])
    figure = pupil_figure(Block(values, STEPS), ["a", "a", "a", "_b", "_b"], list("11212"))
    (axes,) = figure.axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["_b", "a"]
    assert [line.get_ydata()[1] for line in axes.lines[:2]] == approx([-1, 2.5])
    assert b"<svg" in as_svg(figure)


def test_a_heat_map_peaks_where_its_class_looked_with_y_downwards():
    values = np.zeros((2, 5, 5))
    values[0, 1, 3] = values[1, 3, 2] = 1
    first, second, _ = heat_map_figure(Block(values, CELLS), ["a", "b"]).axes
    assert [axes.collections[0].get_array().argmax() for axes in (first, second)] == [8, 17]
    assert first.yaxis_inverted()


def test_nothing_is_drawn_of_a_signal_that_the_tracker_lacks():
    assert pupil_figure(Block(np.full((1, 2), np.nan), STEPS), ["a"]) is None
    assert heat_map_figure(Block(np.full((1, 5, 5), np.nan), CELLS), ["a"]) is None
