"""Wristband features against NeuroKit2: speed on one core, and accuracy on real recordings.

Both sides are timed on samples that are already in memory, and nothing is cached. NeuroKit2 does
the least that gives the same measures, with its default methods; ours also judges every beat.
"""

import warnings
import zipfile
from contextlib import suppress

import neurokit2 as nk
import numpy as np
import pandas as pd

from affectkit.features.body import MIN_STRETCH_S, BodyExtractor
from affectkit.features.extractor import Trial
from affectkit.io.body import read_body
from affectkit.signals.body.measures import SIGNALS, process
from affectkit.signals.body.stretches import Stretches
from benchmarks.harness import REAL_DATA, SLOW_PEER_S, best_time, is_quick, one_core, show

WINDOW_S, STRETCH_S = 5, 30
SHORTEST_IBI_S = 20  # A trial is compared with the device only if that trusts this much of it.


def rate_and_rmssd(beats_s):
    intervals_s = np.diff(beats_s)
    if len(intervals_s) < 2:
        return np.nan, np.nan
    return 60 / intervals_s.mean(), 1000 * np.sqrt(np.mean(np.diff(intervals_s) ** 2))


def neurokit_beats(kind, trace):
    samples, rate_hz = trace.samples.astype(float), trace.rate_hz
    if kind == "ecg":
        peaks = nk.ecg_findpeaks(nk.ecg_clean(samples, rate_hz), rate_hz)["ECG_R_Peaks"]
    else:
        peaks = nk.ppg_findpeaks(nk.ppg_clean(samples, rate_hz), rate_hz)["PPG_Peaks"]
    return trace.time_s(np.asarray(peaks))


def our_pulse(body, starts_s, stops_s):
    found = SIGNALS["pulse"].measure(
        process(body, ["pulse"])["pulse"], Stretches(starts_s, stops_s)
    )
    return np.c_[found["rate_per_min"], found["rmssd_ms"]]


def their_heart(body, starts_s, stops_s, kind="pulse"):
    beats_s = neurokit_beats(kind, body.traces[kind])
    spans = zip(*np.searchsorted(beats_s, [starts_s, stops_s]), strict=True)
    return np.array([rate_and_rmssd(beats_s[first:stop]) for first, stop in spans])


def agreement(found, true_rates):
    rates, rmssds_ms = found.T
    errors = np.abs(rates - true_rates)
    return {
        "stretches": len(rates),
        "rate given": np.isfinite(rates).mean(),
        "rate within 5": np.mean(errors[np.isfinite(errors)] <= 5),
        "median rate error": np.nanmedian(errors),
        "RMSSD given": np.isfinite(rmssds_ms).mean(),
        "RMSSD above 200 ms": np.mean(rmssds_ms[np.isfinite(rmssds_ms)] > 200),
    }


def against_ecg(folder, pulse=our_pulse, people=slice(None)):
    """The wrist against the chest, whose beats NeuroKit2 finds. Stretches do not overlap."""
    found, true = [], []
    for path in sorted(folder.glob("body/*"))[people]:
        body = read_body(path)
        starts_s = np.arange(0, body.duration_s - STRETCH_S, STRETCH_S)
        found.append(pulse(body, starts_s, starts_s + STRETCH_S))
        true.append(their_heart(body, starts_s, starts_s + STRETCH_S, "ecg"))
    found, true = np.vstack(found), np.vstack(true)
    error_ms = np.nanmedian(np.abs(found - true)[:, 1])
    return agreement(found, true[:, 0]) | {"median RMSSD error, ms": error_ms}


def recordings(folder, people=slice(None)):
    """Each person's archive, its signals, and the starts and stops of their trials."""
    for name, trials in list(pd.read_csv(folder / "trials.csv").groupby("body"))[people]:
        onsets_s = trials["onset"].to_numpy(float)
        yield (
            folder / name,
            read_body(folder / name),
            onsets_s,
            onsets_s + trials["duration"].values,
        )


def against_device(folder, pulse=our_pulse, people=slice(None)):
    """Each trial's rate against that of the beats which the E4 itself trusts."""
    found, true_rates = [], []
    for path, body, starts_s, stops_s in recordings(folder, people):
        with zipfile.ZipFile(path) as archive, archive.open("IBI.csv") as file:
            ends_s, intervals_s = np.loadtxt(file, delimiter=",", skiprows=1).T
        found.append(pulse(body, starts_s, stops_s))
        for first, stop in zip(*np.searchsorted(ends_s, [starts_s, stops_s]), strict=True):
            own_s = intervals_s[first:stop]
            true_rates.append(60 / own_s.mean() if own_s.sum() >= SHORTEST_IBI_S else np.nan)
    return agreement(np.vstack(found), np.array(true_rates))


def our_features(body, trials, window_s):
    extractor = BodyExtractor(sets=("skin", "pulse"), window_s=window_s)
    prepared = extractor.prepare(body)
    return [extractor.measure(prepared, trial) for trial in trials]


def their_features(body):
    skin, found = body.traces["skin"], []
    with suppress(ValueError, IndexError):  # How NeuroKit2 says that it found too few events.
        found += rate_and_rmssd(neurokit_beats("pulse", body.traces["pulse"]))
    with suppress(ValueError, IndexError):
        parts = nk.eda_phasic(skin.samples.astype(float), skin.rate_hz)
        found += [parts["EDA_Tonic"].mean(), parts["EDA_Phasic"].std()]
        found.append(len(nk.eda_findpeaks(parts["EDA_Phasic"], skin.rate_hz)["SCR_Peaks"]))
    return found


def their_windows(body, trial):
    stops_s = trial.starts_s + trial.length_s
    starts_s = np.maximum(stops_s - MIN_STRETCH_S, trial.onset_s)
    return [their_features(body.cut(*span)) for span in zip(starts_s, stops_s, strict=True)]


def speed(people):
    windowed, whole = [], []
    for _, body, starts_s, stops_s in recordings(REAL_DATA / "stress_predict", people):
        trials = [
            Trial(start_s, np.arange(start_s, stop_s - WINDOW_S + 1e-6, WINDOW_S), WINDOW_S)
            for start_s, stop_s in zip(starts_s, stops_s, strict=True)
        ]
        windowed.append((body, trials))
        whole.append((body, [Trial(0.0, np.zeros(1), body.duration_s)]))
    count = sum(len(trial.starts_s) for _, trials in windowed for trial in trials)
    ours_s, _ = best_time(lambda: [our_features(*one, WINDOW_S) for one in windowed])
    peer_s, _ = best_time(
        lambda: [their_windows(body, one) for body, trials in windowed for one in trials], repeats=1
    )
    show(f"Skin and pulse, {count:,} windows of 5 s", ours_s, "NeuroKit2, each window", peer_s)
    ours_s, _ = best_time(lambda: [our_features(*one, None) for one in whole])
    task = f"Skin and pulse, {len(whole)} whole recordings"
    peer_s, _ = best_time(lambda: [their_features(body) for body, _ in whole], 3, SLOW_PEER_S)
    show(task, ours_s, "NeuroKit2, no beat judged", peer_s)


def accuracy(people):
    for title, compare, name in (
        ("The wrist against the ECG, in stretches of 30 s", against_ecg, "cybersick"),
        ("The wrist against the E4's own beats, by trial", against_device, "stress_predict"),
    ):
        sides = {"Ours": our_pulse, "NeuroKit2": their_heart}
        found = {side: compare(REAL_DATA / name, pulse, people) for side, pulse in sides.items()}
        print(f"\n| {title} | Ours | NeuroKit2 |\n|---|---|---|")
        for figure, (ours, theirs) in pd.DataFrame(found).iterrows():
            print(f"| {figure} | {ours:.3g} | {theirs:.3g} |")


def main():
    people = slice(2 if is_quick() else None)
    warnings.simplefilter("ignore")
    with one_core():
        speed(people)
    accuracy(people)


if __name__ == "__main__":
    main()
