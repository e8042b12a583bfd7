import pytest

from affectkit.io.gaze import GazeOptions, read_gaze
from tests.io.gaze.exports import write_files


@pytest.fixture
def read(tmp_path):
    """Read a text, or the first of several by name, with options as in study.toml."""

    def read(files, **options):
        files = {"export.txt": files} if isinstance(files, str) else files
        return read_gaze(write_files(tmp_path, files), GazeOptions(**options))

    return read
