"""Small studies with known answers, shared by tests and benchmarks."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import affectkit as ak
from affectkit.io.eeg import from_array
from affectkit.simulate.eeg import write_edf

EXAMPLES = Path(__file__).parents[1] / "examples"
RATE_HZ = 128
CHANNELS = ("F3", "F4", "O1", "O2")


def column_table(people=8, trials=16, effect=1.0, seed=0, offsets=0.0, columns=4):
    """Columns x0, x1, ... of noise, of which x0 is `effect` higher for the class 'b'."""
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), trials)
    labels = np.concatenate([random.permutation(trials) % 2 for _ in range(people)])
    values = random.standard_normal((len(person), columns))
    values += offsets * random.standard_normal((people, columns))[person]
    values[:, 0] += effect * labels
    table = pd.DataFrame(values).add_prefix("x")
    return table.assign(subject=[f"p{one}" for one in person], label=np.array(["a", "b"])[labels])


def evaluate_columns(table, **options):
    return ak.evaluate(table, **{"target": "label", "inputs": "x*", "permutations": 0} | options)


def tone(frequency_hz, amplitude_uv, seconds, rate_hz=RATE_HZ):
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    return amplitude_uv * np.sin(2 * np.pi * frequency_hz * time_s)


def noisy_trial(random, alpha_uv=0.0, seconds=4, rate_hz=RATE_HZ):
    """Noise on four channels, with a 10 Hz tone on the first."""
    samples = 10 * random.standard_normal((len(CHANNELS), round(seconds * rate_hz)))
    samples[0] += tone(10, alpha_uv, seconds, rate_hz)
    return samples


def in_memory(samples, channels=CHANNELS, rate_hz=RATE_HZ):
    return from_array(samples, rate_hz=rate_hz, channels=channels, unit="uV")


def write_edf_study(folder, people=3, trials=6, seed=0):
    """A file per trial, where 'alert' has a strong alpha tone on F3. Returns the table."""
    random, rows = np.random.default_rng(seed), []
    folder.mkdir(exist_ok=True)
    for person in range(people):
        for trial in range(trials):
            name, state = f"p{person}_{trial}.edf", ("calm", "alert")[trial % 2]
            write_edf(folder / name, noisy_trial(random, 15 * (trial % 2)), CHANNELS)
            rows.append({"subject": f"p{person}", "trial": trial, "eeg": name, "state": state})
    table = pd.DataFrame(rows)
    table.to_csv(folder / "trials.csv", index=False)
    return table


def described(study, folder):
    """The study, or a copy with our study.toml where its files do not describe themselves."""
    if not (EXAMPLES / study.name).exists():
        return study
    copy = shutil.copytree(study, folder / study.name, copy_function=shutil.copyfile)
    for path in (copy, *copy.glob("*/")):
        path.chmod(0o755)
    shutil.copy(EXAMPLES / study.name / "study.toml", copy)
    return copy
