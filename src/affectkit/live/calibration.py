"""Keep the first minutes of the streams in memory, as a study to calibrate on."""

import logging
import time
from pathlib import Path

from affectkit.deploy.calibration import require_uncalibrated
from affectkit.deploy.inputs import study_of_sources
from affectkit.deploy.pipeline import Pipeline
from affectkit.errors import InputError
from affectkit.live.estimates import refusal
from affectkit.live.listener import FeedStatus, Listener
from affectkit.live.sources import Sources, live_recipe
from affectkit.live.windows import Unusable, cut
from affectkit.study.config import Config
from affectkit.study.sources import Source
from affectkit.study.study import Study

LONGEST_S = 1800
MOST_TRIES = 3
AT_REST = "The person should rest, as people did in the rest recordings of training."
IN_SESSION = "They must mix the states as the training sessions did; one state gives chance."

log = logging.getLogger(__name__)


def record_calibration(pipeline: Pipeline, sources: Sources, seconds: float) -> Study:
    """Record one unbroken stretch; after a break in the signal it starts again."""
    require_uncalibrated(pipeline)
    recipe, calibration = live_recipe(pipeline, sources), pipeline.model.task.calibration
    if calibration.uses_labels:
        raise InputError(
            f"Calibration '{calibration}' needs labelled trials, which a stream lacks. Record "
            "them, and give `calibrate` their table."
        )
    sources.require_camera(recipe.extractors)
    window_s = pipeline.require_windows("A stream")
    session = (
        calibration.trials_needed(pipeline.model.task.categories) * pipeline.card["rows_per_trial"]
    )
    windows = session if calibration.uses_session else 1
    shortest_s = window_s + (windows - 1) * (recipe.step_s or window_s)
    if not shortest_s <= seconds <= LONGEST_S:
        raise InputError(
            f"--seconds {seconds:g}: calibration '{calibration}' takes from {shortest_s:.0f} to "
            f"{LONGEST_S} s for this model."
        )
    log.info(f"Recording {seconds:g} s. {AT_REST if calibration.uses_rest else IN_SESSION}")
    config = sources.settings(pipeline)
    with Listener(dict.fromkeys(recipe.extractors, 0.0), sources, config) as listener:
        told, latest_s = None, time.monotonic() + sources.wait + MOST_TRIES * seconds
        for status in listener.windows(seconds, seconds):
            if status.window:
                trial = _as_sources(status, config)
                return study_of_sources([trial], config, calibration.uses_rest, "the streams")
            if time.monotonic() > latest_s:
                raise InputError(
                    f"The signals never ran for {seconds:g} s without a break ({_faults(status)}). "
                    "Lower --seconds, or give `calibrate` the recordings as files."
                )
            if told != (told := _faults(status)):
                log.info(f"Waiting ({told}).")
    raise InputError(f"The video is shorter than {seconds:g} s. Lower --seconds.")


def _as_sources(status: FeedStatus, config: Config) -> dict[str, Source]:
    if status.problems or status.window is None:
        raise InputError(
            f"A signal is missing ({_faults(status)}). Mend that, and calibrate again."
        )
    sources = {}
    for modality, feeds in status.feeds.items():
        try:
            recording = cut(modality, feeds, status.window, config).recording
        except (Unusable, InputError) as error:
            raise refusal(modality, feeds, error) from error
        sources[modality] = Source(Path(f"{modality} stream"), in_memory=recording)
    return sources


def _faults(status: FeedStatus) -> str:
    return "; ".join(f"{modality}: {why}" for modality, why in status.problems.items())
