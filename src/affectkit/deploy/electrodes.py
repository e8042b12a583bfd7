"""Whether EEG comes from working electrodes, at the gain and against the reference of training.

All of it is read from a row's band covariances, so a file and a stream are judged alike.
"""

from collections.abc import Iterator, MutableSequence
from typing import NamedTuple, Self

import numpy as np

from affectkit.deploy.doubts import Doubt, Doubts, allowance, gathered
from affectkit.errors import listed
from affectkit.features.blocks import Block
from affectkit.features.storage import pieces

MOST_ROWS = 500
TINY = 1e-9
# Powers are shares of a usual channel's.
DEAD_POWER = 0.01
SILENT_POWER = 0.02
EXACTLY_SILENT = 1e-3
# People differ in amplitude by this factor beyond what even many others show.
GAIN_MARGIN = 2.0
# A channel is noise if it follows its nearest one under this share of the least that it did.
LINK_SHARE = 0.7
CHANCE_LINK = 0.3
MOST_NOISY_SHARE = 0.1
LEAST_EVIDENCE = 2.0

DEAD = "Electrodes are dead, faulty or the reference: {}. Check their contact."
NOISE = "Electrodes record only noise: they do not follow the others as in training."
GAIN = "The EEG's amplitude is far {} that of training. Check its unit and gain."
REFERENCE = (
    "The EEG seems to have another reference than in training. Export it with that one, or train "
    "with --reference average."
)


class Measures(NamedTuple):
    """Of each row. Powers are relative to its strong channels, so gain changes only `level`.

    A channel that cleaning gave up has no `power` or `link`, and its row no `profile`.
    """

    level: np.ndarray
    """The logarithm of the amplitude."""
    power: np.ndarray
    link: np.ndarray
    """Each channel's largest correlation with another."""
    silence: np.ndarray
    """The power of the mean of all channels, and of the quietest pair: none in a reference."""
    profile: np.ndarray

    @classmethod
    def of(cls, covariances: np.ndarray) -> Self:
        """From shape (rows, bands, channels, channels)."""
        levels, shapes = _levels_and_shapes(covariances)
        power = np.diagonal(shapes, axis1=1, axis2=2)
        others = ~np.eye(power.shape[1], dtype=bool)
        spread = np.sqrt(power + TINY)
        link = np.fmax.reduce(np.abs(others * shapes / spread[:, None] / spread[..., None]), axis=2)
        pairs = np.fmin.reduce(_pair_powers(shapes), axis=(1, 2), where=others, initial=1)
        silence = np.column_stack([shapes.mean(axis=(1, 2)), pairs])
        profile = _profile(shapes.mean(axis=2), power)
        return cls(levels.mean(axis=1) / 2, power, link, silence, profile)

    @property
    def usual_link(self) -> np.ndarray:
        return _quantile(self.link.T, 0.5)

    def evidence(self, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Above 0 where an electrode is a likelier reference than training's; NaN if one lacks."""
        return (self.profile @ weights.T - offsets).max(axis=1)


class ElectrodeNorms(NamedTuple):
    """The limits of `Measures`, and a linear test of training's reference against each electrode.

    The tests learn from the training rows themselves, re-referenced to that electrode.
    """

    levels: np.ndarray
    least_power: np.ndarray
    least_link: np.ndarray
    least_usual_link: float
    most_noisy: float
    silence: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    most_evidence: float

    @classmethod
    def fit(cls, block: Block, people: int, is_rereferenced: bool) -> Self:
        covariances = _sample(block)
        own = Measures.of(covariances)
        low, high = (Measures(*(_quantile(one, q) for one in own)) for q in (0.01, 0.99))
        least_link = np.where(low.link > CHANCE_LINK, LINK_SHARE * low.link, 0)
        # Electrodes that are linked by chance alone seem less so the longer a recording is.
        are_linked = _quantile(own.usual_link, 0.5) > CHANCE_LINK
        least_usual_link = LINK_SHARE * float(_quantile(own.usual_link, 0.02)) if are_linked else 0
        noisy = np.quantile((own.link < least_link).mean(axis=1), 0.99)
        weights, offsets = _reference_tests(_levels_and_shapes(covariances)[1])
        evidence = _quantile(own.evidence(weights, offsets), 0.99)
        # A channel that was often dead in training is one that the model does without.
        least_power = np.minimum(_quantile(np.nan_to_num(own.power), 0.25) / 10, DEAD_POWER) - TINY
        evidence = np.fmax(evidence, LEAST_EVIDENCE * allowance(people))
        loudest = np.where(high.silence < EXACTLY_SILENT, SILENT_POWER, np.inf)
        return cls(
            levels=np.array([low.level - np.log(GAIN_MARGIN), high.level + np.log(GAIN_MARGIN)]),
            least_power=least_power,
            least_link=least_link,
            least_usual_link=least_usual_link,
            most_noisy=float(noisy + MOST_NOISY_SHARE),
            silence=np.array([np.minimum(low.silence / 10, SILENT_POWER) - 1e-4, loudest]),
            weights=weights,
            offsets=offsets,
            most_evidence=np.inf if is_rereferenced else float(evidence),
        )

    def doubts(self, block: Block, any_gain: bool, history: MutableSequence[float]) -> Doubts:
        """Judge one sitting's rows. Its `history` of evidence on the reference is added to."""
        parts = [Measures.of(block.values[piece]) for piece in pieces(block.values)]
        rows = Measures(*map(np.concatenate, zip(*parts, strict=True)))
        left, found = block.present, []
        for text, faulty in self._faults(rows, block.axes["channel"], any_gain, history):
            found.append((Doubt(block.input, text), faulty & left))
            left = left & ~faulty
        return gathered(found)

    def _faults(
        self,
        rows: Measures,
        channels: tuple[str, ...],
        any_gain: bool,
        history: MutableSequence[float],
    ) -> Iterator[tuple[str, np.ndarray]]:
        """The plainest first, since a dead electrode also looks like noise."""
        dead = np.nan_to_num(rows.power) < self.least_power
        for which in np.unique(dead[dead.any(axis=1)], axis=0):
            yield DEAD.format(listed(np.compress(which, channels), 4)), (dead == which).all(axis=1)
        if not any_gain:
            yield GAIN.format("below"), rows.level < self.levels[0]
            yield GAIN.format("above"), rows.level > self.levels[1]
        yield (
            REFERENCE,
            ((rows.silence < self.silence[0]) | (rows.silence > self.silence[1])).any(1),
        )
        yield NOISE, (rows.link < self.least_link).mean(axis=1) > self.most_noisy
        yield NOISE, rows.usual_link < self.least_usual_link
        # A reference stays for a sitting, so its other rows settle one that only leans that way.
        evidence = rows.evidence(self.weights, self.offsets)
        history.extend(evidence[~np.isnan(evidence)].tolist())
        settled = len(history) > 0 and np.median(history) > self.most_evidence
        yield REFERENCE, evidence > (0 if settled else 2 * self.most_evidence)


def reference_of(block: Block) -> tuple[str, ...]:
    """The channels whose mean is zero in nearly all rows, if that holds for all or for a pair."""
    shapes, channels = _levels_and_shapes(_sample(block))[1], block.axes["channel"]
    if _quantile(shapes.mean(axis=(1, 2)), 0.9) < EXACTLY_SILENT:
        return channels
    alive = _quantile(np.diagonal(shapes, axis1=1, axis2=2), 0.5) > DEAD_POWER
    silent = (_quantile(_pair_powers(shapes), 0.9) < EXACTLY_SILENT) & alive
    return tuple(np.compress(silent.any(axis=0), channels).tolist()) if silent.sum() == 2 else ()


def _quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Over the rows that are known, and NaN where none is."""
    places = (share * (np.sum(~np.isnan(values), axis=0, keepdims=True) - 1)).round().astype(int)
    return np.take_along_axis(np.sort(values, axis=0), places, axis=0)[0]


def _sample(block: Block) -> np.ndarray:
    rows = np.flatnonzero(block.present)
    return block.values[rows[:: -(-len(rows) // MOST_ROWS)]]


def _levels_and_shapes(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each band's log power in a strong channel, and the covariance with all bands as strong."""
    powers = np.nan_to_num(np.diagonal(covariances, axis1=2, axis2=3)).astype(float)
    strong = np.quantile(powers, 0.75, axis=2).clip(min=TINY * powers.max(axis=2) + TINY**3)
    return np.log(strong), (covariances / strong[..., None, None]).mean(axis=1)


def _pair_powers(shapes: np.ndarray) -> np.ndarray:
    power = np.diagonal(shapes, axis1=1, axis2=2)
    return (power[:, None] + power[..., None] + 2 * shapes) / 4


def _profile(with_mean: np.ndarray, power: np.ndarray) -> np.ndarray:
    """How the mean of all channels correlates with each, and with each less that mean.

    A reference changes that mean alone. `with_mean` is each channel's covariance with it.
    """
    common = with_mean.mean(axis=1, keepdims=True)
    own = power - 2 * with_mean + common
    floor = EXACTLY_SILENT * np.abs(own).mean(axis=1, keepdims=True) + TINY
    both = [(with_mean - common) / np.sqrt(own + floor), with_mean / np.sqrt(power + floor)]
    return np.hstack(both) / np.sqrt(common + floor)


def _reference_tests(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each electrode, a diagonal discriminant between it and training's reference."""
    shapes, count = shapes[~np.isnan(shapes).any(axis=(1, 2))], shapes.shape[1]
    with_mean, power = shapes.mean(axis=2), np.diagonal(shapes, axis1=1, axis2=2)
    weights, offsets = np.zeros((count, 2 * count)), np.zeros(count)
    own = _profile(with_mean, power)
    for at in range(count) if len(shapes) > 1 else ():
        shared, itself = shapes[:, at], power[:, [at]]
        other = _profile(
            with_mean - shared - with_mean[:, [at]] + itself, power - 2 * shared + itself
        )
        variance = (other.var(axis=0) + own.var(axis=0)) / 2 + EXACTLY_SILENT
        weights[at] = (other.mean(axis=0) - own.mean(axis=0)) / variance / count
        weights[at, [at, count + at]] = 0  # The flat electrode itself may have been interpolated.
        offsets[at] = weights[at] @ (other.mean(axis=0) + own.mean(axis=0)) / 2
    return weights, offsets
