"""From the channels that a file stores to EEG in microvolts: the step that all formats share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from affectkit.errors import InputError, listed
from affectkit.io.eeg.channels import Channel, number_copies, sort_channels
from affectkit.io.eeg.housekeeping import reported_markers, reporting_channels
from affectkit.io.eeg.marks import blank, is_break, sample_at, split_marks
from affectkit.io.eeg.options import EEGOptions, microvolts_per
from affectkit.io.eeg.timing import at_places, wandering_times
from affectkit.io.markers import new_markers, trigger_markers
from affectkit.signals.eeg.arrays import median
from affectkit.signals.eeg.recording import EEG
from affectkit.signals.recording import Marker, detailed
from affectkit.signals.timeline import Timeline

# The median step between samples, in µV. The range is wide enough for a noisy amplifier and for
# smooth data at a high rate, and narrow enough to catch volts read as microvolts or the reverse.
_POSSIBLE_STEP_UV = (1e-3, 5e4)
# Within this time, an amplifier's own noise moves a signal by more than this.
_SWING_S, _LEAST_SWING_UV = 0.05, 0.2
_WAVE_STEPS = 1.3  # White noise moves no farther in that time than in one step.
NO_RATE = (
    "It gives neither a sampling rate nor time stamps. Give the rate under [eeg] in study.toml, "
    "such as rate_hz = 256, or name the column of times as `time_column`."
)
MARKED_BAD = (
    "Stretches that the file marks as bad were left out. If such a label names a condition, list "
    "it as `not_marks` under [eeg] in study.toml."
)
HAS_BREAKS = "The recording was paused or cut; each part was filtered by itself."


class HoldsEpochs(InputError):
    """A file of epochs was opened as one continuous recording."""


HOLDS_EPOCHS = (
    "It holds epochs, not one continuous recording. Give each row of the trials table its number "
    'in a column `epoch`, or make a trial of each with trials = "*" under [markers] in study.toml.'
)


@dataclass(frozen=True)
class RawEEG:
    """All of a file's channels, before the EEG is picked from them.

    `load` reads rows into a new float32 array (rows, samples), each in its channel's own unit,
    so that what is left out costs no memory. `markers` may include marks, and `channel_marks` are
    those of single channels, by label. The clocks and `lost_s` are as in `EEG`.
    """

    channels: Sequence[Channel]
    load: Callable[[list[int]], np.ndarray]
    rate_hz: float
    markers: Sequence[Marker] = ()
    bad_labels: Sequence[str] = ()
    clock_s: float | None = None
    notes: Sequence[str] = ()
    channel_marks: Mapping[str, Sequence[Marker]] = field(default_factory=dict)
    is_local: bool = False
    lost_s: Mapping[float, float] = field(default_factory=dict)

    @classmethod
    def on_timeline(
        cls,
        timeline: Timeline,
        channels: Sequence[Channel],
        column: Callable[[int], np.ndarray],
        markers: Sequence[Marker] = (),
        notes: Sequence[str] = (),
    ) -> Self:
        """For stamped samples. `column` gives one channel's values; gaps become NaN."""

        def load(rows: list[int]) -> np.ndarray:
            samples = np.empty((len(rows), timeline.n_slots), np.float32)
            for target, row in zip(samples, rows, strict=True):
                target[:] = timeline.place(column(row), np.float32)
            return samples

        notes = [*notes, *timeline.notes]
        if timeline.has_gaps:
            notes.append("Samples are missing from the file; the gaps were left empty.")
        raw = cls(channels, load, timeline.rate_hz, markers, clock_s=timeline.clock_s, notes=notes)
        times_s = wandering_times(timeline)
        return raw if times_s is None else raw._evened(times_s, float(timeline.stamps_s[0]))

    def _evened(self, times_s: np.ndarray, clock_s: float) -> Self:
        """Interpolate samples that were taken at these times onto an even grid."""
        slots = np.arange(len(times_s))
        places = np.interp(np.arange(0, times_s[-1], 1 / self.rate_hz), times_s, slots)

        def load(rows: list[int]) -> np.ndarray:
            evened = [at_places(values, places) for values in self.load(rows)]
            return np.array(evened, np.float32).reshape(len(rows), len(places))

        def moved(time_s: float) -> float:
            slot = time_s * self.rate_hz
            return time_s + float(np.interp(slot, slots, lateness_s))

        lateness_s = times_s - slots / self.rate_hz
        markers = [
            Marker(moved(time_s), label, moved(time_s + duration_s) - moved(time_s))
            for time_s, label, duration_s in self.markers
        ]
        notes = (*self.notes, "The sampling rate varied, so the samples were spaced evenly.")
        return replace(self, load=load, markers=markers, clock_s=clock_s, notes=notes)

    def numbered(self) -> Self:
        """Add a note that the channels were numbered, since the file names none."""
        note = "The channels have no names, so they were numbered in the file's order."
        return replace(self, notes=(*self.notes, note))

    def to_eeg(self, options: EEGOptions, with_samples: bool = True) -> EEG:
        """Choose, name and scale the channels, find the events, and follow the file's marks."""
        rate_notes = []
        if options.rate_hz and abs(options.rate_hz / self.rate_hz - 1) > 0.01:
            overruled = "The file's own rate overruled `rate_hz`."
            rate_notes.append(detailed(overruled, f"{self.rate_hz:.0f} Hz"))
        channels, naming_notes = self._sorted(options)
        eeg, eog, triggers = (
            [row for row, channel in enumerate(channels) if channel.kind == kind]
            for kind in ("eeg", "eog", "trigger")
        )
        if not with_samples:
            eeg, eog = [], []
        own = reporting_channels(tuple(channel.label for channel in self.channels))
        triggers = [row for row in triggers if row not in own.values()]
        loaded = self.load(eeg + eog + triggers + list(own.values()))
        if loaded.shape[1] < 2:
            raise InputError("It holds no samples. Export it again, or leave it out.")
        voltages, others = loaded[: len(eeg + eog)], loaded[len(eeg + eog) :]
        codes, reports = others[: len(triggers)], others[len(triggers) :]
        reported = reported_markers(dict(zip(own, reports, strict=True)), self.rate_hz)
        events, marks = split_marks([*self.markers, *reported], options.not_marks)
        breaks_s, mark_notes = self._follow(marks, voltages, eeg + eog)
        mark_notes += _blank_zero_fill(voltages)
        unit_notes = _scale(voltages, [channels[row] for row in eeg + eog], self.rate_hz, options)
        triggered: list[Marker] = []
        for row in codes:
            found = trigger_markers(row, self.rate_hz, options.trigger_mask)
            triggered += new_markers(found, triggered, within_s=0.5 / self.rate_hz)
        events += new_markers(triggered, events)
        labels = [channel.label for channel in self.channels]
        copies = number_copies(labels).values()
        return EEG(
            voltages[: len(eeg)],
            self.rate_hz,
            tuple(channels[row].label for row in eeg),
            bad_channels=tuple(
                channels[row].label for row in eeg if self.channels[row].label in self.bad_labels
            ),
            eog_uv=voltages[len(eeg) :] if eog else None,
            breaks_s=breaks_s,
            markers=tuple(sorted(events, key=lambda marker: marker.time_s)),
            labels=(*labels, *copies) if options.named_channels else (),
            lost_s=self.lost_s,
            clock_s=self.clock_s,
            is_local=self.is_local,
            notes=(*self.notes, *rate_notes, *naming_notes, *unit_notes, *mark_notes),
        )

    def _sorted(self, options: EEGOptions) -> tuple[list[Channel], list[str]]:
        """Sort the channels. One that is stored twice is read once."""
        labels, channels = [channel.label for channel in self.channels], list(self.channels)
        copies = number_copies(labels)
        for row, label in copies.items():
            kind = channels[row].kind if label in options.rename else "read"
            channels[row] = channels[row]._replace(label=label, kind=kind)
        channels, notes = sort_channels(channels, options)
        same = []
        for row, label in copies.items():
            first = labels.index(labels[row])
            if channels[first].kind != "eeg" or label in (*options.rename, *options.exclude):
                continue
            original, copy = self.load([first, row])
            if not np.array_equal(original, copy, equal_nan=True):
                raise InputError(
                    f"Two channels are called {labels[row]}, and their samples differ. Under [eeg] "
                    f'in study.toml, leave the later one out with exclude = ["{label}"], or give '
                    f'it a name with rename = {{ "{label}" = "..." }}.'
                )
            same.append(labels[row])
        if same:
            notes.append(detailed("Channels that are stored twice were read once.", listed(same)))
        if twice := number_copies([one.label for one in channels if one.kind == "eeg"]):
            raise InputError(
                f"Two channels would be called {next(iter(twice.values())).rpartition(' #')[0]}. "
                "Correct `rename` or `channels` under [eeg] in study.toml."
            )
        return channels, notes

    def _follow(
        self, marks: Sequence[Marker], voltages: np.ndarray, rows: list[int]
    ) -> tuple[tuple[float, ...], list[str]]:
        """Make gaps of the bad stretches, in place, and return the times of the breaks."""
        stretches = [mark for mark in marks if not is_break(mark)]
        blank(voltages, stretches, self.rate_hz)
        for place, row in enumerate(rows):
            if own := self.channel_marks.get(self.channels[row].label):
                blank(voltages[place], own, self.rate_hz)
                stretches += own
        cuts = {sample_at(mark.time_s, self.rate_hz) for mark in marks if is_break(mark)}
        breaks_s = tuple(at / self.rate_hz for at in sorted(cuts) if 0 < at < voltages.shape[1])
        notes = []
        if stretches:
            labels = listed(dict.fromkeys(mark.label for mark in stretches), most=4)
            notes.append(detailed(MARKED_BAD, labels))
        if breaks_s:
            notes.append(detailed(HAS_BREAKS, f"{len(breaks_s)} times"))
        return breaks_s, notes


def _blank_zero_fill(voltages: np.ndarray) -> list[str]:
    """Make gaps where all channels are 0 though some never come near it, as lost packets are."""
    at = np.flatnonzero(voltages[0] == 0) if len(voltages) else np.empty(0, int)
    if not len(at) or not len(at := at[~voltages[:, at].any(axis=0)]):
        return []
    some = voltages[:, :: max(voltages.shape[1] // 997, 1)]
    some = some[:, np.isfinite(some).all(axis=0) & some.any(axis=0)]
    if not some.size or not (np.abs(some).min(axis=1) > some.std(axis=1)).any():
        return []
    voltages[:, at] = np.nan
    return ["Samples that are 0 in all channels count as lost."]


def _scale(
    voltages: np.ndarray, channels: Sequence[Channel], rate_hz: float, options: EEGOptions
) -> list[str]:
    """Bring the rows to microvolts in place, and say what was assumed."""
    stated = [microvolts_per(channel.unit) for channel in channels]
    unit, notes = options.unit, []
    if unit and any(own and own != microvolts_per(unit) for own in stated):
        notes.append(f"Values were read as {unit}, against the unit that the file gives.")
    if not unit and not any(stated):
        unit = _evident_unit(voltages, rate_hz)
        notes.append(f"The file gives no unit, so {unit} were assumed from the EEG's size.")
    for row, own in enumerate(stated):
        if (gain := microvolts_per(unit) if unit else own) not in (None, 1):
            voltages[row] *= gain
    steps_uv = _changes(voltages, 1)
    if not steps_uv.size:
        return notes
    step_uv = float(median(steps_uv))
    is_faint = not unit and step_uv < _LEAST_SWING_UV and _is_faint(voltages, rate_hz, step_uv)
    if is_faint or not _POSSIBLE_STEP_UV[0] < step_uv < _POSSIBLE_STEP_UV[1]:
        unit = unit or channels[0].unit
        step = step_uv / (microvolts_per(unit) or 1)
        fitting = "V" if step < 2e-4 else "mV" if step < 0.2 else "uV" if step < 2e3 else "nV"
        raise InputError(
            f"Its amplitude is impossible for EEG: read as {unit}, the signal moves by "
            f"{step_uv:.2g} µV from sample to sample. Give the true unit under [eeg] in "
            f'study.toml, such as unit = "{fitting}".'
        )
    return notes


def _is_faint(voltages: np.ndarray, rate_hz: float, step_uv: float) -> bool:
    """Whether it has waves, unlike a dead input's noise, but smaller ones than EEG can have."""
    swings_uv = _changes(voltages, round(_SWING_S * rate_hz))
    has_waves = swings_uv.size > 0 and median(swings_uv) > _WAVE_STEPS * step_uv
    return bool(has_waves) and _evident_unit(voltages, rate_hz) != "uV"


def _evident_unit(voltages: np.ndarray, rate_hz: float) -> str:
    """Microvolts, unless no amplifier is as quiet as that would make even the larger swings."""
    swings = _changes(voltages, round(_SWING_S * rate_hz))
    swing = np.quantile(swings, 0.75) if swings.size else np.inf
    return "uV" if swing >= _LEAST_SWING_UV else "mV" if 1e3 * swing >= _LEAST_SWING_UV else "V"


def _changes(voltages: np.ndarray, lag: int) -> np.ndarray:
    """A sample of the changes over `lag` samples, unaffected by offsets and flat channels."""
    lag = min(max(lag, 1), voltages.shape[1] - 1)
    starts = np.arange(64) * (voltages.shape[1] - 1 - lag) // 63
    with np.errstate(invalid="ignore"):
        changes = np.abs(voltages.take(starts + lag, axis=1) - voltages.take(starts, axis=1))
    return changes[np.isfinite(changes) & (changes > 0)]
