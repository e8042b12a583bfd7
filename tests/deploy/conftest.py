import pytest

import affectkit as ak
from tests.cli.conftest import run  # noqa: F401
from tests.deploy.labs import Headband, write_muse_study
from tests.studies import write_edf_study


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """The file of a model of whole trials, beside its study."""
    folder = tmp_path_factory.mktemp("study")
    write_edf_study(folder)
    ak.train(folder, "state", out=folder / "model")
    return folder / "model"


@pytest.fixture(scope="session")
def muse_study(tmp_path_factory):
    return write_muse_study(tmp_path_factory.mktemp("muse"))


@pytest.fixture(scope="session")
def windowed(muse_study):
    """The file of a model of 2 s windows."""
    ak.train(muse_study, "state", out=muse_study / "windowed", window=2)
    return muse_study / "windowed"


@pytest.fixture
def headband():
    """Switches headbands on, and off at the end, so that no other test finds them."""
    made = []
    yield lambda **settings: made.append(Headband(**settings)) or made[-1]
    for one in made:
        one.switch_off()
