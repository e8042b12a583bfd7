"""Features that a benchmark supplies, cut to our rows."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from affectkit.errors import InputError, listed, suggest
from affectkit.features.blocks import Block
from affectkit.features.extractor import Extractor, Measured, Selection, Trial
from affectkit.signals.shipped import Shipped
from affectkit.signals.spans import span_means
from affectkit.study.config import Config

# Sets that keep the course of a benchmark's set within a row. All rows have the same number of
# steps, because a trial's length can give its label away.
SEQUENCES = {"eye_steps": "eye_features"}
STEPS = 32


class ShippedExtractor(Extractor):
    """A row is the mean of the benchmark's windows that it overlaps. The study lists the sets."""

    SETS = ()
    DEFAULT_SETS = ()

    channels: tuple[str, ...] = ()
    bands: tuple[str, ...] = ()

    @classmethod
    def configure(cls, sets: tuple[str, ...], config: Config, selection: Selection) -> Self:
        return cls(
            sets=sets,
            window_s=selection.window_s,
            channels=selection.channels,
            bands=selection.bands,
        )

    def measure(self, recording: Shipped, trial: Trial) -> Measured:
        sources = {SEQUENCES.get(name, name) for name in self.sets}
        if not isinstance(recording, Shipped) or not recording.values.keys() >= sources:
            raise InputError(
                f"This needs a benchmark's own '{listed(self.sets)}' features, which the file does "
                "not hold. Name the folder of features that the model was trained on."
            )
        starts = np.floor(trial.starts_s / recording.window_s + 1e-6).astype(int)
        stops = np.ceil((trial.starts_s + trial.length_s) / recording.window_s - 1e-6).astype(int)
        blocks = {
            name: self._selected(name, _block(recording, name, starts, stops)) for name in self.sets
        }
        if (self.window_s or recording.window_s) % recording.window_s == 0:
            return Measured(blocks)
        note = (
            f"The benchmark's features last {recording.window_s:g} s each, so windows share them."
        )
        return Measured(blocks, (note,))

    def quality(self, recording: Shipped) -> Mapping[str, float | str]:
        values = next(iter(recording.values.values()))
        return {"windows": len(values), "lost_percent": 100 * float(np.isnan(values).mean())}

    def _selected(self, name: str, block: Block) -> Block:
        if self.channels and "pair" in block.axes:
            raise InputError(
                f"The benchmark does not say which electrodes each row of '{name}' pairs, so "
                "--channels cannot apply. Leave it out, or use the raw signals."
            )
        for axis, wanted in (("channel", self.channels), ("band", self.bands)):
            if wanted and axis in block.axes:
                known = {label.casefold(): label for label in block.axes[axis]}
                if absent := [label for label in wanted if label.casefold() not in known]:
                    raise InputError(
                        f"The benchmark's features have no {axis} '{absent[0]}'. "
                        + suggest(absent[0], known.values())
                    )
                block = block.select(axis, [known[label.casefold()] for label in wanted])
        return block


def _block(recording: Shipped, name: str, starts: np.ndarray, stops: np.ndarray) -> Block:
    if name not in SEQUENCES:
        return Block(span_means(recording.values[name], starts, stops), recording.axes[name])
    source, edges = SEQUENCES[name], np.linspace(starts, stops, STEPS + 1, axis=1).astype(int)
    firsts = edges[:, :-1]
    means = span_means(recording.values[source], firsts, np.maximum(edges[:, 1:], firsts + 1))
    return Block(means, {"step": tuple(map(str, range(STEPS))), **recording.axes[source]})
