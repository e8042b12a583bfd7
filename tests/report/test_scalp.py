import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator

from affectkit.report.scalp import SMOOTHING, interpolated, scalp_maps


@pytest.mark.parametrize("seed", range(3))
def test_maps_are_interpolated_as_scipy_does_even_where_two_electrodes_coincide(seed):
    random = np.random.default_rng(seed)
    places, values = random.uniform(-1, 1, (20, 2)), random.normal(size=(20, 3))
    places[1], wanted = places[0], random.uniform(-1, 1, (50, 2))
    expected = RBFInterpolator(places, values, kernel="linear", smoothing=SMOOTHING)(wanted)
    assert_allclose(interpolated(places, values, wanted), expected, atol=1e-6)


def test_each_map_lies_under_its_title_and_beside_its_row_name():
    channels = ["Fp1", "Fp2", "C3", "C4", "O1", "O2"]
    columns = pd.MultiIndex.from_product([["calm", "tense"], ["theta", "alpha", "beta"]])
    data = pd.DataFrame(0.0, channels, columns)
    data.loc["O1", ("tense", "alpha")] = 1
    axes = scalp_maps(data, "dB").axes[0]
    words = {text.get_text(): text.get_position() for text in axes.texts}
    (image,) = (one for one in axes.images if one.get_array().max() > 0.5)
    left, right, bottom, top = image.get_extent()
    assert left < words["alpha"][0] < right
    assert bottom < words["tense"][1] < top
    row, column = np.unravel_index(image.get_array().argmax(), image.get_array().shape)
    assert max(row, column) < len(image.get_array()) / 2  # At the back, on the left.
