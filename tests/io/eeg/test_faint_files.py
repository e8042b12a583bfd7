"""Files whose stated unit makes the EEG smaller than an amplifier's noise."""

import edfio
import pytest
from pytest import approx

from affectkit.errors import InputError
from affectkit.io.eeg import EEGOptions, read_eeg
from tests.eeg_signals import noise, sine


def write(path, values):
    edfio.Edf([edfio.EdfSignal(values.ravel(), 200, label="Cz", physical_dimension="uV")]).write(
        path
    )
    return path


def test_millivolts_that_are_labelled_as_microvolts_are_refused_until_told(tmp_path):
    path = write(tmp_path / "a.edf", sine(10, 20, 200, 10) / 1000)
    with pytest.raises(InputError, match='unit = "mV"'):
        read_eeg(path)
    for unit, variance in ("mV", 200), ("uV", 200e-6):
        assert read_eeg(path, EEGOptions(unit=unit)).samples_uv.var() == approx(variance, rel=0.01)


def test_a_dead_inputs_noise_is_no_wrong_unit(tmp_path):
    values = noise(1, 2000) / 1000
    assert read_eeg(write(tmp_path / "a.edf", values)).samples_uv == approx(values, abs=1e-4)
