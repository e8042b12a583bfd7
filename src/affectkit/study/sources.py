"""Where a trial's recording comes from. Nothing is read until it is needed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Self

from affectkit.signals.recording import Recording
from affectkit.study.config import Config

# Named, not imported: a study of EEG should not wait for the video libraries.
READERS = {
    "eeg": ("affectkit.io.eeg:read_eeg", "affectkit.io.eeg.options:EEGOptions"),
    "gaze": ("affectkit.io.gaze:read_gaze", "affectkit.io.gaze.options:GazeOptions"),
    "face": ("affectkit.io.face:read_face", "affectkit.io.face.options:FaceOptions"),
    "body": ("affectkit.io.body:read_body", "affectkit.io.body.options:BodyOptions"),
    "image": ("affectkit.io.image:read_image", "affectkit.io.image.options:ImageOptions"),
}
MODALITIES = tuple(READERS)
STREAMS = ("eeg", "gaze", "body", "face")  # Those with a time axis, the usual leader first.

PartsReader = Callable[[Path, Config], Mapping[str, Recording]]


@dataclass(frozen=True)
class Source:
    """A file, or one `part` of a file that holds several recordings.

    Without a `reader` the format is recognised from the file. A `reader` is a module-level function
    that returns every part by name, and is called once for all of them. A recording that is
    already `in_memory` has a `path` only as its name. `companions` are the other files that a
    `reader` opens.
    """

    path: Path
    part: str = ""
    reader: PartsReader | None = None
    in_memory: Recording | None = None
    companions: tuple[Path, ...] = ()

    def __str__(self) -> str:
        return f"{self.path} ({self.part})" if self.part else str(self.path)

    @property
    def whole(self) -> Self:
        return replace(self, part="")

    def files(self, modality: str) -> list[Path]:
        """Every file whose content decides what `read` returns."""
        if self.in_memory is not None:
            return []
        companions = getattr(import_module(f"affectkit.io.{modality}"), "companions", None)
        return [self.path, *self.companions, *(companions(self.path) if companions else ())]

    def read(self, modality: str, config: Config) -> Mapping[str, Recording]:
        """Return the file's recordings by part; an ordinary file has the one part ''."""
        if self.in_memory is not None:
            return {"": self.in_memory}
        if self.reader:
            return self.reader(self.path, config)
        read, options = (resolve_name(name) for name in READERS[modality])
        return {"": read(self.path, config.table(modality, options))}
