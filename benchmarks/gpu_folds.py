"""All 15 SEED-sized folds of AttGraph, for 40 epochs, on a GPU. Needs no peer.

python -m benchmarks.gpu_folds
"""

import time

import numpy as np
import pandas as pd
import torch

from affectkit.features.blocks import Block, Features
from affectkit.models.base import Task, Training
from affectkit.models.networks.attgraph import AttGraphModel
from benchmarks.harness import is_quick, show

CLASSES = ("negative", "neutral", "positive")
PEOPLE, WINDOWS, TRIALS, BANDS, CHANNELS = 15, 3394, 15, 5, 62
# One network that passes over every window, as in the paper.
PLAIN = {"members": 1, "batch_size": 64, "windows_per_epoch": 0}


def seed_sized(people=PEOPLE, windows=WINDOWS):
    """Noise in SEED's shape, in which each class raises the top bands at three electrodes."""
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(people), windows)
    trial_ids = person * TRIALS + np.tile(np.arange(windows) * TRIALS // windows, people)
    labels = trial_ids % len(CLASSES)
    values = random.standard_normal((len(labels), BANDS, CHANNELS), dtype=np.float32)
    values += 0.3 * random.standard_normal((people, BANDS, CHANNELS), dtype=np.float32)[person]
    values[:, -2:, :9] += (np.arange(9) // 3 == labels[:, None])[:, None]
    axes = {"band": tuple(map(str, range(BANDS))), "channel": tuple(map(str, range(CHANNELS)))}
    rows = pd.DataFrame({"subject": person.astype(str), "trial_id": trial_ids})
    return Training(Features(rows, {"de": Block(values, axes, "eeg")}), labels.astype(float))


def split(study, person):
    """The training fold without this person, and the person."""
    held = (study.features.rows["subject"] == str(person)).to_numpy()
    return [Training(study.features.take(rows), study.labels[rows]) for rows in (~held, held)]


def accuracy(model, scored):
    return (model.predict(scored.features).argmax(axis=1) == scored.labels).mean()


def main():
    people, windows, epochs = (4, 60, 2) if is_quick() else (PEOPLE, WINDOWS, 40)
    if not is_quick() and not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no GPU. --quick runs a tiny version on the CPU.")
    machine = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
    study = seed_sized(people, windows)
    for validation, remark in ((0, "all others train"), (0.2, "a fifth of the others validate")):
        start = time.perf_counter()
        settings = AttGraphModel.SETTINGS(epochs=epochs, patience=0, validation=validation, **PLAIN)
        folds, scored = zip(*(split(study, person) for person in range(people)), strict=True)
        models = AttGraphModel(settings, Task(CLASSES)).fit_together(folds)
        score = np.mean([accuracy(*pair) for pair in zip(models, scored, strict=True)])
        task = f"AttGraph, {people} folds of {epochs} epochs, {machine}"
        show(task, time.perf_counter() - start, remark=f"{remark}; accuracy {score:.2f}")


if __name__ == "__main__":
    main()
