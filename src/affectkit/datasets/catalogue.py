"""The benchmarks that can be read, and how to obtain each."""

from importlib import import_module
from types import ModuleType
from typing import NamedTuple

_BCMI = "Sign the licence at https://bcmi.sjtu.edu.cn/home/seed/"


class Dataset(NamedTuple):
    """A benchmark. Its module has `recognises(files)` and `contents(files, shipped)`."""

    name: str
    module: str
    people: int
    signals: str
    targets: str
    obtain: str

    @property
    def layout(self) -> ModuleType:
        return import_module(f"{__package__}.{self.module}")


DATASETS = (
    Dataset("SEED", "seed", 15, "EEG, eye features", "emotion", _BCMI),
    Dataset("SEED-IV", "seed_iv", 15, "EEG, eye features", "emotion", _BCMI),
    Dataset("SEED-V", "seed_v", 16, "EEG, eye features", "emotion", _BCMI),
    Dataset(
        "DEAP",
        "deap",
        32,
        "EEG, body, face",
        "valence, arousal, dominance, liking (1-9)",
        "Sign the licence at https://www.eecs.qmul.ac.uk/mmv/datasets/deap/",
    ),
    Dataset(
        "DREAMER",
        "dreamer",
        23,
        "EEG, ECG",
        "valence, arousal, dominance (1-5)",
        "Ask its authors, Katsigiannis and Ramzan, for access on Zenodo",
    ),
    Dataset(
        "FACED",
        "faced",
        123,
        "EEG",
        "emotion, polarity; valence, arousal (0-7)",
        "Register at Synapse and accept the terms of FACED (Chen and others, 2023)",
    ),
    Dataset(
        "AFFEC",
        "affec",
        72,
        "EEG, gaze, face, skin, personality",
        "f_emotion_v, f_emotion_a, p_emotion_v, p_emotion_a (1-9)",
        "Open: https://doi.org/10.5281/zenodo.14794876; unpack the archives into one folder",
    ),
    Dataset(
        "eSEE-d",
        "esee",
        48,
        "gaze",
        "emotion; anger, tenderness, disgust, sadness (0-10)",
        "From its authors (Skaramagkas and others, 2023); export it as docs/datasets.md shows",
    ),
)
