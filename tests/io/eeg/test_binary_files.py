import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import edfio
import mne
import numpy as np
import pybv
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.io import savemat

from affectkit.errors import InputError
from affectkit.io.eeg import EEGOptions, from_array, from_mne, read_eeg, read_epochs

RATE_HZ = 200
SINE_UV = 20 * np.sin(2 * np.pi * 10 * np.arange(4 * RATE_HZ) / RATE_HZ)
NOISE_UV = np.random.default_rng(0).normal(0, 10, (3, 4 * RATE_HZ))


def write_edf(path, signals, unit="uV"):
    kinds = (edfio.Bdf, edfio.BdfSignal) if path.suffix == ".bdf" else (edfio.Edf, edfio.EdfSignal)
    limits = (
        (-0.001, 0.001) if max(np.abs(each).max() for each in signals.values()) < 1e-3 else None
    )
    kinds[0](
        [
            kinds[1](
                values, len(values) / 4, label=label, physical_dimension=unit, physical_range=limits
            )
            for label, values in signals.items()
        ]
    ).write(path)
    return path


def write_brainvision(folder, samples_uv=NOISE_UV):
    pybv.write_brainvision(
        data=samples_uv * 1e-6,
        sfreq=RATE_HZ,
        ch_names=[f"E{row}" for row in range(len(samples_uv))],
        fname_base="a",
        folder_out=folder,
        events=np.array([[700, 3]]),
    )
    return folder / "a.vhdr"


def mne_raw():
    info = mne.create_info(["F3", "F4", "up"], RATE_HZ, ["eeg", "eeg", "eog"])
    return mne.io.RawArray(NOISE_UV * 1e-6, info, first_samp=500, verbose="error")


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
@pytest.mark.parametrize(
    ("unit", "size_uv"), [("uV", 1), ("mV", 1e3), ("V", 1e6), ("", 1), ("", 1e3), ("", 1e6)]
)
def test_every_unit_gives_the_same_power(tmp_path, suffix, unit, size_uv):
    eeg = read_eeg(write_edf(tmp_path / f"a{suffix}", {"Oz": SINE_UV / size_uv}, unit))
    assert eeg.samples_uv.var() == approx(200, rel=0.01)
    assert any("assumed" in note for note in eeg.notes) == (unit == "")


@pytest.mark.parametrize(
    ("unit", "values", "true_unit"), [("uV", 1e-6, "V"), ("V", 1, "uV"), ("mV", 1e3, "nV")]
)
def test_an_impossible_amplitude_is_refused_until_the_unit_is_given(
    tmp_path, unit, values, true_unit
):
    path = write_edf(tmp_path / "a.edf", {"Oz": SINE_UV * values}, unit)
    with pytest.raises(InputError, match=f'a.edf.*impossible.*unit = "{true_unit}"'):
        read_eeg(path)
    assert read_eeg(path, EEGOptions(unit=true_unit)).samples_uv.var() == approx(200, rel=0.01)


def test_an_unknown_unit_is_refused(tmp_path):
    with pytest.raises(InputError, match="Oz is in 'counts'"):
        read_eeg(write_edf(tmp_path / "a.edf", {"Oz": SINE_UV}, "counts"))
    with pytest.raises(ValueError, match="not a unit of voltage"):
        EEGOptions(unit="furlongs")


def test_emotiv_edf_keeps_only_its_electrodes(tmp_path):
    labels = ["TIME_STAMP_s", "COUNTER", "INTERPOLATED", "AF3", "T7", "RAW_CQ", "GYROX", "SYNC"]
    labels += ["BATTERY", "CQ_AF3", "EQ_OVERALL", "MarkerType"]
    labels += ["OrTimestampS", "OrTimestampMs", "RawCq", "HighBitFlex", "Light sensor"]
    codes = np.where(np.arange(len(SINE_UV)) == 100, 7.0, 0.0)
    signals = dict.fromkeys(labels, SINE_UV + 4200) | {
        "DIG TRIG": 0 * codes,
        "MARKER": codes,
        "slow": SINE_UV[::10],
    }
    path = write_edf(tmp_path / "a.edf", signals)
    path.write_bytes(path.read_bytes().replace(b"AF3   ", b"AF3\0\0\0"))
    eeg = read_eeg(path)
    assert (eeg.channels, eeg.markers) == (("AF3", "T7"), ((0.5, "7", 0.005),))


def test_options_rename_exclude_and_choose(tmp_path):
    labels = ["EEG FP1-REF", "T3", "left", "EXT1", "up"]
    path = write_edf(tmp_path / "a.edf", dict.fromkeys(labels, SINE_UV))
    eeg = read_eeg(path, EEGOptions(rename={"left": "O1"}, exclude=["ext*"], eog=["up"]))
    assert (eeg.channels, len(eeg.eog_uv)) == (("Fp1", "T7", "O1"), 1)
    assert "T3 to T7" in eeg.notes[0]
    assert read_eeg(path, EEGOptions(channels=["T7"])).channels == ("T7",)
    with pytest.raises(InputError, match="lacks channel Cz"):
        read_eeg(path, EEGOptions(channels=["T7", "Cz"]))


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
@pytest.mark.parametrize(("kept", "cause"), [(0, "empty"), (100, "cut off"), (-10, "cut off")])
def test_a_short_edf_is_refused(tmp_path, suffix, kept, cause):
    path = write_edf(tmp_path / f"a{suffix}", {"Oz": SINE_UV})
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=f"a{suffix}.*{cause}"):
        read_eeg(path)


@pytest.mark.parametrize("name", ["a.edf", "a.set", "a.fif", "a.xdf", "a.npy", "a.mat", "a.doc"])
def test_missing_and_foreign_files_are_named(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}.*no such file"):
        read_eeg(tmp_path / name)
    (tmp_path / name).write_text("Dear diary\n" * 50)
    with pytest.raises(InputError, match=name):
        read_eeg(tmp_path / name)


def test_brainvision_is_read_silently_from_threads(tmp_path, capfd):
    path = write_brainvision(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        recordings = list(pool.map(read_eeg, [path, path.with_suffix(".eeg")] * 3))
    for eeg in recordings:
        assert_allclose(eeg.samples_uv, NOISE_UV, atol=1e-3)
        assert eeg.markers[0][:2] == (3.5, "Stimulus/S  3")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kept", [1201, 1200, None])
def test_brainvision_without_all_its_samples_is_refused(tmp_path, kept):
    samples = write_brainvision(tmp_path).with_suffix(".eeg")
    samples.write_bytes(samples.read_bytes()[:kept]) if kept else samples.unlink()
    with pytest.raises(InputError, match=r"a\.eeg(, which is not| is cut off)"):
        read_eeg(tmp_path / "a.vhdr")


def test_a_long_file_costs_little_more_than_one_copy(tmp_path, monkeypatch):
    monkeypatch.setattr("affectkit.io.eeg.mne_formats._CHUNK_VALUES", 2**15)
    path = write_brainvision(tmp_path, np.tile(NOISE_UV, (8, 100)))
    read_eeg(path)
    tracemalloc.start()
    eeg = read_eeg(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1.3 * eeg.samples_uv.nbytes


def test_mne_objects_and_fif_time_markers_from_the_first_sample(tmp_path):
    raw = mne_raw().set_annotations(mne.Annotations([1.0], [0.5], ["go"]))
    raw.info["bads"] = ["F4"]
    raw.save(tmp_path / "a_raw.fif", verbose="error")
    for eeg in from_mne(raw), read_eeg(tmp_path / "a_raw.fif"):
        assert_allclose(eeg.samples_uv, NOISE_UV[:2], atol=1e-4)
        assert_allclose(eeg.eog_uv, NOISE_UV[2:], atol=1e-4)
        assert (eeg.markers, eeg.bad_channels) == (((1.0, "go", 0.5),), ("F4",))


def test_epochs_keep_their_events(tmp_path):
    events = np.array([[600, 0, 1], [1000, 0, 2]])
    epochs = mne.Epochs(mne_raw(), events, {"joy": 1, "fear": 2}, -0.1, 1, None, verbose="error")
    epochs.save(tmp_path / "a-epo.fif", verbose="error")
    parts = read_epochs(tmp_path / "a-epo.fif")
    assert parts["2"].markers == ((approx(0.1), "fear", 0),)
    assert_allclose(parts["2"].samples_uv, NOISE_UV[:2, 480:701], atol=1e-4)
    with pytest.raises(InputError, match="holds epochs"):
        read_eeg(tmp_path / "a-epo.fif")


def test_arrays_in_either_orientation(tmp_path):
    names = ["F3", "F4", "Cz"]
    np.save(tmp_path / "a.npy", NOISE_UV.T)
    np.savez(tmp_path / "a.npz", x=NOISE_UV, fs=RATE_HZ, ch_names=names)
    savemat(tmp_path / "a.mat", {"EEG": {"data": NOISE_UV, "srate": RATE_HZ, "labels": names}})
    for eeg in (
        read_eeg(tmp_path / "a.npy", EEGOptions(rate_hz=RATE_HZ, channels=names)),
        read_eeg(tmp_path / "a.npz"),
        read_eeg(tmp_path / "a.mat"),
        from_array(NOISE_UV / 1e3, rate_hz=RATE_HZ, channels=names, unit="mV"),
    ):
        assert (eeg.channels, eeg.rate_hz) == (tuple(names), RATE_HZ)
        assert_allclose(eeg.samples_uv, NOISE_UV, atol=1e-4)
    with pytest.raises(InputError, match="rate_hz = 256"):
        read_eeg(tmp_path / "a.npy")


def test_pickled_arrays_are_not_opened(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"a": 1}]))
    with pytest.raises(InputError, match="pickled"):
        read_eeg(tmp_path / "a.npy")
