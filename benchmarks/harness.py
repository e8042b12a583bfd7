"""What every benchmark shares: the same cores for both sides, best-of-N timing, one table row."""

import argparse
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

REAL_DATA = Path(os.environ.get("AFFECTKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
AFFECTKIT = [sys.executable, "-m", "affectkit"]
HEADER = f"| Task | Ours | Against | Its time | Ratio | |\n{'|---' * 6}|"
# A peer that takes this long is timed once: warming up is a small part of its time.
SLOW_PEER_S = 3


def is_quick():
    """Whether `--quick` asks for tiny inputs: enough to check agreement, not to measure."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--quick", action="store_true")
    return parser.parse_known_args()[0].quick


@contextmanager
def one_core():
    """Pin this process, and those it starts, to one core (Linux)."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)


def best_time(call, repeats=3, enough_s=float("inf")):
    """Return the shortest of `repeats` wall times in seconds, and the last result.

    A call that takes `enough_s` is not repeated.
    """
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if min(times) >= enough_s:
            break
    return min(times), result


def run_command(command, **environment):
    """Run a command to its end; return wall seconds, and the peak MB of it and its workers."""
    start, peak, ended = time.perf_counter(), [0], threading.Event()
    process = psutil.Popen(
        [str(part) for part in command], env=os.environ | environment, stdout=subprocess.DEVNULL
    )

    def watch():
        while not ended.wait(0.05):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak.append(sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch).start()
    status = process.wait()
    ended.set()
    if status:
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - start, max(peak) / 1e6


def show(task, ours_s, peer="", peer_s=None, remark=""):
    """Print one Markdown row: task, our time, the peer, its time, the ratio, a remark."""
    versus = f"{peer_s:.3g} s | {_figure(peer_s / ours_s)}×" if peer_s else " | "
    print(f"| {task} | {ours_s:.3g} s | {peer} | {versus} | {remark} |", flush=True)


def show_cost(task, seconds, other, other_s, remark=""):
    """Print a row that sets one of our paths against another. Here a low ratio is good."""
    versus = f"{other_s:.3g} s | {_figure(seconds / other_s)} times as long"
    print(f"| {task} | {seconds:.3g} s | {other} | {versus} | {remark} |", flush=True)


def _figure(ratio):
    return f"{ratio:.{1 if ratio >= 1 else 2}f}"


def compare(task, ours, peer, theirs, difference=None, repeats=3):
    """Time two calls side by side. `difference(our_result, their_result)` checks the work."""
    ours_s, our_result = best_time(ours, max(repeats, 2))
    peer_s, their_result = best_time(theirs, repeats, SLOW_PEER_S)
    remark = f"differ by {difference(our_result, their_result):.1e}" if difference else ""
    show(task, ours_s, peer, peer_s, remark)
