import numpy as np
import pytest

from affectkit.features.blocks import Block
from affectkit.features.eeg.logarithm import shrunk_logarithm
from affectkit.features.eeg.subcaps import MOST_PAIRS, subcap_count, tangent_by_subcap
from affectkit.models.networks.method import by_electrode


@pytest.mark.parametrize("count", [5, 94, 129, 256])
def test_each_electrode_gets_its_row_of_its_subcaps_logarithm(count):
    signals = np.random.default_rng(0).standard_normal((count, 400))
    matrix, names = np.cov(signals), tuple(f"E{number}-REF" for number in range(count))
    axes = {"band": ("alpha",), "channel": names, "channel2": names}
    block = tangent_by_subcap(Block(matrix[None, None].astype(np.float32), axes))
    assert len(block.axes["pair"]) < 1.05 * MOST_PAIRS
    rows, step = by_electrode(block), subcap_count(count)
    assert rows.axes["channel"] == names
    for electrode in (0, 3, count - 1):
        own = slice(electrode % step, None, step)
        expected = shrunk_logarithm(matrix[own, own])[electrode // step]
        np.testing.assert_allclose(rows.values[0, electrode, : len(expected)], expected, atol=1e-4)
