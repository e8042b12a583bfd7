"""Eye trackers' files, recognised by their content."""

from pathlib import Path
from typing import TYPE_CHECKING

from affectkit.io.gaze.options import GazeOptions

if TYPE_CHECKING:
    from affectkit.signals.gaze.recording import Gaze

_DEFAULTS = GazeOptions()


def recognises(path: Path) -> bool:
    """Whether a file seems to hold gaze, going by its name and its first lines."""
    from affectkit.io.gaze import formats

    return formats.recognises(path)


def read_gaze(path: str | Path, options: GazeOptions | None = None) -> "Gaze":
    """Read an eye tracker's export: a file, gzipped or not, or a Pupil Labs folder."""
    from affectkit.io.gaze.formats import read_raw
    from affectkit.io.gaze.raw import to_gaze

    options = options or _DEFAULTS
    return to_gaze(read_raw(Path(path), options), options)


def companions(path: str | Path) -> list[Path]:
    """The other files that `read_gaze` may read for this one."""
    from affectkit.io.gaze.formats import other_files

    return other_files(Path(path))
