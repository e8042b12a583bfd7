"""Where a row's gaze went: fixed areas of interest, and the regions of the face being watched."""

from dataclasses import dataclass

import numpy as np

from affectkit.errors import InputError
from affectkit.features.gaze.segment import Segment
from affectkit.features.gaze.summary import describe, rate
from affectkit.signals.face.recording import Face
from affectkit.signals.gaze.areas import FACE_AREAS, face_area, in_polygon
from affectkit.signals.gaze.events import Kind
from affectkit.signals.gaze.options import AreaOptions
from affectkit.signals.gaze.recording import Gaze, as_complex
from affectkit.signals.spans import Spans
from affectkit.study.config import Config

AREA_MEASURES = ("gaze_share", "fixation_share", "fixation_rate", "fixation_duration_s")
# Gaze is matched to face regions once per step, because convex hulls are slow.
FACE_STEP_S = 1 / 60
# For each unit, the range of an area's largest coordinate beyond which another unit is meant.
_REACHES = {"px": (1, np.inf), "fraction": (0, 10), "deg": (0, 360)}


def read_areas(config: Config) -> AreaOptions:
    """The `[areas]` table, if each of its areas is one that gaze could fall in."""
    options = config.table("areas", AreaOptions)
    least, most = _REACHES[options.unit]
    for name, outline in options.outlines.items():
        if name in options.rectangles and name in options.polygons:
            raise InputError(
                f"{config.path} [areas]: '{name}' is both a rectangle and a polygon. Rename one."
            )
        if not least < np.abs(outline).max() <= most:
            raise InputError(
                f"{config.path} [areas]: the corners of '{name}' do not fit the unit "
                f'{options.unit}. Give theirs as unit = "px", "fraction" or "deg".'
            )
    return options


@dataclass(frozen=True, eq=False)
class Areas:
    """Measures of one row's areas of interest. `stimulus_onset_s` is on the segment's clock."""

    segment: Segment
    options: AreaOptions
    face: Face | None = None
    stimulus_onset_s: float = 0.0

    def fixed_shares(self) -> dict[str, np.ndarray]:
        """The share of looking time in each fixed area, shape (1,)."""
        positions, edges_s = self.segment.positions, self.segment.edges(1)
        hits = self._fixed_hits(positions.values)
        return {name: positions._replace(values=hit).mean(edges_s) for name, hit in hits.items()}

    def face_shares(self, steps: int) -> dict[str, np.ndarray]:
        """The share of each step's looking time on each region of the face, shape (steps,)."""
        positions, edges_s = self.segment.positions, self.segment.edges(steps)
        _, first, same = np.unique(
            positions.onsets_s // FACE_STEP_S, return_index=True, return_inverse=True
        )
        hits = self._face_hits(Spans(*(one[first] for one in positions)))
        return {
            name: positions._replace(values=hit[same]).mean(edges_s) for name, hit in hits.items()
        }

    def measures(self, with_face: bool) -> dict[str, list[float]]:
        """The `AREA_MEASURES` of each area."""
        ended = self.segment.ended(Kind.FIXATION)
        fixations = Spans.of_events(ended, ended["x"] + 1j * ended["y"])
        shares, hits = self.fixed_shares(), self._fixed_hits(fixations.values)
        if with_face:
            shares |= {f"face_{name}": one for name, one in self.face_shares(1).items()}
            hits |= {f"face_{name}": one for name, one in self._face_hits(fixations).items()}
        is_whole = np.isin(ended["onset_s"], self.segment.whole(Kind.FIXATION)["onset_s"])
        per_s, measures = rate(self.segment, Kind.FIXATION), {}
        for name, hit in hits.items():
            (share,) = describe(name, hit, "mean").values()
            (mean_s,) = describe(name, ended["duration_s"][is_whole & (hit == 1)], "mean").values()
            measures[name] = [shares[name][0], share, share * per_s, mean_s]
        return measures

    def _fixed_hits(self, points: np.ndarray) -> dict[str, np.ndarray]:
        if not len(points):
            return dict.fromkeys(self.options.outlines, np.empty(0))
        gaze = self.segment.gaze
        hits = {}
        for name, outline in self.options.outlines.items():
            corners = _corners(outline, self.options, gaze)
            if gaze.wraps:  # An area may reach past 180 degrees, over the seam.
                left = corners.real.min()
                points = left + (points.real - left) % 360 + 1j * points.imag
            hits[name] = in_polygon(points, corners).astype(float)
        return hits

    def _face_hits(self, positions: Spans) -> dict[str, np.ndarray]:
        face, options = self.face, self.options
        areas = np.full(len(positions.values), -1)
        if face is not None and face.landmarks_px is not None and len(areas):
            times_s = (positions.onsets_s + positions.ends_s) / 2 - self.stimulus_onset_s
            frames = np.maximum(np.searchsorted(face.times_s, times_s, side="right") - 1, 0)
            on_screen_px = face.landmarks_px[frames] * options.stimulus_scale
            landmarks = self.segment.gaze.from_pixels(on_screen_px + options.stimulus_origin_px)
            areas = face_area(positions.values, as_complex(landmarks), options.face_margin)
            # A photograph stays on the screen; a video's frame does not.
            if len(face.times_s) > 1:
                away_s = np.abs(times_s - face.times_s[frames])
                areas[away_s > face.held_s[frames] + face.frame_s] = -1
        return {
            name: np.where(areas < 0, np.nan, areas == index)
            for index, name in enumerate(FACE_AREAS)
        }


def _corners(
    outline: tuple[tuple[float, float], ...], options: AreaOptions, gaze: Gaze
) -> np.ndarray:
    corners = gaze.screen.convert(outline, options.unit, gaze.position_unit)
    if corners is None:
        raise InputError(
            f"The areas are in {options.unit} and the gaze is in {gaze.position_unit}. In "
            "study.toml, give screen_px, screen_mm and distance_mm under [gaze], or write the "
            f'areas with unit = "{gaze.position_unit}".'
        )
    return as_complex(corners)
