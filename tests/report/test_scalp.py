import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator

from affectkit.report.scalp import SMOOTHING, interpolated, scalp_maps
from affectkit.signals.eeg.montage import flat_positions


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
    values = axes.images[0].get_array()
    left, right, bottom, top = axes.images[0].get_extent()
    down, across = (np.array(np.unravel_index(values.argmax(), values.shape)) + 0.5) / values.shape
    peak = [left + across * (right - left), top + down * (bottom - top)]
    centre = [words["alpha"][0], words["tense"][1]]
    assert_allclose(peak, centre + flat_positions(["O1"])[0], atol=0.1)
