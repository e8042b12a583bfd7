"""From each window of live signals to an estimate, or to the reason why there is none."""

import logging
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from affectkit.deploy.calibration import require_ready
from affectkit.deploy.inputs import knows_screen, with_settings
from affectkit.deploy.pipeline import TRAINING_ADVICE, Pipeline
from affectkit.errors import InputError, listed
from affectkit.features.blocks import Block, Features
from affectkit.features.memory import Memory
from affectkit.io.xdf import Stream
from affectkit.live.feeds import Feed, InletFeed, Window
from affectkit.live.listener import FeedStatus, Listener
from affectkit.live.lsl import Outlet
from affectkit.live.sources import Sources, live_recipe
from affectkit.live.windows import Unusable, cut
from affectkit.modalities import MODALITIES, modality_of
from affectkit.models.probabilities import at_prevalence, decide

# How far back the windows reach that settle a doubt about the reference.
HISTORY_S = 20


class Drift:
    """Subtracts how far a running mean has moved from the mean of the first `memory` rows.

    So the session's level at its start, on which calibration rests, is left as it is.
    """

    def __init__(self, memory: float) -> None:
        self._memory = max(memory, 1.0)
        self._moments: dict[str, np.ndarray] = {}

    def remove(self, row: Features) -> Features:
        blocks = {
            name: replace(block, values=block.values - self._update(name, block.values))
            for name, block in row.blocks.items()
        }
        return replace(row, blocks=blocks)

    def _update(self, name: str, values: np.ndarray) -> np.ndarray:
        count, first, running = self._moments.setdefault(name, np.zeros((3, *values.shape)))
        known = ~np.isnan(values)
        count += known
        running += np.where(known, values - running, 0) / count.clip(1, self._memory)
        np.copyto(first, running, where=count <= self._memory)
        return (running - first).astype(values.dtype)


log = logging.getLogger(__name__)


class Quality(NamedTuple):
    """One signal in one window. `notes` say what was repaired, or why it is not `usable`."""

    usable: bool
    lost_percent: float = 100.0
    notes: tuple[str, ...] = ()
    unfamiliar: bool = False


@dataclass(frozen=True)
class Estimate:
    """`predicted` is a class or a rating; where it is None, `reason` says why.

    `clock_s` is the window's end on the LSL clock. `start_s` and `end_s` count from the last break
    in the signal, and are None while no signal comes.
    """

    clock_s: float
    start_s: float | None
    end_s: float | None
    predicted: str | float | None
    probabilities: Mapping[str, float | None]
    quality: Mapping[str, Quality]
    reason: str = ""

    def to_json(self) -> dict[str, Any]:
        return {
            "clock_s": self.clock_s,
            "start_s": self.start_s,
            "end_s": self.end_s,
            "predicted": self.predicted,
            **{f"p_{name}": value for name, value in self.probabilities.items()},
            "status": "no estimate" if self.predicted is None else "ok",
            "reason": self.reason,
            "quality": {modality: one._asdict() for modality, one in self.quality.items()},
        }


class LivePipeline:
    """With `partial`, any usable signal gives an estimate. `drift_s` is the memory of `Drift`."""

    def __init__(
        self,
        pipeline: Pipeline,
        sources: Sources,
        step_s: float,
        partial: bool,
        drift_s: float | None,
    ) -> None:
        self.window_s = pipeline.require_windows("Running live", step_s)
        self.extractors = pipeline.measuring(live_recipe(pipeline, sources)).extractors
        require_ready(pipeline)
        if not partial or len(self.extractors) == 1:
            sources.require_camera(self.extractors)
        if drift_s is not None and not drift_s >= self.window_s:
            raise InputError(
                f"--drift {drift_s:g}: give a time of minutes in seconds, such as 300."
            )
        self.pipeline, self.sources, self.step_s, self.partial = pipeline, sources, step_s, partial
        self.config, self.classes = sources.settings(pipeline), pipeline.model.task.classes
        self._drift = Drift(drift_s / step_s) if drift_s else None
        self._past = Memory(pipeline.recipe.memory_s)
        self._knows_screen = knows_screen(pipeline, with_settings({}, sources.config), borrows=True)
        self._history: deque[float] = deque(maxlen=max(1, round(HISTORY_S / step_s)))
        self._proven: set[str] = set()
        self._told: set[str] = set()

    def estimate(self, status: FeedStatus, now_s: float) -> Estimate:
        window = status.window
        blocks: dict[str, Block] = {}
        quality = {
            modality: Quality(False, notes=(why,)) for modality, why in status.problems.items()
        }
        for modality, feeds in status.feeds.items() if window else ():
            own, quality[modality] = self._measure(modality, feeds, window)
            blocks |= own
        quality = {modality: quality[modality] for modality in self.extractors}
        outputs = np.full(1, np.nan)
        if window and blocks:
            # Each stretch between breaks is a trial. A signal is remembered while another fails.
            place = pd.DataFrame({"trial_id": [window.origin_s], "start_s": [window.start_s]})
            row = Features(place, blocks)
            found = self.pipeline.inspect(row, self._knows_screen, self._history)
            row = self.pipeline.averaged(row, found, self._past)
            row = replace(row, rows=place[[]])  # Its trial is not over, so it is judged alone.
        if blocks and (self.partial or all(one.usable for one in quality.values())):
            row = self.pipeline.model.encode(row)
            row = self._drift.remove(row) if self._drift and not found else row
            (outputs,), doubts = self.pipeline.predict(row, found, self.partial)
            for doubt in doubts:
                one = quality[modality := modality_of(doubt.input)]
                quality[modality] = one._replace(
                    usable=one.usable and self.partial and not doubt.unfamiliar,
                    notes=(doubt.text, *one.notes),
                    unfamiliar=one.unfamiliar or doubt.unfamiliar,
                )
        times = _times(window, now_s)
        if np.isnan(outputs).any():
            faults = (
                f"{name}: {' '.join(one.notes)}" for name, one in quality.items() if not one.usable
            )
            reason = "; ".join(faults) or "the features are incomplete"
            return Estimate(*times, None, dict.fromkeys(self.classes), quality, reason)
        chances = at_prevalence(outputs, self.pipeline.prior)
        (label,) = decide(outputs[None], chances[None], self.pipeline.model.task)
        predicted = self.classes[int(label)] if self.classes else float(label)
        probabilities = dict(zip(self.classes, chances.tolist(), strict=False))
        return Estimate(*times, predicted, probabilities, quality)

    def _measure(
        self, modality: str, feeds: list[Feed], window: Any
    ) -> tuple[dict[str, Block], Quality]:
        """A stream that cannot serve ends the run, unless an earlier one has served."""
        extractor = self.extractors[modality]
        try:
            piece = cut(modality, feeds, window, self.config)
            recording = extractor.prepare(piece.recording)
            if modality == "body" and not self.partial:
                _require_signals(extractor, recording)
            measured, notes = extractor.measure(recording, piece.trial(window))
        except (Unusable, InputError) as error:
            if isinstance(error, InputError) and modality not in self._proven:
                raise refusal(modality, feeds, error) from error
            return {}, Quality(False, notes=(str(error),))
        self._proven.add(modality)
        for note in recording.notes:
            self._tell(note)
        blocks = {
            name: Block(
                np.asarray(one.values, np.float32),
                one.axes,
                MODALITIES[modality].input_of(name) or modality,
            )
            for name, one in measured.items()
        }
        usable = any(one.present[0] for name, one in blocks.items() if name in self.pipeline.layout)
        return blocks if usable else {}, Quality(usable, round(100 * piece.lost, 1), notes)

    def _tell(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            log.info(f"Note: {note}")


def _require_signals(extractor: Any, body: Any) -> None:
    if absent := [signal for signal in extractor.signals if signal not in body.traces]:
        raise Unusable(f"no stream gives {listed(absent)}")


def refusal(modality: str, feeds: list[Feed], error: Exception) -> InputError:
    names = listed(f"'{feed.stream.name}'" for feed in feeds if isinstance(feed, InletFeed))
    cause = TRAINING_ADVICE.sub("", str(error)).strip()  # Those options are not this command's.
    return InputError(
        f"The {modality} from {names or 'the camera'} does not suit the model. {cause} For a live "
        "source, settings of study.toml go into a file for --config."
    )


def _times(window: Window | None, now_s: float) -> tuple[float, float | None, float | None]:
    if window is None:
        return now_s, None, None
    return window.closes_s, round(window.start_s, 6), round(window.start_s + window.length_s, 6)


def run_live(
    estimator: LivePipeline, seconds: float | None, outlet: str | None
) -> Iterator[Estimate]:
    """Estimate for `seconds` or without end, and send each estimate on to the named `outlet`."""
    sources, ends_s = estimator.sources, time.monotonic() + (seconds or np.inf)
    pasts_s = {modality: one.PAST_S for modality, one in estimator.extractors.items()}
    with ExitStack() as stack:
        # One window is too little work for several threads, and waking them causes delays.
        stack.enter_context(threadpool_limits(1))
        listener = stack.enter_context(Listener(pasts_s, sources, estimator.config))
        if outlet:
            sent = Outlet(_description(outlet, estimator), sources.network)
            stack.enter_context(closing(sent))
        for status in listener.windows(estimator.window_s, estimator.step_s):
            estimate = estimator.estimate(status, listener.clock())
            if outlet:
                sent.push(np.array([estimate.clock_s]), np.array([_sample(estimate)], float))
            yield estimate
            if time.monotonic() > ends_s:
                return


def _description(name: str, estimator: LivePipeline) -> Stream:
    outputs = [f"p_{one}" for one in estimator.classes] or ["predicted"]
    labels = (*outputs, *(f"quality_{modality}" for modality in estimator.extractors))
    blank, nothing = ("",) * len(labels), np.empty(0)
    return Stream(name, "Estimates", labels, blank, blank, 0.0, nothing, nothing)


def _sample(estimate: Estimate) -> list[Any]:
    """None becomes NaN. A signal's quality is the share of it that came, and 0 if unusable."""
    outputs: list[Any] = list(estimate.probabilities.values()) or [estimate.predicted]
    return [
        *outputs,
        *(one.usable * (1 - one.lost_percent / 100) for one in estimate.quality.values()),
    ]
