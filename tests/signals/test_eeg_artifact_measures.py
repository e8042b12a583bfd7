import numpy as np
import pytest

from affectkit.signals.eeg import artifact_measures as measures
from tests.studies import tone

CHANNELS, RATE_HZ = ("Fp1", "Fp2", "F7", "F8", "T7", "Cz", "O1"), 256


def change(channels, wave):
    """How much each measure moves when a wave is added to some channels."""
    plain = np.random.default_rng(0).standard_normal((1, len(CHANNELS), 8 * RATE_HZ))
    both = np.concatenate(
        [plain, plain + np.outer([channels.get(one, 0) for one in CHANNELS], wave)]
    )
    found = {
        "muscle": measures.muscle(measures.fast_power(both, RATE_HZ), CHANNELS),
        "eyes": measures.eyes(both, RATE_HZ, CHANNELS),
        "noise": measures.noise(measures.fast_power(both, RATE_HZ)),
    }
    return {name: values[1] - values[0] for name, values in found.items()}


def test_a_brain_rhythm_moves_no_measure():
    moved = change(dict.fromkeys(CHANNELS, 1), tone(10, 30, 8, RATE_HZ))
    assert max(np.abs(one).max() for one in moved.values()) < 0.05


def test_broadband_power_is_found_at_its_channel():
    moved = change({"T7": 3}, np.random.default_rng(1).standard_normal(8 * RATE_HZ))
    assert moved["muscle"][2 + CHANNELS.index("T7")] == pytest.approx(np.log(1 + 9), abs=0.2)
    assert moved["noise"][0].argmax() == 1 + CHANNELS.index("T7")


def test_mains_hum_is_noise_and_no_muscle():
    moved = change({"Cz": 1}, tone(50, 10, 8, RATE_HZ))
    assert moved["noise"][1, 1 + CHANNELS.index("Cz")] > 3
    assert np.abs(moved["muscle"]).max() < 0.1


def test_blinks_and_sideways_looks_are_told_apart():
    slow = tone(1, 50, 8, RATE_HZ)
    blink, look = (
        dict(zip(measures.EYE_MEASURES, change(channels, slow)["eyes"], strict=True))
        for channels in ({"Fp1": 1, "Fp2": 1}, {"F7": 1, "F8": -1})
    )
    assert blink["blink_power"] > 5 > 0.1 > abs(blink["sideways_power"])
    assert look["sideways_power"] > 5 > 0.1 > abs(look["blink_power"])


def test_without_electrodes_near_the_eyes_they_are_not_measured():
    assert np.isnan(measures.eyes(np.ones((1, 2, 256)), RATE_HZ, ("Cz", "ch2"))).all()
