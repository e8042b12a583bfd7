"""How good an eye-tracking recording is, for `affectkit check`."""

import numpy as np

from affectkit.features.gaze.loss import Loss
from affectkit.signals.gaze.detection import detect_events
from affectkit.signals.gaze.events import Kind
from affectkit.signals.gaze.eyes import gaze_position
from affectkit.signals.gaze.options import EventOptions
from affectkit.signals.gaze.recording import Gaze
from affectkit.signals.gaze.track import Clock


def gaze_quality(gaze: Gaze, options: EventOptions) -> dict[str, float | str]:
    """Rate, loss, noise and event rates; a figure that the recording cannot give is left out."""
    figures: dict[str, float | str] = {"eyes": ", ".join({**gaze.positions, **gaze.pupils})}
    duration_s = gaze.duration_s
    if len(gaze.time_s) > 1:
        clock = Clock.of(gaze.time_s)
        loss = Loss.of(gaze, clock, 0, duration_s)
        duration_s = loss.recorded_s
        figures |= {"rate_hz": clock.rate_hz, "lost_percent": 100 * loss.share}
    if gaze.positions:
        steps = np.abs(np.diff(gaze_position(gaze)))
        if not np.isnan(steps).all():
            figures[f"noise_{gaze.position_unit}"] = float(np.nanmedian(steps))
    events, kinds, _ = detect_events(gaze, options)
    for kind in (Kind.FIXATION, Kind.BLINK):
        if kind in kinds and duration_s:
            figures[f"{kind.name.lower()}s_per_min"] = (
                60 * (events["kind"] == kind).sum() / duration_s
            )
    return figures
