"""The processes that join a command's threads change nothing but its speed."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest

from affectkit.errors import InputError
from affectkit.workers import Workers, standby
from tests.studies import write_edf_study


def where(shared, job):
    time.sleep(0.01)
    return job, shared.sum(), os.getpid()


def until_joined(work):
    """The results of the first run in which another process took part."""
    for _ in range(200):
        results = list(Workers(2).map(work, range(50), ""))
        if {pid for *_, pid in results} != {os.getpid()}:
            return results
    raise AssertionError("No process joined.")


def dies_elsewhere(home, job):
    time.sleep(0.01)
    if os.getpid() != home:
        os._exit(1)
    return job


def refuses(job):
    time.sleep(0.01)
    if job >= 30:
        raise InputError(f"Job {job} is wrong.")


@pytest.fixture
def joined():
    with standby.standing_by(1, "numpy"):
        yield until_joined(partial(where, np.arange(4)))


def test_results_keep_their_order_and_each_run_its_own_data(joined):
    assert [one[:2] for one in joined] == [(job, 6) for job in range(50)]
    assert {total for _, total, _ in until_joined(partial(where, np.arange(5)))} == {10}


def test_what_cannot_or_should_not_be_copied_stays_in_threads(joined, monkeypatch):
    closed = Workers(2).map(lambda job: where(np.ones(1), job), range(50), "")
    assert {pid for *_, pid in closed} == {os.getpid()}
    monkeypatch.setattr(standby, "MOST_SHARED_BYTES", 100)
    large = Workers(2).map(partial(where, np.ones(20)), range(50), "")
    assert {pid for *_, pid in large} == {os.getpid()}
    assert not standby._standing


def test_a_mistake_keeps_its_message(joined):
    with pytest.raises(InputError, match=r"Job 3\d is wrong"):
        list(Workers(2).map(refuses, range(50), ""))


def test_no_job_is_lost_with_a_process(joined):
    for _ in range(2):
        work = partial(dies_elsewhere, os.getpid())
        assert list(Workers(2).map(work, range(50), "")) == list(range(50))


def loaded(module):
    return os.getpid(), module in sys.modules


def test_an_idle_process_imports_what_a_later_call_needs():
    with standby.standing_by(1, "numpy", "wave"):
        for _ in range(100):
            if (found := standby.elsewhere(loaded, "wave"))[1]:
                break
            time.sleep(3 * standby.IDLE_S)
        assert found == (standby._standing[0].process.pid, True)
        assert standby.elsewhere(dies_elsewhere, os.getpid(), 7) == 7
    assert standby.elsewhere(loaded, "numpy") == (os.getpid(), True)


def bulky(shared, job):
    if job == 40:
        raise InputError("Wrong.")
    return np.ones(10**6)


@pytest.mark.parametrize("waits", [False, True])
def test_an_error_ends_them_at_once_whatever_is_on_its_way(waits):
    with pytest.raises(InputError), standby.standing_by(1, "numpy"):
        if waits:
            until_joined(partial(where, np.ones(1)))
        process = standby._standing[0].process
        list(Workers(2).map(partial(bulky, np.ones(10**6)), range(80), ""))
    process.join(30)
    assert process.exitcode


def test_a_command_gives_the_same_table_as_on_one_core(tmp_path):
    write_edf_study(tmp_path / "study", people=6, trials=20)
    command = [sys.executable, "-m", "affectkit", "features", "study", "--no-cache"]
    for jobs in (1, 2):
        more = [f"--jobs={jobs}", f"--out={jobs}.csv"]
        done = subprocess.run([*command, *more], cwd=tmp_path, check=True, capture_output=True)
        assert not done.stderr.strip()
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / f"{jobs}.csv") for jobs in (1, 2)))


@pytest.mark.skipif(os.name == "nt", reason="Sends POSIX signals.")
@pytest.mark.parametrize("ending", ["ctrl-c", "kill"])
def test_they_end_with_the_command(tmp_path, ending):
    psutil = pytest.importorskip("psutil")
    command = [sys.executable, "-m", "affectkit", "demo", "--jobs=2"]
    # A shell's background job ignores Ctrl-C, and would pass that on.
    hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=hear
    ) as parent:
        while parent.poll() is None and not any(tmp_path.iterdir()):
            time.sleep(0.05)
        children = psutil.Process(parent.pid).children()
        if ending == "kill":
            parent.kill()
        else:
            os.killpg(parent.pid, signal.SIGINT)
        printed = parent.communicate(timeout=60)[1]  # Returns once no process holds the pipe.
    assert children
    assert b"Traceback" not in printed
