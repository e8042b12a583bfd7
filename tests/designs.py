"""Simulated designs that labs run, each with no effect of emotion and as a twin with a real one.

A design is a function of a generator and of `real`. Without `real` it plants a rival, or nothing.
Its twin has a moderate effect, and is changed as far as is needed to show it: counterbalanced, or
with more clips. Features are plain columns, except where the rival lies in a recording.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

import affectkit as ak
from affectkit.signals.body.recording import Body, Trace
from affectkit.signals.gaze.recording import Gaze
from tests.studies import RATE_HZ, in_memory

COLUMNS = 8
EFFECT = 0.8  # In standard deviations of one trial's noise, in one of the columns.
CHANNELS = ("Fp1", "Fp2", "F7", "F8", "C3", "C4", "O1", "O2")


class Case(NamedTuple):
    table: pd.DataFrame
    options: dict = {}  # noqa: RUF012


class Design(NamedTuple):
    make: object
    rival: str = ""


DESIGNS = {}


def design(name, rival=""):
    return lambda make: DESIGNS.setdefault(name, Design(make, rival)).make


def evaluate(name, real, seed, **options):
    table, own = DESIGNS[name].make(np.random.default_rng(seed), real)
    inputs = {"inputs": "x*"} if "x0" in table else {}
    settings = {"target": "label", "cache": False, "jobs": 1, "seed": seed, **inputs}
    return ak.evaluate(table, **settings | own | options)


def grid(people, trials):
    person, place = np.divmod(np.arange(people * trials), trials)
    return person, place


def shuffled(random, people, values):
    return np.concatenate([random.permutation(values) for _ in range(people)])


def study(random, person, labels, signal, nuisance=0, numbered=True, **columns):
    """Noise and each person's own level, with `signal` in x0 and `nuisance` anywhere."""
    values = random.standard_normal((len(person), COLUMNS)) + nuisance
    values += 0.5 * random.standard_normal((person.max() + 1, COLUMNS))[person]
    values[:, 0] += signal
    table = pd.DataFrame(values).add_prefix("x").assign(subject=person, label=labels, **columns)
    return table.assign(trial=table.groupby("subject").cumcount() + 1) if numbered else table


def signatures(random, codes, size=0.8):
    """What each clip, block or site does to every feature."""
    return size * random.standard_normal((codes.max() + 1, COLUMNS))[codes]


def trend(random, place, size=0.8):
    """A drift that everyone shares. It is as strong in every study, so their true score is one."""
    slopes = size * np.r_[1, random.choice([-1, 1], COLUMNS - 1)]
    return np.outer((place - place.mean()) / place.std(), slopes)


def wander(random, people, trials, columns=COLUMNS, memory=0.9):
    """Each person's own slow drift, of unit variance."""
    values = random.standard_normal((trials, people, columns))
    for at in range(1, trials):
        values[at] = memory * values[at - 1] + np.sqrt(1 - memory**2) * values[at]
    return values.swapaxes(0, 1).reshape(-1, columns)


@design("randomised trials")
def randomised(random, real, people=10, trials=24, classes=2):
    person, _ = grid(people, trials)
    labels = shuffled(random, people, np.arange(trials) % classes)
    return Case(study(random, person, labels, real * EFFECT * (labels - labels.mean())))


@design("six people, three classes")
def six_people(random, real):
    return randomised(random, real, people=6, trials=36, classes=3)


@design("a table sorted by condition")
def sorted_table(random, real):
    person, place = grid(10, 24)
    return Case(study(random, person, place // 12, real * EFFECT * (place // 12), numbered=False))


@design("a class of 15%")
def rare(random, real):
    person, _ = grid(10, 60)
    labels = (random.random(len(person)) < 0.15).astype(int)
    return Case(study(random, person, labels, real * EFFECT * labels))


@design("three targets")
def three_targets(random, real):
    table, _ = randomised(random, real, trials=30)
    others = {name: random.integers(2, size=len(table)) for name in ("second", "third")}
    return Case(table.assign(**others), {"target": ["label", *others], "folds": 5})


@design("one order for everyone, with drift", "time")
def one_order(random, real, counterbalanced=False):
    person, place = grid(12, 24)
    labels = (place // 12) ^ (person % 2 * (real or counterbalanced))
    drift = trend(random, place) + 0.4 * wander(random, 12, 24)
    return Case(study(random, person, labels, real * 1.25 * EFFECT * labels, drift))


@design("counterbalanced order, with drift")
def counterbalanced(random, real):
    return one_order(random, real, counterbalanced=True)


@design("one condition a session, for everyone alike", "time")
def sessions(random, real):
    person, place = grid(12, 20)
    session = place // 10
    labels = session ^ (person % 2 * real)
    day = signatures(random, session, 0.4 if real else 0.8)
    signal = real * 1.25 * EFFECT * labels
    return Case(study(random, person, labels, signal, day, numbered=False, session=session + 1))


@design("longer trials in one class", "length")
def lengths(random, real):
    person, _ = grid(10, 24)
    labels = shuffled(random, 10, np.arange(24) % 2)
    seconds = random.normal(20 + (2 if real else 8) * labels, 3).round(1)
    table = study(
        random, person, labels, real * EFFECT * labels, trend(random, seconds, 0.3 if real else 0.8)
    )
    return Case(table.assign(duration=seconds), {"folds": 5})


@design("most people in one order", "time")
def mostly_one_order(random, real):
    person, place = grid(16, 20)
    labels = (place // 10) ^ (person % 4 == 0)
    drift = trend(random, place, 0.4 if real else 0.8)
    return Case(study(random, person, labels, real * 1.25 * EFFECT * labels, drift))


@design("counterbalanced blocks that each have their own level")
def blocks(random, real):
    person, place = grid(12, 24)
    labels = (place // 6 + person) % 2
    levels = signatures(random, person * 4 + place // 6, 0.5 if real else 1)
    return Case(study(random, person, labels, real * 1.25 * EFFECT * labels, levels))


@design("four blocks in a Latin square, with drift")
def latin_square(random, real):
    person, place = grid(12, 24)
    labels = (place // 6 + person) % 4
    drift = trend(random, place) + signatures(random, person * 4 + place // 6, 0.4)
    return Case(
        study(random, person, labels, real * 0.75 * EFFECT * labels, drift),
        {"target": "label:classes", "folds": 6},
    )


@design("rest, task, task, rest for everyone, with a drift that turns", "time")
def abba(random, real):
    person, place = grid(12, 24)
    labels = ((place + 6) // 12 + person * real) % 2
    drift = trend(random, np.sin(np.pi * place / 23), 0.4 if real else 0.8)
    return Case(study(random, person, labels, real * 1.25 * EFFECT * labels, drift), {"folds": 6})


@design("conditions that take turns, with a wandering drift that people share", "time")
def turns(random, real):
    person, place = grid(10, 36)
    labels, drift = place // 3 % 2, (0.5 if real else 1) * wander(random, 1, 36)[place]
    table = study(random, person, labels, real * 1.25 * EFFECT * labels, drift)
    return Case(table, {"folds": 5})


@design("people with their own base rates and numbers of trials")
def base_rates(random, real):
    person = np.repeat(np.arange(14), random.integers(8, 40, 14))
    labels = (random.random(len(person)) < random.beta(2, 2, 14)[person]).astype(int)
    table = study(random, person, labels, real * 1.25 * EFFECT * labels, signatures(random, person))
    return Case(table, {"folds": 7})


@design("one person, one recording a class", "time")
def two_recordings(random, real):
    person, place = grid(1, 120 if real else 50)
    block = place // (5 if real else 25)
    labels = random.permutation(np.arange(block.max() + 1) % 2)[block]
    drift = signatures(random, block, 0.3 if real else 1)
    table = study(random, person, labels, real * 1.5 * EFFECT * labels, drift)
    return Case(table, {"hold_out": "trial"})


@design("a model for each person, one block a class", "time")
def personal_blocks(random, real):
    person, place = grid(6, 40)
    labels = shuffled(random, 6, np.arange(40) % 2) if real else (place // 20 + person) % 2
    table = study(
        random,
        person,
        labels,
        real * 1.5 * EFFECT * labels,
        (0.5 if real else 1.5) * wander(random, 6, 40),
    )
    return Case(table, {"hold_out": "trial", "folds": 4})


@design("sickness that grows during a ride", "time")
def ride(random, real):
    person, place = grid(12, 30)
    felt = (place - 18) / 10 + wander(random, 12, 30, 1, 0.7)[:, 0]
    labels, drift = (felt > 0).astype(int), trend(random, place, 0.3 if real else 0.8)
    table = study(random, person, labels, real * 1.25 * EFFECT * labels, drift, numbered=False)
    return Case(table.assign(onset=5 * place, duration=5, stimulus="ride"))


def clips(random, real, count, size, name, people=10, repeats=1):
    person, _ = grid(people, count * repeats)
    clip = shuffled(random, people, np.arange(count * repeats) % count)
    labels = clip % 2
    signal = real * 1.25 * EFFECT * labels
    table = study(random, person, labels, signal, signatures(random, clip, size))
    return Case(table.assign(**{name: [f"c{one}" for one in clip]}), {"folds": 5})


@design("recognised clips, in a column 'video'", "stimulus")
def videos(random, real):
    return clips(random, real, 24 if real else 12, 0.4 if real else 1, "video")


@design("three clips a class", "stimulus")
def three_clips(random, real):
    return (
        clips(random, real, 24, 0.4, "clip") if real else clips(random, real, 6, 1, "clip", 10, 3)
    )


@design("own ratings of recognised clips, some missing", "stimulus")
def rated_clips(random, real):
    person, _ = grid(12, 16)
    clip = shuffled(random, 12, np.arange(16))
    felt = random.standard_normal(16)[clip] + 0.8 * random.standard_normal(len(clip))
    nuisance = signatures(random, clip, 0.4 if real else 1)
    table = study(random, person, 5 + felt, real * 0.6 * felt, nuisance, stimulus=clip)
    return Case(table[random.random(len(table)) > 0.08], {"target": "label:5", "folds": 4})


@design("ratings that people share, of recognised clips", "stimulus")
def shared_ratings(random, real):
    return Case(rated_clips(random, real).table, {"target": "label:continuous", "folds": 4})


def groups(random, real, site_of, people=40, effect=1.5):
    person, _ = grid(people, 4)
    group = np.arange(people) % 2
    site = site_of(group)[person]
    nuisance = signatures(random, site, 0.4 if real else 1)
    table = study(random, person, group[person], real * effect * group[person], nuisance)
    return Case(table.assign(site=np.array(["north", "south"])[site]), {"folds": 8})


@design("one label a person")
def diagnosis(random, real):
    return Case(groups(random, real, lambda group: 0 * group, people=30).table)


@design("groups that differ by site", "site")
def sites(random, real):
    return groups(random, real, lambda group: np.arange(len(group)) // 2 % 2 if real else group)


@design("groups that mostly differ by site", "site")
def mostly_sites(random, real):
    share = 0.3 if real else 0.15
    return groups(random, real, lambda group: group ^ (random.random(len(group)) < share))


@design("groups that differ in age", "age")
def ages(random, real):
    table, options = groups(random, real, lambda group: 0 * group)
    age = random.normal(40, 8, 40)[table["subject"]] + (5 if real else 18) * table["label"]
    table[["x1", "x2"]] += (age.to_numpy()[:, None] - 40) / (20 if real else 8)
    return Case(table.assign(age=age.round()), options)


@design("patients recorded in later months than controls", "date")
def months(random, real):
    table, options = groups(random, real, lambda group: 0 * group)
    day = random.uniform(0, 200, 40)[table["subject"]] + (30 if real else 170) * table["label"]
    table[["x1", "x2", "x3"]] += day.to_numpy()[:, None] / (300 if real else 100)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day.round(), "D")
    return Case(table.assign(date=dates.dt.strftime("%Y-%m-%d")), options)


def ratings(random, real, felt, person, nuisance=0, known=0):
    level = random.standard_normal(person.max() + 1)[person]
    table = study(random, person, 5 + felt + level, real * 0.4 * felt, nuisance)
    table["x1"] += known * level
    return Case(table, {"target": "label:continuous"})


@design("ratings, where features know each person's mean")
def personal_means(random, real):
    person, _ = grid(10, 24)
    return ratings(random, real, random.standard_normal(240), person, known=1)


@design("ratings and features that both drift")
def drifting_ratings(random, real):
    person, _ = grid(14, 36)
    felt = wander(random, 14, 36, 1, 0.7)[:, 0]
    return ratings(random, real, felt, person, (0.5 if real else 1) * wander(random, 14, 36))


@design("ratings on a scale of seven steps")
def steps(random, real):
    table, _ = ratings(random, real, random.standard_normal(240), grid(10, 24)[0])
    return Case(table.assign(label=table["label"].round().clip(2, 8)), {"target": "label:ordinal"})


@design("a trait, rated once a person")
def trait(random, real):
    person, _ = grid(30, 4)
    level = random.standard_normal(30)[person]
    table = study(random, person, level, real * 0.8 * level)
    return Case(table, {"target": "label:continuous"})


def recorded_study(random, real, modality, record, people=8, trials=16, **options):
    """`record` gets the person, the rival's strength (the label, or else chance) and the effect."""
    person, _ = grid(people, trials)
    labels = shuffled(random, people, np.arange(trials) % 2)
    strengths = random.integers(2, size=len(labels)) if real else labels
    recordings = [record(*one) for one in zip(person, strengths, real * labels, strict=True)]
    table = pd.DataFrame({"subject": person, "label": labels, modality: recordings})
    return Case(table, {"folds": 4, **options})


def eeg_study(random, real, artefact, people=8, trials=16, seconds=3):
    """The artefact follows the label. In the twin it comes at random, and alpha follows it."""
    shape = (len(CHANNELS), seconds * RATE_HZ)
    frequencies_hz = np.fft.rfftfreq(shape[1], 1 / RATE_HZ)
    gains = random.lognormal(0, 0.15, (people, len(CHANNELS), 1))

    def band(amplitudes):
        signals = np.fft.irfft(np.fft.rfft(random.standard_normal(shape)) * amplitudes)
        return signals / signals.std()

    def record(person, strength, effect):
        samples = 10 * band(1 / np.sqrt(np.maximum(frequencies_hz, 1)))
        alpha_uv = 5 * random.lognormal(0.35 * effect, 0.2)
        samples[-2:] += alpha_uv * band(np.abs(frequencies_hz - 10) <= 2)[-2:]
        samples += artefact(random, strength, lambda low: band(frequencies_hz > low), shape)
        return in_memory(samples * gains[person], CHANNELS)

    return recorded_study(random, real, "eeg", record, people, trials)


@design("muscle", "muscle")
def muscle(random, real):
    def tension(random, strength, above, shape):
        at_temples = np.isin(CHANNELS, ("F7", "F8"))[:, None]
        return at_temples * above(20) * 2 * random.lognormal(0.8 * strength, 0.3)

    return eeg_study(random, real, tension)


@design("blink rate", "eyes")
def blinks(random, real):
    def blinking(random, strength, above, shape):
        times_s = np.arange(shape[1]) / RATE_HZ
        peaks_s = random.uniform(0, times_s[-1], random.poisson(0.6 + 2 * strength))
        wave = np.exp(-(((times_s - peaks_s[:, None]) / 0.08) ** 2)).sum(axis=0)
        return np.outer([90, 90, 35, 35, 10, 10, 2, 2], wave)

    return eeg_study(random, real, blinking)


@design("a noisy electrode", "noise")
def noisy_electrode(random, real):
    def hiss(random, strength, above, shape):
        return np.isin(CHANNELS, "C3")[:, None] * above(0) * 3 * random.lognormal(strength, 0.3)

    return eeg_study(random, real, hiss)


@design("a tracker that loses the eyes more in one class", "loss")
def track_loss(random, real):
    time_s = np.arange(360) / 60

    def record(person, strength, effect):
        fixation = np.cumsum(random.random(len(time_s)) < 0.05)
        position = random.normal(0, 4, (fixation[-1] + 1, 2))[fixation]
        position += random.normal(0, 0.05, position.shape)
        pupil = random.normal(4 + 0.25 * effect, 0.2) + random.normal(0, 0.02, len(time_s))
        for first in random.integers(len(time_s), size=random.poisson(1 + 3 * strength)):
            position[first : first + 20] = pupil[first : first + 20] = np.nan
        return Gaze(time_s, {"both": position.astype("f4")}, pupils={"both": pupil.astype("f4")})

    return recorded_study(random, real, "gaze", record)


@design("movement that shakes the skin's electrodes", "motion")
def movement(random, real):
    def record(person, strength, effect):
        size = random.lognormal(strength, 0.4)
        motion = [0, 0, 1] + 0.02 * size * random.standard_normal((30 * 8, 3))
        skin = random.normal(3 + 0.6 * effect, 0.5) + 0.03 * size * wander(random, 1, 120, 1)[:, 0]
        return Body({"skin": Trace(skin, 4), "motion": Trace(motion, 8)})

    return recorded_study(random, real, "body", record, inputs="skin")
