"""The feature sets of the eyes, and the quality of a gaze recording."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import mode
from typing import Any, ClassVar, Self

import numpy as np

from affectkit.errors import InputError
from affectkit.features.blocks import Block
from affectkit.features.extractor import Extractor, Facts, Measured, Selection, Trial
from affectkit.features.gaze import sequences, stimulus
from affectkit.features.gaze.areas import AREA_MEASURES, Areas, read_areas
from affectkit.features.gaze.breaks import Breaks
from affectkit.features.gaze.rates import TOO_SLOW, nominal_rate_hz, shared_rate_hz, unsupported
from affectkit.features.gaze.segment import DataLoss, Light, Segment
from affectkit.features.gaze.summary import summarise
from affectkit.features.previews.gaze import preview_gaze
from affectkit.features.previews.preview import Preview
from affectkit.signals.gaze.detection import detect_events, device_kinds
from affectkit.signals.gaze.events import Kind
from affectkit.signals.gaze.options import AreaOptions, EventOptions, PupilOptions
from affectkit.signals.gaze.rates import at_one_rate
from affectkit.signals.gaze.recording import SIDES, Gaze, gaze_position, one_eye
from affectkit.signals.gaze.track import gaze_timeline
from affectkit.study.config import Config

Field = tuple[float, float, float, float]
Row = tuple[np.ndarray, Mapping[str, tuple[str, ...]]]

FACE_SETS = {"areas", "gazetrait_steps"}
USUAL_FIELDS = {"deg": (-32, -18, 32, 18), "px": (0, 0, 1920, 1080), "fraction": (0, 0, 1, 1)}


class GazeExtractor(Extractor):
    """Features of the eyes. `units`, `field` (the map's extent) and `rate_hz` are the files'.

    Faster gaze is resampled to `rate_hz`. Slower gaze lacks the measures that depend on the rate.
    """

    SETS: ClassVar[tuple[str, ...]] = (
        *("gaze", "eyes", "areas", "pupil_steps", "gaze_steps", "gazetrait_steps"),
        *("pupil_trace", "gaze_map"),
    )
    DEFAULT_SETS: ClassVar[tuple[str, ...]] = ("gaze",)
    PAST_S: ClassVar[float] = 1.0

    events: EventOptions = EventOptions()
    pupil: PupilOptions = PupilOptions()
    areas: AreaOptions = AreaOptions()
    units: dict[str, str] = {}  # noqa: RUF012
    field: Field | None = None
    rate_hz: float | None = None

    @classmethod
    def configure(cls, sets: tuple[str, ...], config: Config, selection: Selection) -> Self:
        return cls(
            sets=sets,
            window_s=selection.window_s,
            events=config.table("events", EventOptions),
            pupil=config.table("pupil", PupilOptions),
            areas=read_areas(config),
        )

    def inspect(self, recording: Gaze) -> Facts:
        rate_hz = nominal_rate_hz(recording)
        return {"units": _units(recording), "field": _field(recording), "rate_hz": rate_hz}

    def resolved(self, facts: Mapping[str, Facts]) -> Self:
        units = {
            signal: mode(stated)
            for signal in ("gaze", "pupil")
            if (
                stated := [one["units"][signal] for one in facts.values() if signal in one["units"]]
            )
        }
        with_gaze = [fact for fact in facts.values() if "gaze" in fact["units"]]
        field = mode(tuple(fact["field"]) for fact in with_gaze) if with_gaze else None
        rate_hz = shared_rate_hz(
            [fact["rate_hz"] for fact in with_gaze or facts.values() if fact["rate_hz"]]
        )
        return self.model_copy(update={"units": units, "field": field, "rate_hz": rate_hz})

    def context(self, row: Mapping[str, Any], config: Config) -> Mapping[str, Any]:
        face = stimulus.face_context(row, config) if FACE_SETS & set(self.sets) else {}
        return face | stimulus.brightness_context(row, config, self.pupil)

    def covariates(self, context: Mapping[str, Any]) -> Mapping[str, float]:
        steady = (
            isinstance(context.get("brightness"), float) and self.pupil.brightness_slope is None
        )
        return {"brightness": context["brightness"]} if steady else {}

    def prepare(self, recording: Gaze) -> Gaze:
        for signal, unit in _units(recording).items():
            if self.units.get(signal, unit) != unit:
                raise InputError(
                    f"Its {signal} unit is {unit}, but other recordings have {self.units[signal]}, "
                    "so their features cannot be compared. Export all in the same way, or give "
                    "the units and the screen under [gaze] in study.toml."
                )
        if self.events.detector == "device":
            device_kinds(recording)
        elif recording.positions:
            return replace(recording, events=None)
        return recording

    def quality(self, recording: Gaze) -> Mapping[str, float | str]:
        return _quality(recording, self.events)

    def preview(self, recording: Gaze, spans_s: np.ndarray) -> Preview:
        return preview_gaze(self.prepare(recording), self.events, _field(recording), spans_s)

    def measure(self, recording: Gaze, trial: Trial) -> Measured:
        light, notes = stimulus.read_light(trial.context, self.pupil)
        face = stimulus.read_stimulus_face(trial.context)
        with_face = "landmarks" in trial.context or not self.areas.outlines
        if face is None and (
            "gazetrait_steps" in self.sets or ("areas" in self.sets and with_face)
        ):
            notes.append("No `landmarks` file is named, so the regions of the face are missing.")
        if face is not None and not face.found.all():
            notes.append("Where its `landmarks` file shows no face, gaze on the face is missing.")
        rows = []
        for start_s in trial.starts_s:
            segment = self._segment(recording, trial, start_s, light)
            onset_s = segment.start_s - (start_s - trial.onset_s)
            areas = Areas(segment, self.areas, face, onset_s)
            row = {name: self._row(name, areas, with_face) for name in self.sets if name != "eyes"}
            if "eyes" in self.sets:
                eyes = [
                    self._segment(one_eye(recording, eye), trial, start_s, light) for eye in SIDES
                ]
                row["eyes"] = self._eyes(eyes)
            for name, (values, axes) in row.items():
                lacks = unsupported(axes, segment.rate_hz, self.rate_hz or 0)
                if lacks.any() and not np.isnan(values[lacks]).all():
                    row[name] = np.where(lacks, np.nan, values), axes
                    notes.append(TOO_SLOW)
            rows.append(row)
            notes += segment.notes
        blocks = {
            name: Block(np.array([row[name][0] for row in rows], np.float32), rows[0][name][1])
            for name in self.sets
        }
        return Measured(blocks, tuple(dict.fromkeys(notes)))

    def _segment(self, gaze: Gaze, trial: Trial, start_s: float, light: Light | None) -> Segment:
        if self.window_s is None:
            past_s = min(max(self.PAST_S, self.pupil.baseline_s), start_s)
        else:
            past_s = min(self.PAST_S, start_s - trial.onset_s)
        if light is not None:
            light = light[0] + trial.onset_s - (start_s - past_s), light[1]
        cut = gaze.cut(start_s - past_s, past_s + trial.length_s)
        segment = Segment.of(cut, past_s, self.events, self.pupil, light, self.rate_hz)
        from_device = self.events.detector == "device" or not gaze.positions
        if from_device and gaze.events is not None and segment.loss.allows_events:
            # The whole file tells which kinds the device reports; one row may lack a kind.
            return replace(segment, kinds=device_kinds(gaze))
        return segment

    def _row(self, name: str, areas: Areas, with_face: bool) -> Row:
        segment, baseline_s = areas.segment, self.pupil.baseline_s
        match name:
            case "gaze":
                features = summarise(segment, baseline_s)
                features |= {f"area_{area}": one[0] for area, one in areas.fixed_shares().items()}
                return np.array(list(features.values())), {"feature": tuple(features)}
            case "areas":
                measures = areas.measures(with_face)
                axes = {"area": tuple(measures), "measure": AREA_MEASURES}
                return np.array(list(measures.values())), axes
            case "pupil_steps":
                return _sequence(sequences.pupil_steps(segment, baseline_s))
            case "gaze_steps":
                return _sequence(sequences.gaze_steps(segment))
            case "gazetrait_steps":
                shares = areas.face_shares(sequences.GAZETRAIT_STEPS)
                return _sequence(sequences.gazetrait_steps(segment, shares))
            case "pupil_trace":
                change = segment.pupil(sequences.TRACE_STEPS) - segment.pupil_baseline(baseline_s)
                return change, {"step": _steps(len(change))}
            case _:
                return _map(segment, self.field or USUAL_FIELDS["deg"])

    def _eyes(self, segments: list[Segment]) -> Row:
        left, right = (summarise(segment, self.pupil.baseline_s) for segment in segments)
        names = tuple(name for name in left if not set(SIDES) & set(name.split("_")))
        return np.array([[left[name], right[name]] for name in names]), {
            "feature": names,
            "eye": SIDES,
        }


def _sequence(series: sequences.Series) -> Row:
    values = np.column_stack(list(series.values()))
    return values, {"step": _steps(len(values)), "feature": tuple(series)}


def _steps(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, count + 1)))


def _map(segment: Segment, field: Field) -> Row:
    """Cells are labelled by their centres."""
    axes = {}
    for axis, cells, limits in zip(
        "yx", sequences.MAP_SHAPE, (field[1::2], field[::2]), strict=True
    ):
        axes[axis] = tuple(f"{centre:.5g}" for centre in np.linspace(*limits, 2 * cells + 1)[1::2])
    return sequences.gaze_map(segment, field), axes


def _units(gaze: Gaze) -> dict[str, str]:
    has_positions = bool(gaze.positions) or gaze.events is not None
    units: dict[str, str] = {"gaze": gaze.position_unit} if has_positions else {}
    return units | ({"pupil": gaze.pupil_unit} if gaze.pupils else {})


def _field(gaze: Gaze) -> Field:
    """The screen, or failing that a usual one, as left, top, right and bottom."""
    if gaze.wraps:
        return (-180.0, -90.0, 180.0, 90.0)
    corners = gaze.screen.convert([[0, 0], [1, 1]], "fraction", gaze.position_unit)
    field = USUAL_FIELDS[gaze.position_unit] if corners is None else corners.ravel()
    left, top, right, bottom = (round(float(edge), 1) for edge in field)
    return left, top, right, bottom


def _quality(gaze: Gaze, options: EventOptions) -> dict[str, float | str]:
    """Rate, loss, noise and event rates; a figure that the recording cannot give is left out."""
    figures: dict[str, float | str] = {"eyes": ", ".join({**gaze.positions, **gaze.pupils})}
    even, timeline = at_one_rate(gaze), None
    if len(gaze.time_s) > 1:
        timeline = gaze_timeline(even.time_s, even.resumes_s)
        loss = DataLoss.of(even, timeline, 0, gaze.duration_s)
        figures |= {"rate_hz": timeline.rate_hz, "lost_percent": 100 * loss.share}
    if gaze.positions:
        steps = np.abs(np.diff(gaze_position(gaze)))
        if not np.isnan(steps).all():
            figures[f"noise_{gaze.position_unit}"] = float(np.nanmedian(steps))
    events, kinds, _ = detect_events(gaze, options)
    duration_s = Breaks.of(even, timeline).tracked_s(0, gaze.duration_s)
    for kind in (Kind.FIXATION, Kind.BLINK):
        if kind in kinds and duration_s > 0:
            figures[f"{kind.name.lower()}s_per_min"] = (
                60 * (events["kind"] == kind).sum() / duration_s
            )
    return figures
