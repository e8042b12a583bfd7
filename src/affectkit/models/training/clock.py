"""Tells the user, at its start, that a run will be long."""

import logging
import time
from typing import ClassVar

import torch

LONG_RUN_S = 120
# The steps before these allocate memory and record the CUDA graph.
FIRST_TIMED_STEP, LAST_TIMED_STEP = 4, 9


class Clock:
    """Times a few early steps. Folds take alike, so a process speaks only once for a model."""

    announced: ClassVar[set[str]] = set()

    def __init__(self, name: str, most_steps: int, device: torch.device, advice: str) -> None:
        self.name = name
        self.most_steps = most_steps
        self.device = device
        self.advice = advice

    def tick(self, step: int) -> None:
        if step == FIRST_TIMED_STEP:
            self._start_s = self._now_s()
        elif step == LAST_TIMED_STEP and self.name not in self.announced:
            step_s = (self._now_s() - self._start_s) / (LAST_TIMED_STEP - FIRST_TIMED_STEP)
            if step_s * self.most_steps > LONG_RUN_S:
                self.announced.add(self.name)
                logging.getLogger("affectkit").warning(
                    "%s takes up to %.0f minutes a fold on this %s. %s",
                    self.name,
                    step_s * self.most_steps / 60,
                    "GPU" if self.device.type == "cuda" else "CPU",
                    self.advice,
                )

    def _now_s(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()
