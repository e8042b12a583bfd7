"""Samples on an amplifier's rail are no signal."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectkit.signals.eeg.preprocessing.artifacts import block_edges, find_faults, peak_to_peak
from affectkit.signals.eeg.preprocessing.pipeline import clean
from tests.eeg_signals import brain, measure, noise, recording, sine


@pytest.mark.parametrize("window_s", [None, 2])
def test_a_clipped_channel_gives_what_a_flat_one_gives(window_s):
    clipped, flat = brain(8), brain(8)
    clipped[3], flat[3] = np.minimum(5 * clipped[3], 10), 0
    found, expected = (measure(recording(one), "power", window_s)[0] for one in (clipped, flat))
    np.testing.assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize(("rail_uv", "lost"), [(100, [4]), (400, [3, 4, 5])])
def test_a_clipped_second_is_left_out_and_with_its_neighbours_if_it_is_large(rail_uv, lost):
    samples = brain(20)
    burst = samples[:, 1000:1250] + sine(5, 1.5 * rail_uv, 250, 1)
    samples[:, 1000:1250] = burst.clip(-rail_uv, rail_uv)
    assert np.flatnonzero(~clean(recording(samples)).usable[::250]).tolist() == lost


@given(st.integers(0, 999), st.sampled_from([0.01, 0.3, 1]), st.sampled_from([1, 8, 16]))
def test_coarse_or_repeated_samples_and_pure_tones_are_not_clipped(seed, step, repeats):
    samples = noise(4, 1024 // repeats, seed=seed)
    coarse = np.repeat(np.round(samples / samples.std() / step), repeats, axis=1)
    tones = [sine(hz, 20, 256, 4, phase) for hz in (32, 64) for phase in (0, np.pi / 4)]
    signals = np.vstack([coarse, *tones])
    assert not find_faults(signals.astype(np.float32), block_edges(1024, 256)).clipped.any()


@given(st.lists(st.floats(-1e6, 1e6, width=32) | st.sampled_from([np.nan, -np.inf]), min_size=80))
def test_a_blocks_swing_and_gaps_are_those_that_numpy_finds(values):
    signal, edges = np.array([values], np.float32), np.array([3, 5, 75, len(values)])
    blocks = [block[np.isfinite(block)] for block in np.split(signal[0], edges[:-1])[1:]]
    swings = [np.ptp(block) if len(block) else np.nan for block in blocks]
    np.testing.assert_array_equal(peak_to_peak(signal, edges)[0], swings)
    gaps = np.diff(edges) - [len(block) for block in blocks]
    np.testing.assert_array_equal(find_faults(signal, edges).gap_samples[0], gaps)
