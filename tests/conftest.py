import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.loopback import write_lsl_settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

BESIDE_CHECKOUT = Path(__file__).parents[2] / "shared" / "data"
LONGEST = ("test_contract.py", "test_manual.py", "test_verdict.py")


def pytest_collection_modifyitems(items):
    """Start the longest files first, so that parallel workers finish together."""
    items.sort(key=lambda item: item.path.name not in LONGEST)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real recordings, whose licences keep them out of the repository."""
    folder = Path(os.environ.get("AFFECTKIT_DATA", BESIDE_CHECKOUT))
    if not folder.is_dir():
        pytest.skip("real recordings are absent; point AFFECTKIT_DATA at them")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory, worker_id):
    """Keep tests out of the user's own feature cache. Parallel workers share theirs."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFFECTKIT_CACHE", str(folder / "shared-cache"))
        yield


@pytest.fixture(scope="session", autouse=True)
def loopback(tmp_path_factory):
    """LSL reads its settings once a process, so they must be there before any test uses it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LSLAPICFG", write_lsl_settings(tmp_path_factory.mktemp("lsl")))
        yield
