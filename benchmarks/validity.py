"""Checks of the statistics that need many simulated studies. Nothing here is timed."""

import tempfile
from pathlib import Path

import numpy as np

import affectkit as ak
from affectkit.simulate.study import simulate_study
from benchmarks.harness import is_quick
from tests.null_studies import KINDS, false_alarm_rate


def fusion(seed):
    """Scores of EEG, gaze and both, and of both beside a face that carries nothing."""
    with tempfile.TemporaryDirectory() as folder:
        effects = {"eeg": 0.35, "gaze": 0.15, "face": 0.0}
        study = simulate_study(Path(folder), effects=effects, trial_s=4, seed=seed)
        results = ak.evaluate(study, "valence:5", permutations=0, cache=False)
    inputs = results.findings[0].inputs
    return [
        inputs[name].headline for name in ("eeg alone", "gaze alone", "all but face", "all inputs")
    ]


def main():
    studies, seeds = (20, 1) if is_quick() else (1000, 20)
    for kind in KINDS:
        rate = false_alarm_rate(kind, studies, shuffles=1000)
        print(f"| p < 0.05 in {studies:,} studies: {kind} | {rate:.1%} |", flush=True)
    names = ("EEG alone", "gaze alone", "EEG and gaze", "EEG, gaze and a face of pure noise")
    for name, score in zip(names, np.mean([fusion(seed) for seed in range(seeds)], 0), strict=True):
        print(f"| {name}, mean of {seeds} studies | {score:.1%} |")


if __name__ == "__main__":
    main()
