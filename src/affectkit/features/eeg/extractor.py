"""The EEG extractor: resolves channels, rate and bands, then cleans and measures each trial."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectkit.errors import InputError, listed, suggest
from affectkit.features.blocks import Block
from affectkit.features.eeg.sets import SETS, Rows
from affectkit.features.extractor import Extractor, Facts, Measured, Selection, Trial
from affectkit.features.previews.eeg import preview_eeg
from affectkit.features.previews.preview import Preview
from affectkit.signals.eeg.arrays import among, ratio
from affectkit.signals.eeg.bands import Band, bands_at_rate, parse_bands
from affectkit.signals.eeg.montage import in_scalp_order, on_grid, standard_name
from affectkit.signals.eeg.preprocessing.absent import with_absent_as_bad
from affectkit.signals.eeg.preprocessing.artifacts import (
    LEAST_USABLE_SHARE,
    peak_to_peak,
    quality,
    recorded_seconds,
)
from affectkit.signals.eeg.preprocessing.pipeline import (
    SHORTEST_FOR_ICA_S,
    CleanEEG,
    WindowLog,
    clean,
    clean_windows,
    fit_preprocessing,
)
from affectkit.signals.eeg.preprocessing.settings import (
    SAME_RATE,
    Cleaning,
    FittedPreprocessing,
    OutputMontage,
)
from affectkit.signals.eeg.preprocessing.temporal import (
    DRIFT_HZ,
    find_mains,
    largest_offset,
    level,
    needs_high_pass,
)
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.recording import detailed
from affectkit.signals.runs import cover
from affectkit.study.config import Config
from affectkit.study.markers import MarkerOptions

FEWEST_SAMPLES = 12
BREAK_MARGIN_S = 0.05
NEAR_RATE = 0.03  # A rate fitted to time stamps strays this far from the device's own.
BATCH_VALUES = 2**19
# Among fewer electrodes an eye component holds much of the brain's signal too, and another part of
# it in each file. That misleads a model more than blinks do, which it can learn to pass over.
FEWEST_FOR_MODELS_ICA = 19
EYES_KEPT = (
    f"Eye artefacts were left in: with under {FEWEST_FOR_MODELS_ICA} electrodes, ICA costs a model "
    "too much of the signal. To remove them, set remove_eyes = true under [cleaning]."
)
SEQUENCES = ("raw", "de_steps", "grid_steps")


@dataclass(frozen=True, eq=False)
class _FittedEEG(EEG):
    """A recording with the preprocessing that `learn_from_file` fitted to it."""

    fitted: FittedPreprocessing | None = None


class EEGExtractor(Extractor):
    """Channels, rate, bands, reference and filters are filled in by `resolved`, from the files.

    `cap` is the preprocessing that `calibrated` fitted to one person; only windows use it.
    A saved model that can judge the result `interpolates_absent` electrodes.
    For models, a small cap `keeps_eyes` where `remove_eyes` is left on "auto".
    """

    SETS: ClassVar[tuple[str, ...]] = tuple(SETS)
    DEFAULT_SETS: ClassVar[tuple[str, ...]] = ("de",)
    PAST_S: ClassVar[float] = 1.0
    """Seconds before a window that warm its filters up."""

    channels: tuple[str, ...] = ()
    rate_hz: float = 0.0
    bands: tuple[Band, ...] = ()
    reference: tuple[str, ...] = ()
    mains_hz: float = 0.0
    cleaning: Cleaning = Cleaning()
    baseline_s: float | None = None
    cap: FittedPreprocessing | None = None
    interpolates_absent: bool = False
    keeps_eyes: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def configure(cls, sets: tuple[str, ...], config: Config, selection: Selection) -> Self:
        cleaning = config.table("cleaning", Cleaning)
        if cleaning.smoothing and selection.window_s is None:
            raise InputError(
                f"{config.path}: smoothing runs over windows. Give --window, or remove it."
            )
        # Windows are not locked to an event, and a waveform would bring back bands left out.
        unfit = {"evoked"} if selection.bands else set()
        unfit |= {"evoked", "power_change"} if selection.window_s else set()
        return cls(
            sets=tuple(name for name in sets if name not in unfit) or sets,
            window_s=selection.window_s,
            channels=selection.channels,
            bands=parse_bands(selection.bands),
            cleaning=cleaning,
            baseline_s=config.table("markers", MarkerOptions).baseline_s,
            keeps_eyes=selection.for_models and cleaning.remove_eyes == "auto",
        )

    @property
    def output(self) -> OutputMontage:
        return OutputMontage(self.channels, self.rate_hz, self.reference, self.mains_hz)

    @property
    def runs_live(self) -> bool:
        """Whether a window depends only on its own samples and `PAST_S` before them."""
        sees_more = self.cleaning.smoothing or self.cleaning.learn_from_file or self.baseline_s
        return self.window_s is not None and not sees_more

    def with_cleaning(self, **changes: object) -> Self:
        return self.model_copy(update={"cleaning": self.cleaning.model_copy(update=changes)})

    def inspect(self, recording: EEG) -> Facts:
        seconds = recorded_seconds(recording, most=10)
        joined = seconds.reshape(1, len(seconds), -1)
        signals = recording.samples_uv[:, :: max(recording.samples_uv.shape[1] // 997, 1)]
        moves = peak_to_peak(seconds).any(axis=(0, 2))
        share = np.count_nonzero(np.isfinite(signals)) / signals.size * moves.mean()
        return {
            "channels": list(recording.channels),
            "rate_hz": recording.rate_hz,
            "lowest_hz": recording.lowest_hz,
            "is_usable": bool(share >= LEAST_USABLE_SHARE),
            "offset_uv": float(largest_offset(joined, recording.rate_hz)[0]),
            "mains_hz": float(find_mains(joined, recording.rate_hz)[0][0]),
        }

    def resolved(self, facts: Mapping[str, Facts]) -> Self:
        facts = {file: one for file, one in facts.items() if one["is_usable"]} or facts
        by_file = {file: set(one["channels"]) for file, one in facts.items()}
        known = in_scalp_order(set.union(*by_file.values()))
        channels = match_channels(self.channels, known, "--channels") or known
        for file, present in by_file.items():
            if lacking := [name for name in channels if name not in present]:
                raise InputError(
                    f"{file} lacks channel {listed(lacking)}, which other files have. Leave it "
                    "out, or name channels that every file has with --channels."
                )
        rate_hz = self.cleaning.resample_hz or _shared_rate(
            [one["rate_hz"] for one in facts.values()]
        )
        lowest_hz = max(one["lowest_hz"] for one in facts.values())
        bands, notes = bands_at_rate(self.bands, rate_hz, lowest_hz)
        shared = in_scalp_order(set.intersection(*by_file.values()))
        bad = match_channels(self.cleaning.bad_channels, known, "[cleaning] bad_channels")
        high_pass_hz = self.cleaning.high_pass_hz
        if high_pass_hz == "auto":
            is_needed = needs_high_pass([one["offset_uv"] for one in facts.values()])
            high_pass_hz = DRIFT_HZ if is_needed else False
        hums_hz = Counter(one["mains_hz"] for one in facts.values() if one["mains_hz"])
        keeps_eyes = self.keeps_eyes and len(known) < FEWEST_FOR_MODELS_ICA
        cleaning = {"bad_channels": bad, "high_pass_hz": high_pass_hz}
        cleaning |= {"remove_eyes": False} if keeps_eyes else {}
        update = {
            "channels": channels,
            "rate_hz": float(rate_hz),
            "bands": bands,
            "reference": _reference(self.cleaning.reference, shared),
            "mains_hz": max(hums_hz, key=hums_hz.__getitem__, default=0.0),
            "cleaning": self.cleaning.model_copy(update=cleaning),
            "keeps_eyes": keeps_eyes,
            "notes": notes,
        }
        return self.model_copy(update=update)

    def calibrated(self, recording: EEG, trial: Trial) -> Self:
        end_s = trial.starts_s.max(initial=trial.onset_s) + trial.length_s
        rest = recording.between(trial.onset_s, end_s)
        rest = self._complete(rest, self.reference)
        return self.model_copy(update={"cap": fit_preprocessing(rest, self.cleaning)})

    def prepare(self, recording: EEG) -> EEG:
        frozen = self.cap.channels if self.cap and self.window_s else ()
        recording = self._complete(recording, self.reference + frozen)
        notes = recording.notes + self.notes
        if unused := [name for name in recording.channels if name not in self.channels]:
            notes += (detailed("Some EEG channels give no features.", listed(unused)),)
        if self.keeps_eyes and self.window_s is None and recording.duration_s >= SHORTEST_FOR_ICA_S:
            notes += (EYES_KEPT,)
        recording = replace(recording, notes=notes)
        if self.window_s is None:
            return clean(recording, self.cleaning, self.output)
        if self.cap is None and self.cleaning.learn_from_file:
            own = {field.name: getattr(recording, field.name) for field in fields(recording)}
            return _FittedEEG(**own, fitted=fit_preprocessing(recording, self.cleaning))
        if self.cap is None and self.cleaning.remove_eyes is True:
            note = (
                "Eye artefacts were left in: with windows, ICA is learnt from a calibration "
                "recording, or from the file itself with learn_from_file under [cleaning]."
            )
            return replace(recording, notes=(*recording.notes, note))
        return recording

    def measure(self, recording: EEG, trial: Trial) -> Measured:
        measured = self._measure(recording, trial)
        if self.baseline_s is None or not (sets := baseline_sets(self.sets)):
            return measured
        if trial.onset_s + 1 / recording.rate_hz < self.baseline_s:
            return against_baseline(measured, {})
        start_s = max(trial.onset_s - self.baseline_s, 0)
        before = Trial(start_s, np.array([start_s]), self.baseline_s)
        baseline = self.model_copy(update={"sets": sets})._measure(recording, before)
        return against_baseline(measured, baseline.blocks)

    def _measure(self, recording: EEG, trial: Trial) -> Measured:
        if isinstance(recording, CleanEEG):
            return measure_trial(self, recording, trial)
        fitted = recording.fitted if isinstance(recording, _FittedEEG) else self.cap
        fitted = fitted or FittedPreprocessing(channels=recording.channels)
        marked = tuple(dict.fromkeys(fitted.bad_channels + recording.bad_channels))
        return measure_windows(
            self, recording, fitted.model_copy(update={"bad_channels": marked}), trial
        )

    def quality(self, recording: EEG) -> Mapping[str, float | str]:
        return quality(recording)

    def preview(self, recording: EEG, spans_s: np.ndarray) -> Preview:
        return preview_eeg(recording, self.prepare(recording), spans_s)

    def _complete(self, recording: EEG, also: tuple[str, ...]) -> EEG:
        """Refuse a recording without the bands, the channels, or those `also` needed."""
        if self.interpolates_absent:
            recording = with_absent_as_bad(recording, self.channels, also)
        if not set(channels := self.channels + also) <= set(recording.channels):
            recording.pick(list(dict.fromkeys(channels)))  # Raises, and names what is lacking.
        bands_at_rate(self.bands, _nominal(recording.rate_hz))
        return recording


def _shared_rate(rates_hz: Sequence[float]) -> float:
    """The usual rate among the slowest files, so that one stray clock does not set the study's."""
    slowest = sorted(rate_hz for rate_hz in rates_hz if rate_hz <= min(rates_hz) * (1 + NEAR_RATE))
    return _nominal(slowest[len(slowest) // 2])


def _nominal(rate_hz: float) -> float:
    """The whole number behind a rate measured from time stamps, such as 250.05."""
    return round(rate_hz) if abs(round(rate_hz) / rate_hz - 1) <= SAME_RATE / 2 else rate_hz


def match_channels(names: Iterable[str], known: Sequence[str], where: str) -> tuple[str, ...]:
    """Match a user's spellings, such as `fp1` or `T3`, to the files' channels."""
    by_folded = {name.casefold(): name for name in known}
    found = []
    for name in names:
        match = by_folded.get(name.casefold()) or by_folded.get(str(standard_name(name)).casefold())
        if match is None:
            raise InputError(f"{where}: the EEG has no channel '{name}'. {suggest(name, known)}")
        found.append(match)
    return tuple(dict.fromkeys(found))


def _reference(asked: str | tuple[str, ...], shared: tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(asked, str):
        if asked.casefold() == "average":
            return shared
        asked = (asked,)
    return match_channels(asked, shared, "[cleaning] reference")


def measure_trial(extractor: EEGExtractor, eeg: CleanEEG, trial: Trial) -> Measured:
    """One row, from a recording that was cleaned as a whole."""
    first = round(trial.onset_s * eeg.rate_hz)
    span = slice(first, first + round(trial.length_s * eeg.rate_hz))
    samples_uv = eeg.samples_uv[None, :, span]
    _require_samples(samples_uv.shape[-1], "The trial", "Give onset and duration in seconds.")
    length = samples_uv.shape[-1]
    cuts = np.rint(np.multiply(eeg.breaks_s, eeg.rate_hz)).astype(int) - first
    cuts, margin = cuts[(cuts > 0) & (cuts < length)], round(BREAK_MARGIN_S * eeg.rate_hz)
    usable = ~cover(cuts - margin, cuts + margin, length) if len(cuts) else np.ones(length, bool)
    if eeg.usable is not None:
        usable &= eeg.usable[span]
    rows, lost = _rows(extractor, samples_uv), among(eeg.channels, eeg.bad_channels)[None]
    if np.count_nonzero(usable) < max(LEAST_USABLE_SHARE * length, FEWEST_SAMPLES) or lost.all():
        note = "The EEG was left out: under a quarter of the trial is usable."
        return Measured(_blocks(rows, np.ones_like(lost)), (note,))
    if not usable.all():
        # The stand-ins for lost samples are made anew, so that none comes from beyond a break.
        is_cut = len(cuts) or not usable[0] or not usable[-1]
        samples_uv = level(samples_uv, usable, cuts) if is_cut else samples_uv
        rows = replace(rows, samples_uv=samples_uv, usable=usable)
    return Measured(_blocks(rows, lost))


def measure_windows(
    extractor: EEGExtractor, eeg: EEG, fitted: FittedPreprocessing, trial: Trial
) -> Measured:
    """A row per window, each cleaned and filtered with nothing but its own past."""
    output, count = extractor.output, len(trial.starts_s)
    length = round(trial.length_s * output.rate_hz)
    _require_samples(length, f"A window of {trial.length_s:g} s", "Choose a longer --window.")
    native_hz = eeg.rate_hz if output.differs_from(eeg.rate_hz) else output.rate_hz
    native_length = int(np.ceil(length * native_hz / output.rate_hz - 1e-6))
    most_past = round(extractor.PAST_S * native_hz)

    blocks: dict[str, Block] = {}
    log = WindowLog(extractor.cleaning)
    for batch, past, rows_uv in _batches(eeg, fitted, trial, native_length, most_past):
        clean_uv, lost = clean_windows(
            rows_uv, past, native_hz, extractor.cleaning, fitted, output, log
        )
        rows = _rows(extractor, clean_uv)
        rows = replace(rows, are_windows=True, past=rows.samples_uv.shape[-1] - length)
        for name, block in _blocks(rows, lost).items():
            if name not in blocks:
                empty = np.empty((count, *block.values.shape[1:]), np.float32)
                blocks[name] = replace(block, values=empty)
            blocks[name].values[batch] = block.values
    return Measured(_smoothed(blocks, extractor.cleaning), log.notes)


def _batches(
    eeg: EEG, fitted: FittedPreprocessing, trial: Trial, length: int, most_past: int
) -> Iterator[tuple[slice, int, np.ndarray]]:
    """Yield runs of windows with equally long pasts: their rows, that past, and their samples.

    A past reaches back to the segment's start at most. A window that leaves its segment is empty.
    """
    channels = np.array([eeg.channels.index(name) for name in fitted.channels])
    samples = eeg.samples_uv.shape[1]
    # Rounding may put the last window's end a sample beyond the recording's.
    length = min(length, samples)
    starts = np.minimum(np.round(trial.starts_s * eeg.rate_hz).astype(int), samples - length)
    segments = np.vstack([[0, 0], eeg.segments])
    firsts, stops = segments[np.searchsorted(segments[:, 0], starts + length // 2, "right") - 1].T
    fits = (starts >= firsts - 1) & (starts + length <= stops + 1) & (stops - firsts >= length)
    starts = np.where(fits, np.clip(starts, firsts, stops - length), starts)
    earliest = np.maximum(firsts, round(trial.onset_s * eeg.rate_hz))
    pasts = np.clip(starts - earliest, 0, most_past) * fits
    size = max(BATCH_VALUES // (len(channels) * (most_past + length)), 1)
    for (past, _), run in groupby(range(len(starts)), lambda row: (int(pasts[row]), row // size)):
        rows = list(run)
        windows = sliding_window_view(eeg.samples_uv, past + length, axis=1)
        samples_uv = windows[channels, starts[rows, None] - past].astype(np.float32, copy=False)
        samples_uv[~fits[rows]] = np.nan
        yield slice(rows[0], rows[-1] + 1), past, samples_uv


def _rows(extractor: EEGExtractor, samples_uv: np.ndarray) -> Rows:
    rows = Rows(samples_uv, extractor.rate_hz, extractor.channels, extractor.bands, extractor.sets)
    return replace(rows, has_baseline=extractor.baseline_s is not None)


def _blocks(rows: Rows, lost: np.ndarray) -> dict[str, Block]:
    """Every set, without the values that rest on the `lost` (rows, channels)."""
    rows = replace(rows, lost=lost)
    blocks = {name: SETS[name](rows) for name in rows.sets}
    if not lost.any():
        return blocks
    return {
        name: replace(one, values=np.where(_spread(lost, one, rows.channels), np.nan, one.values))
        for name, one in blocks.items()
    }


def _spread(lost: np.ndarray, block: Block, channels: tuple[str, ...]) -> np.ndarray:
    """Lay a mask of (rows, channels) along a block's axes."""
    by_axes: dict[tuple[str, ...], np.ndarray] = {(): np.asarray(lost.all(axis=1))}
    for axis in {"channel", "channel2"} & set(block.axes):
        by_axes[axis,] = lost[:, [channels.index(name) for name in block.axes[axis]]]
    if "pair" in block.axes:
        members = [[name in pair.split("-") for pair in block.axes["pair"]] for name in channels]
        by_axes["pair",] = lost @ np.array(members)
    if "row" in block.axes:
        by_axes["row", "column"] = on_grid(lost, channels) > 0
    mask = np.zeros(block.values.shape, bool)
    for axes, part in by_axes.items():
        sizes = (len(labels) if axis in axes else 1 for axis, labels in block.axes.items())
        mask |= part.reshape(len(lost), *sizes)
    return mask


def _require_samples(count: int, what: str, remedy: str) -> None:
    if count < FEWEST_SAMPLES:
        raise InputError(f"{what} holds {count} samples of EEG, too few to measure. {remedy}")


def _smoothed(blocks: dict[str, Block], cleaning: Cleaning) -> dict[str, Block]:
    if not cleaning.smoothing:
        return blocks
    from affectkit.signals.eeg.smoothers import linear_dynamic_system, moving_average

    def smooth(values: np.ndarray) -> np.ndarray:
        if cleaning.smoothing == "lds":
            return linear_dynamic_system(values)
        return moving_average(values, cleaning.smoothing_windows)

    return {
        name: block if name in SEQUENCES else replace(block, values=smooth(block.values))
        for name, block in blocks.items()
    }


# For each set that has a baseline: the set that is measured there, and how the two are compared.
BASELINE_COMPARISONS: dict[str, tuple[str, Callable]] = {
    **{name: (name, np.subtract) for name in ("de", "dasm", "dcau", "grid", "periodic")},
    **{
        name: (name, np.subtract)
        for name in (
            *("log_covariance", "log_power", "scalp_power"),
            *("relative_power", "relative_spectrum"),
        )
    },
    "evoked": ("moments", lambda values, before: values - np.atleast_1d(before)[0]),
    # A change within the trial is the same against any baseline, but is missing with it.
    "power_change": ("log_power", lambda values, before: values + 0 * before),
    **{name: (name, ratio) for name in ("power", "psd")},
    "de_steps": ("de", np.subtract),
    "grid_steps": ("grid", np.subtract),
}


def baseline_sets(sets: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(
            BASELINE_COMPARISONS[name][0] for name in sets if name in BASELINE_COMPARISONS
        )
    )


def against_baseline(trial: Measured, baseline: Mapping[str, Block]) -> Measured:
    """`baseline` has one row of the `baseline_sets`, or is empty where the file starts too late."""
    blocks = dict(trial.blocks)
    compared = [name for name in blocks if name in BASELINE_COMPARISONS]
    for name in compared:
        source, compare = BASELINE_COMPARISONS[name]
        before = baseline[source].values[0] if baseline else np.float32(np.nan)
        blocks[name] = replace(blocks[name], values=compare(blocks[name].values, before))
    if baseline and all(block.present.all() for block in baseline.values()):
        note = f"These EEG sets are relative to the baseline before the trial: {listed(compared)}."
    else:
        note = f"No usable EEG precedes the trial as its baseline, so it lacks {listed(compared)}."
    return Measured(blocks, (*trial.notes, note))
