"""From DEAP's files to cached DE features, beside TorchEEG; and a whole DEAP to a report.

TorchEEG needs an environment of its own: name its interpreter in TORCHEEG_PYTHON. The files have
DEAP's layout and sizes, and simulated signals. Both sides start with an empty cache.
"""

import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from joblib import cpu_count

import affectkit as ak
from benchmarks.harness import AFFECTKIT, is_quick, run_command, show
from tests.datasets.layouts import write_deap

BANDS = {"theta": (4, 8), "alpha": (8, 14), "beta": (14, 31), "gamma": (31, 45)}
OUR_BANDS = ",".join(f"{name}={low}-{high}" for name, (low, high) in BANDS.items())
PEER = Path(__file__).with_name("deap_torcheeg.py")


def extract(data, cache):
    start = time.perf_counter()
    features = ak.extract_features(
        data, inputs="eeg", sets="de", window=1, bands=OUR_BANDS, cache=cache
    )
    return time.perf_counter() - start, features


def agreement(features, peer):
    """The largest gap between the sides' means of a band, in nats, for the first video.

    They cannot be equal: TorchEEG starts a one-way filter afresh in every window.
    """
    rows = features.rows
    video = rows[~rows["baseline"]].sort_values(["subject", "stimulus"])["trial_id"].iloc[0]
    ours = np.nanmean(features["de"].values[features.trial_ids == video], axis=(0, 2))
    if (~rows["baseline"]).sum() != peer["windows"]:
        raise SystemExit("The two sides cut different windows.")
    return np.abs(ours - np.log(2) * np.array(peer["first_video_bits"])).max()


def features_beside_torcheeg(folder, size):
    cores = cpu_count()
    data = write_deap(folder / "deap", people=range(1, cores + 1), **size)
    extract(write_deap(folder / "warm-up", people=(1,), videos=2, seconds=2), False)
    ours_s, features = extract(data, folder / "first")
    options = ["--inputs", "eeg", "--set", "de", "--window", 1, "--bands", OUR_BANDS]
    options += ["--cache", folder / "second", "--out", folder / "features.parquet"]
    command_s, our_mb = run_command([*AFFECTKIT, "features", data, *options])

    task = f"DEAP files to cached DE, {cores} people on {cores} cores"
    if not (python := os.environ.get("TORCHEEG_PYTHON")):
        show(f"{task}, in process", ours_s, remark="set TORCHEEG_PYTHON for the peer")
        return
    answer = folder / "peer.json"
    arguments = [data / "data_preprocessed_python", folder / "peer", json.dumps(BANDS), cores]
    peer_s, peer_mb = run_command([python, "-P", PEER, *arguments, answer])
    peer = json.loads(answer.read_text())
    remark = f"band means differ by {agreement(features, peer):.2f} nats at most"
    show(f"{task}, in process", ours_s, "TorchEEG", peer["seconds"], remark)
    remark = f"{our_mb:.0f} MB against {peer_mb:.0f} MB; ours writes the table too"
    show(f"{task}, whole command", command_s, "TorchEEG", peer_s, remark)


def whole_report(folder, people, size):
    data = write_deap(folder / "whole", people=range(1, people + 1), **size)
    options = ["--target", "valence:5", "--cache", folder / "third", "--out", folder / "report"]
    seconds, peak_mb = run_command([*AFFECTKIT, "evaluate", data, *options])
    remark = f"{peak_mb:.0f} MB"
    show(f"DEAP layout, {people} people, EEG and body, to an `auto` report", seconds, remark=remark)


def main():
    people, size = (3, {"videos": 6, "seconds": 12}) if is_quick() else (32, {})
    with tempfile.TemporaryDirectory() as folder:
        features_beside_torcheeg(Path(folder), size)
        whole_report(Path(folder), people, size)


if __name__ == "__main__":
    main()
