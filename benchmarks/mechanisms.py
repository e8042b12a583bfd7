"""Each method beside its ablation and `logistic`, on an effect that only its mechanism can use.

`python -m benchmarks.mechanisms [--seed N] [METHOD ...]`. The features are simulated. Every model
learns from the same blocks of some people, and is scored on as many others. Chance is 50.
"""

import argparse

import numpy as np
import pandas as pd

from affectkit.features.blocks import Block, Features
from affectkit.models.base import Task, Training
from affectkit.models.registry import build_model

PEOPLE, TRIALS = 30, 40
CHANNELS = ("Fp1", "Fp2", "F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2", "T7", "T8")
BANDS = ("delta", "theta", "alpha", "beta", "gamma")
BY_BAND = {"band": BANDS, "channel": CHANNELS}
PAIRS = tuple(f"{one}-{other}" for at, one in enumerate(CHANNELS) for other in CHANNELS[at:])
ALPHA, BETA, GAMMA = 2, 3, 4


def numbered(count):
    return tuple(map(str, range(count)))


def noise(random, rows, source, **axes):
    values = random.standard_normal((rows, *map(len, axes.values())), np.float32)
    return Block(values, axes, source)


def views(random, rows):
    """The EEG's default sets for long trials, without an effect."""
    matrices = ("covariance", "correlation")
    return {
        "log_covariance": noise(random, rows, "eeg", matrix=matrices, band=BANDS, pair=PAIRS),
        "log_power": noise(random, rows, "eeg", **BY_BAND),
        "relative_power": noise(random, rows, "eeg", to=("bands", "both"), **BY_BAND),
    }


def relation_of_electrodes(random, signs):
    """Fp1 and four other electrodes, new ones in each trial, are each strong in one slow band.

    The class is whether gamma is high at the one that shares its band with Fp1.
    """
    blocks, rows = views(random, len(signs)), np.arange(len(signs))
    power, band = blocks["log_power"].values, random.integers(GAMMA, size=len(signs))
    others = 1 + random.random((len(signs), len(CHANNELS) - 1)).argsort(axis=1)
    power *= 0.3
    power[rows, band, 0] += 4
    for place, gamma in enumerate((2, 2, -2, -2)):
        power[rows, (band + place) % GAMMA, others[:, place]] += 4
        power[rows, GAMMA, others[:, place]] += gamma * signs
    shapes = power - power.mean(axis=1, keepdims=True)
    blocks["relative_power"].values[:, 0] = shapes
    blocks["relative_power"].values[:, 1] = shapes - shapes.mean(axis=2, keepdims=True)
    return blocks


def order_in_time(random, signs):
    """Posterior alpha and frontal beta burst once, at any time. The class is which comes first."""
    steps = noise(random, len(signs), "eeg", step=numbered(12), **BY_BAND)
    rows, start = np.arange(len(signs)), random.integers(12, size=len(signs))
    # Time wraps round, so that no band is more often early in one class.
    for offset in range(3):
        steps.values[rows, (start + offset) % 12, ALPHA, 6:] += 4
        steps.values[rows, (start + offset + 3 * signs) % 12, BETA, :6] += 4
    return {"de_steps": steps, **views(random, len(signs))}


def agreement_of_pupil_and_gaze(random, signs):
    """The pupil widens or narrows. Gaze drifts with it in one class, and freely in the other."""
    rows = len(signs)
    pupil = noise(random, rows, "gaze", step=numbered(64), feature=numbered(4))
    gaze = noise(random, rows, "gaze", step=numbered(64), feature=numbered(8))
    change, other = random.normal(size=(2, rows, 1, 3))
    ramp = np.linspace(0, 2, 64)[:, None]
    pupil.values[..., :3] += ramp * change
    gaze.values[..., :3] += ramp * np.where(signs[:, None, None] > 0, change, other)
    names = tuple(f"{kind}_{count}" for kind in ("pupil", "fixation") for count in range(10))
    statistics = noise(random, rows, "gaze", feature=names)
    return {"pupil_steps": pupil, "gaze_steps": gaze, "gaze": statistics}


def eeg_with_face(random, signs):
    """A smile means one class under strong alpha, and the other under weak alpha."""
    blocks, alpha = views(random, len(signs)), random.choice([-1, 1], len(signs))
    blocks["log_power"].values[:, ALPHA] += alpha[:, None]
    blocks["relative_power"].values[:, 0, ALPHA] += alpha[:, None]
    units = noise(
        random, len(signs), "action_units", column=("AU01_r", "AU04_r", "AU06_r", "AU12_r")
    )
    units.values[:, 2:] += 1.5 * (alpha * signs)[:, None]
    return blocks | {"action_units": units}


def trait_turns_the_effect(random, signs):
    """The pupil widens with the class in extraverts, and narrows with it in introverts."""
    traits = noise(random, PEOPLE, "person_columns", column=tuple("EOCAN"))
    traits = Block(traits.values.repeat(len(signs) // PEOPLE, axis=0), traits.axes, traits.input)
    steps = noise(random, len(signs), "gaze", step=numbered(15), feature=numbered(12))
    steps.values[..., 0] += (signs * np.sign(traits.values[:, 0]))[:, None] / 2
    return {"gazetrait_steps": steps, "person_columns": traits}


# Each effect, its method, and the ablation: other settings, or a block to leave out.
CASES = {
    "attgraph": (relation_of_electrodes, "attgraph", "attgraph:graph=fixed", ""),
    "ictd": (agreement_of_pupil_and_gaze, "ictd", "ictd:cosine=false", ""),
    "emfnn": (order_in_time, "emfnn:size=small", "emfnn:size=small,steps=1", ""),
    "emotrans": (eeg_with_face, "emotrans", "emotrans:cross_attention=false", ""),
    "gazetrait": (trait_turns_the_effect, "gazetrait", "gazetrait", "person_columns"),
}


def simulate(effect, random, trials):
    ids = np.arange(PEOPLE * trials)
    rows, labels = pd.DataFrame({"subject": ids // trials, "trial_id": ids}), ids % 2
    return Training(Features(rows, effect(random, 2 * labels - 1)), labels.astype(float))


def score(choice, known, new, seed, without=""):
    model = build_model(choice, Task(("a", "b"), seed=seed))
    features = known.features.only(name for name in known.features.blocks if name != without)
    model.fit(Training(features, known.labels))
    return 100 * np.mean(model.predict(new.features).argmax(axis=1) == new.labels)


def scores(name, seed=0, trials=TRIALS):
    """Those of the method, its ablation and `logistic`."""
    (effect, method, ablation, without), random = CASES[name], np.random.default_rng(seed)
    studies = [simulate(effect, random, trials) for _ in range(2)]
    choices = (method, ""), (ablation, without), ("logistic", "")
    return [score(choice, *studies, seed, left_out) for choice, left_out in choices]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(CASES))
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    print("| Method | Ablation | Its score | Ablated | `logistic` |\n|---|---|---|---|---|")
    for name in asked.methods:
        _, method, ablation, without = CASES[name]
        cells = " | ".join(f"{one:.1f}" for one in scores(name, asked.seed))
        ablated = f"without `{without}`" if without else f"`{ablation}`"
        print(f"| `{method}` | {ablated} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
