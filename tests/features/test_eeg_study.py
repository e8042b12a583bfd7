"""What holds for a study's EEG files together: one rate, one filter, one rule, one note a cause."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import affectkit as ak
from affectkit.errors import InputError
from affectkit.features.eeg.extractor import EEGExtractor
from affectkit.features.extraction import extract
from affectkit.features.extractor import Selection
from affectkit.features.recipe import Recipe, choose_inputs
from affectkit.io.eeg import read_eeg
from affectkit.study.folder import read_study
from affectkit.study.notes import group_notes
from affectkit.workers import Workers
from tests.eeg_signals import CAP, apply, brain, measure, noise, recording, sine
from tests.io.eeg.files import write_records
from tests.io.xdf_files import write_xdf

INSIGHT = ("AF3", "T7", "Pz", "T8", "AF4")


def resolved(*recordings, window_s=None):
    extractor = EEGExtractor(sets=("de",), window_s=window_s)
    return extractor.resolved({str(n): extractor.inspect(one) for n, one in enumerate(recordings)})


def features_of(folder, rows):
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    study = read_study(folder)
    inputs = choose_inputs(study)
    return extract(
        study, Recipe.plan(study, inputs, inputs.usual(), Selection()), Workers(1)
    ).features


@pytest.mark.parametrize("window_s", [None, 1])
@pytest.mark.parametrize(
    ("offset_uv", "others", "is_filtered"), [(150, 40, False), (150, 3, True), (4000, 40, True)]
)
def test_a_studys_files_are_filtered_alike(window_s, offset_uv, others, is_filtered):
    plain, odd = recording(brain(2)), recording(brain(2) + offset_uv + sine(50, 20, 250, 2))
    extractor = resolved(odd, *[plain] * others, window_s=window_s)
    for eeg in plain, odd:
        notes = apply(extractor, eeg)[1]
        assert ("high-pass" in notes, "hum at 50" in notes) == (is_filtered, True)


def test_an_unusable_file_sets_nothing():
    samples = brain(10) + 4000
    samples[:, 100:] = np.nan
    unusable = recording(samples, 200, (*CAP[:-1], "Iz"))
    extractor = resolved(unusable, recording(brain(2), 256))
    assert (extractor.rate_hz, extractor.cleaning.high_pass_hz) == (256, False)
    assert set(extractor.channels) == set(CAP)


def test_one_stray_clock_does_not_set_the_rate():
    assert resolved(*(recording(brain(2), hz) for hz in (254, 256, 256, 512))).rate_hz == 256


@pytest.mark.parametrize("window_s", [None, 1])
def test_a_loose_electrode_costs_only_itself(window_s):
    samples = noise(5, 5000)
    intact = measure(recording(samples, 250, INSIGHT), "power", window_s, channels=INSIGHT)[0]
    samples[1] += sine(2, 400, 250, 20)
    values = measure(recording(samples, 250, INSIGHT), "power", window_s, channels=INSIGHT)[0]
    intact[..., 1] = np.nan
    assert_allclose(values, intact, rtol=1e-4)


@pytest.mark.parametrize("window_s", [None, 1])
@pytest.mark.parametrize("artefact", [sine(2, 400, 250, 20), 30 * noise(5000, seed=2)])
def test_a_worse_file_is_never_kept_before_a_better_one(window_s, artefact):
    kept = np.zeros((5, 4))
    for channels, step in np.ndindex(kept.shape):
        samples, spoilt = noise(5, 5000), (250, 1750, 4250, 5000)[step]
        samples[: channels + 1, :spoilt] += artefact[:spoilt]
        values, _ = measure(recording(samples, 250, INSIGHT), "de", window_s)
        kept[channels, step] = np.isfinite(values).any(axis=(1, 2)).mean()
    assert (kept[0, -1], kept[1, -1]) == (1, 0)
    assert (np.diff(kept, axis=0) <= 0).all()
    assert (np.diff(kept, axis=1) <= 0).all()


def test_real_files_with_a_loose_electrode_keep_the_others(shared_data):
    for name in "p04_music", "p11_horror":
        eeg = read_eeg(shared_data / "horror_music" / "eeg" / f"{name}.edf")
        values, _ = measure(eeg, "de", channels=INSIGHT)
        assert np.isnan(values[0, 0]).tolist() == [False, True, False, False, False]


def test_files_that_lose_different_times_share_one_note(tmp_path):
    for lost_s in 1, 2, 3:
        signals, marks = [("Cz", noise(2000, seed=lost_s))], [(2, lost_s, f"BAD_{lost_s}")]
        write_records(tmp_path / f"{lost_s}.edf", signals, 200, None, marks)
    features = features_of(tmp_path, {"subject": [1, 2, 3], "eeg": ["1.edf", "2.edf", "3.edf"]})
    notes = group_notes(features.notes)
    assert len(notes) == 2
    places = notes["EEG was left out for missing, flat or clipped samples."]
    assert places == [f"{n}.edf ({n} of 10 s)" for n in (1, 2, 3)]


def test_memory_follows_one_recording_and_not_the_study(tmp_path):
    samples, peaks = noise(8, 50_000), []
    for n in range(12):
        np.savez(tmp_path / f"{n}.npz", data=samples + n, fs=250)
    for count in 2, 2, 12:  # The first run also imports and compiles.
        tracemalloc.start()
        features_of(tmp_path, [{"subject": n, "eeg": f"{n}.npz"} for n in range(count)])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + samples.nbytes


def write_sitting(path, gaze_samples, eeg_samples=2000, seed=0):
    gaze = np.tile([900, 500, 3.0], (gaze_samples, 1)) + noise(gaze_samples, 3, seed=seed) / 100
    eeg = noise(eeg_samples, 2, seed=seed)
    write_xdf(
        path,
        ("amp", "EEG", 200, ["F3", "F4"], 50 + np.arange(eeg_samples) / 200, eeg),
        ("task", "Markers", 0, ["marker"], [], []),
        ("tracker", "Gaze", 60, ["x", "y", "pupil"], 50 + np.arange(gaze_samples) / 60, gaze),
    )
    return {"subject": path.stem, "eeg": path.name, "gaze": path.name}


def test_a_dead_stream_blocks_no_other(tmp_path):
    sizes = [(1, 2000), (600, 2000), (600, 3)]
    rows = [write_sitting(tmp_path / f"p{n}.xdf", *size) for n, size in enumerate(sizes)]
    features = features_of(tmp_path, rows)
    assert features.blocks["de"].present.tolist() == [True, True, False]
    assert features.blocks["gaze"].present.tolist() == [False, True, True]
    notes = group_notes(features.notes)
    assert "p0.xdf (task, tracker)" in notes["Streams that hold next to no samples were left out."]
    assert notes["The gaze stream holds next to no samples, so the trial goes without it."] == [
        "p0 trial 1"
    ]


def test_a_study_whose_every_gaze_stream_is_dead_is_evaluated_on_its_eeg(tmp_path):
    rows = [
        write_sitting(tmp_path / f"f{n}.xdf", 1, seed=n) | {"subject": n // 4, "mood": "ab"[n % 2]}
        for n in range(12)
    ]
    assert set(features_of(tmp_path, rows).blocks) == {"de"}
    assert len(ak.evaluate(ak.read_study(tmp_path), target="mood").predictions) == 12
    with pytest.raises(InputError, match="Every gaze stream holds next to no samples"):
        ak.evaluate(ak.read_study(tmp_path), target="mood", inputs="gaze")
