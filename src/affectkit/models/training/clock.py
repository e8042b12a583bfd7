"""Tells the user, at its start, that a run will be long."""

import logging
import time
from typing import ClassVar

import numpy as np
import torch

LONG_RUN_S = 120
TIMED_STEPS = 9
SLOW_START_S = 2


class Clock:
    """Times a few early steps. Folds take alike, so a process speaks only once for a model."""

    announced: ClassVar[set[str]] = set()

    def __init__(self, name: str, most_steps: int, device: torch.device, advice: str) -> None:
        self.name = name
        self.most_steps = most_steps
        self.device = device
        self.advice = advice
        self._times_s: list[float] = []

    def tick(self, step: int) -> None:
        if step > TIMED_STEPS or self.name in self.announced:
            return
        self._times_s.append(self._now_s())
        # The first step loads libraries, and on a GPU an early one records the graph.
        slow = self._times_s[-1] - self._times_s[0] > SLOW_START_S and self.device.type == "cpu"
        if slow or step == TIMED_STEPS:
            run_s = np.diff(self._times_s).min() * self.most_steps
            if run_s > LONG_RUN_S:
                self.announced.add(self.name)
                logging.getLogger("affectkit").warning(
                    "%s takes up to %.0f minutes a fold on this %s. %s",
                    self.name,
                    run_s / 60,
                    "GPU" if self.device.type == "cuda" else "CPU",
                    self.advice,
                )

    def _now_s(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()
