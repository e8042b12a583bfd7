"""One recording under two people never passes the leak check, however it was exported."""

import mne
import numpy as np
import pandas as pd
import pytest

import affectkit as ak
from affectkit.evaluation.leakage import shared_samples
from affectkit.simulate.eeg import write_edf
from affectkit.simulate.study import simulate_study
from tests.studies import write_edf_study


def export_again(source, folder, form):
    raw = mne.io.read_raw_edf(source, preload=True, verbose=False)
    if form == "fast_raw.fif":
        raw.resample(500, verbose=False)
    if form != "whole_raw.fif":
        raw.crop(0.3, raw.times[-1] * 0.7)
    samples_uv, path = raw.get_data(units="uV"), folder / form
    if form.endswith(".fif"):
        raw.save(path, verbose=False)
    elif form.endswith(".edf"):
        whole_s = samples_uv.shape[1] // 128 * 128
        write_edf(path, (samples_uv[::-1, :whole_s] / 2).round(1), raw.ch_names[::-1])
    else:
        table = pd.DataFrame(samples_uv.T, columns=raw.ch_names).round(2)
        table.assign(time=raw.times).to_csv(path, index=False)
    return path


FORMS = ["whole_raw.fif", "cut_raw.fif", "cut.csv", "cut.edf", "fast_raw.fif"]


@pytest.mark.parametrize("form", FORMS)
def test_a_recording_that_was_exported_again_is_refused(tmp_path, form):
    table = write_edf_study(tmp_path)
    table.loc[7, "eeg"] = export_again(tmp_path / "p0_1.edf", tmp_path, form).name
    table.to_csv(tmp_path / "trials.csv", index=False)
    with pytest.raises(ak.InputError, match=rf"p0_1\.edf.*{form}.*hold the same samples"):
        ak.evaluate(tmp_path, "state", permutations=0)


def test_copies_of_real_eeg_are_found_and_nothing_else(shared_data, tmp_path):
    files = sorted((shared_data / "sam40").glob("sub-0[12]/*.edf"))
    copies = [export_again(file, tmp_path, form) for file, form in zip(files, FORMS, strict=False)]
    table = pd.DataFrame({"subject": "p", "eeg": [*files, *copies]})
    assert sorted(shared_samples(ak.extract_features(table)).tolist()) == [
        [at, len(files) + at] for at in range(len(FORMS))
    ]


@pytest.mark.parametrize("modality", ["gaze", "face"])
def test_a_cropped_table_of_another_signal_is_found(tmp_path, modality):
    simulate_study(tmp_path, people=3, clips=2, trial_s=5, effects={modality: 1})
    files = sorted((tmp_path / modality).iterdir())
    pd.read_csv(files[1])[37:-50].round(3).to_csv(tmp_path / "copy.csv", index=False)
    table = pd.DataFrame({"subject": list("abcd"), modality: [*files, tmp_path / "copy.csv"]})
    np.testing.assert_array_equal(shared_samples(ak.extract_features(table)), [[1, 3]])
