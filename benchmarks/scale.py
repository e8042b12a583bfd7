"""How time and memory grow with people, trials and files. Every run has a cold cache."""

import tempfile
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from affectkit.simulate.eeg import simulate_eeg, write_edf
from benchmarks.harness import AFFECTKIT, is_quick, run_command, show
from tests.studies import column_table

CAP = mne.channels.make_standard_montage("biosemi32").ch_names


def write_like_sam40(folder, people):
    """Twelve files of 25 s a person, 32 channels at 128 Hz, four classes."""
    random, rows = np.random.default_rng(0), []
    for person in range(people):
        samples = simulate_eeg(random, 0.2 * (np.arange(12) % 4), 25, CAP)
        for trial, own in enumerate(np.split(samples, 12, axis=1)):
            write_edf(folder / f"{person}_{trial}.edf", own, CAP)
            rows.append((f"p{person}", f"{person}_{trial}.edf", "abcd"[trial % 4]))
    return pd.DataFrame(rows, columns=["subject", "eeg", "task"])


def write_long_files(folder, count):
    """Five minutes of 32 channels at 256 Hz each, as float32."""
    random = np.random.default_rng(0)
    for number in range(count):
        np.save(folder / f"{number}.npy", 10 * random.standard_normal((32, 76800), np.float32))
    (folder / "study.toml").write_text(f"[eeg]\nrate_hz = 256\nunit = 'uV'\nchannels = {CAP}\n")
    numbers = np.arange(count)
    return pd.DataFrame(
        {"subject": numbers // 4, "eeg": [f"{n}.npy" for n in numbers], "task": numbers % 2}
    )


def grow(folder, table, noun, commands):
    """Run each command on a tenth of the table, and on all of it."""
    for command, *options in commands:
        times = []
        for rows in (len(table) // 10, len(table)):
            table[:rows].to_csv(folder / "trials.csv", index=False)
            out = folder / {"features": "features.parquet"}.get(command, command)
            seconds, peak_mb = run_command(
                [*AFFECTKIT, command, folder, *options, "--out", out, "--no-cache"]
            )
            times.append(seconds)
            growth = f", {times[1] / times[0]:.1f} times as long" if times[1:] else ""
            show(f"`{command}`, {rows:,} {noun}", seconds, remark=f"{peak_mb:.0f} MB{growth}")


def main():
    people, trials, files = (100, 2000, 40) if is_quick() else (280, 50_000, 200)
    evaluate = ["evaluate", "--target", "task", "--folds", 10]
    with tempfile.TemporaryDirectory() as name:
        grow(
            Path(name),
            write_like_sam40(Path(name), people),
            "trials like SAM-40",
            [["features"], evaluate],
        )
    with tempfile.TemporaryDirectory() as name:
        table = column_table(trials // 100, 100, columns=35).rename(columns={"label": "task"})
        grow(Path(name), table, "trials of 35 columns", [[*evaluate, "--inputs", "x*"]])
    with tempfile.TemporaryDirectory() as name:
        commands = [["features"], ["train", "--target", "task"]]
        grow(Path(name), write_long_files(Path(name), files), "files of 10 MB", commands)


if __name__ == "__main__":
    main()
