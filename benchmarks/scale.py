"""How time and memory grow with people, trials, files, columns and channels, with no cache."""

import tempfile
from pathlib import Path

import mne
import numpy as np
import pandas as pd

import affectkit as ak
from affectkit.simulate.eeg import PLANTED_CHANNEL, simulate_eeg, write_edf
from benchmarks.harness import AFFECTKIT, best_time, is_quick, run_command, show_cost
from tests.studies import column_table

CAP = mne.channels.make_standard_montage("biosemi32").ch_names
DENSE_CAP = mne.channels.make_standard_montage("colin27_1005").ch_names
EVALUATE = ["evaluate", "--target", "task"]


def write_eeg_study(folder, people, trials=12, trial_s=25, cap=CAP):
    """A file for each trial, at 128 Hz, in four classes. The defaults are those of SAM-40."""
    random, rows = np.random.default_rng(0), []
    for person in range(people):
        samples = simulate_eeg(random, 0.2 * (np.arange(trials) % 4), trial_s, cap)
        for trial, own in enumerate(np.split(samples, trials, axis=1)):
            write_edf(folder / f"{person}_{trial}.edf", own, cap)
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


def run_on(folder, table, command, *options):
    """Seconds and peak MB of a command on these trials."""
    table.to_csv(folder / "trials.csv", index=False)
    out = folder / {"features": "features.parquet"}.get(command, command)
    return run_command([*AFFECTKIT, command, folder, *options, "--out", out, "--no-cache"])


def grow(folder, table, noun, commands):
    """Run each command on a tenth of the table, and on all of it."""
    for command in commands:
        tenth_s, tenth_mb = run_on(folder, table[: len(table) // 10], *command)
        all_s, all_mb = run_on(folder, table, *command)
        task = f"`{command[0]}{' --folds 10' * ('--folds' in command)}`, {noun}"
        show_cost(task, all_s, "a tenth", tenth_s, f"{all_mb:.0f} MB against {tenth_mb:.0f} MB")


def many_columns():
    """In process, since starting up would hide what the columns cost."""

    def seconds(columns):
        table = column_table(12, 12, columns=columns)
        return best_time(lambda: ak.evaluate(table, "label", inputs="x*", cache=False), 2)[0]

    few_s = seconds(6)
    show_cost("`evaluate` in Python, 144 rows of 600 columns", seconds(600), "6 columns", few_s)


def many_channels(people):
    others = [name for name in DENSE_CAP if name != PLANTED_CHANNEL]
    runs = []
    for cap in (CAP, [PLANTED_CHANNEL, *others[:255]]):
        with tempfile.TemporaryDirectory() as name:
            table = write_eeg_study(Path(name), people, trials=20, trial_s=4, cap=cap)
            runs.append(run_on(Path(name), table, *EVALUATE))
    (sparse_s, sparse_mb), (dense_s, dense_mb) = runs
    task = f"`evaluate`, 256 channels, {people} people, 20 trials of 4 s"
    remark = f"{dense_mb:.0f} MB, {dense_mb / sparse_mb:.1f} times the memory"
    show_cost(task, dense_s, "32 channels", sparse_s, remark)


def main():
    quick = is_quick()
    people, trials, files = (30, 2000, 40) if quick else (280, 50_000, 200)
    with tempfile.TemporaryDirectory() as name:
        table = write_eeg_study(Path(name), people, trial_s=4 if quick else 25)
        grow(Path(name), table, f"{people} people like SAM-40", [["features"], EVALUATE])
    with tempfile.TemporaryDirectory() as name:
        people = 100 if quick else 500
        table = column_table(people, trials // people, columns=35).rename(columns={"label": "task"})
        command = [*EVALUATE, "--folds", 10, "--inputs", "x*"]
        grow(Path(name), table, f"{trials:,} trials of 35 columns", [command])
    with tempfile.TemporaryDirectory() as name:
        commands = [["features"], ["train", "--target", "task"]]
        grow(Path(name), write_long_files(Path(name), files), f"{files} files of 10 MB", commands)
    many_columns()
    many_channels(3 if quick else 30)


if __name__ == "__main__":
    main()
