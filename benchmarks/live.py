"""Live estimates from 62 EEG channels and gaze, through real LSL outlets on loopback, on one core.

The delay runs from just before a window's last samples are pushed to the estimate being handed
over, and includes the sending and a reader of the estimates' outlet. The next samples are pushed
at once, so an hour of signal takes a few minutes.
"""

import os
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import psutil

import affectkit as ak
from affectkit.io.eeg import from_array
from affectkit.live.lsl import Outlet, open_lsl
from affectkit.modalities import live_sources
from affectkit.simulate.gaze import simulate_gaze
from benchmarks.harness import is_quick, one_core
from tests.loopback import write_lsl_settings

EEG_HZ, GAZE_HZ, WINDOW_S, STEP_S, LOOP_S = 200, 120, 2, 0.25, 60
WARM_STEPS = 20
ROWS = {"Fp": "1z2", "AF": "34", "PO": "753z468", "O": "1z2", "FT": "78", "T": "78", "TP": "78"}
ROWS |= {"F": "7531z2468", "FC": "531z246", "C": "531z246", "CP": "531z246", "P": "7531z2468"}
CHANNELS = [row + place for row, places in ROWS.items() for place in places] + ["PO9", "PO10"]


def recordings(seconds, label, seed):
    samples = np.random.default_rng(seed).normal(0, 10 + label, (62, seconds * EEG_HZ))
    return {
        "eeg": from_array(samples, rate_hz=EEG_HZ, channels=CHANNELS, unit="uV"),
        "gaze": simulate_gaze(seconds, GAZE_HZ, seed=seed, pupil_mm=3.5 + 0.1 * label),
    }


def study():
    return pd.DataFrame(
        {"subject": f"p{seed % 3}", "state": "ab"[seed % 2]} | recordings(8, seed % 2, seed)
        for seed in range(18)
    )


def stream_through(model, seconds):
    """Return each step's delay in ms, the process's memory in MB by minute, and the estimates."""
    signals, lsl = recordings(LOOP_S, 1, seed=99), open_lsl(network=False)
    playables = [
        one
        for name in model.card["inputs"]
        for one in resolve_name(live_sources()[name].replay)(signals[name], 0, LOOP_S)
    ]
    delays_ms, memory_mb, first = [], [], []
    with ExitStack() as stack:
        outlets = [
            stack.enter_context(closing(Outlet(stream, False, options.model_dump_json())))
            for stream, options in playables
        ]
        estimates = stack.enter_context(closing(model.live(STEP_S, outlet="estimates")))
        while not all(outlet.is_read for outlet in outlets):
            next(estimates)
        reader = lsl.StreamInlet(lsl.resolve_streams(30, name="estimates")[0])
        reader.open_stream(30)
        origin_s = lsl.local_clock()
        for step in range(round(seconds / STEP_S)):
            loops, into_s = divmod(step * STEP_S, LOOP_S)
            pushed_s = time.perf_counter()
            for outlet, (stream, _) in zip(outlets, playables, strict=True):
                new = slice(*np.searchsorted(stream.times_s + 1e-9, [into_s, into_s + STEP_S]))
                outlet.push(origin_s + loops * LOOP_S + stream.times_s[new], stream.values[new])
            if (step + 1) * STEP_S >= WINDOW_S:
                estimate = next(one for one in estimates if one.start_s is not None)
                delays_ms.append(1000 * (time.perf_counter() - pushed_s))
                first += [estimate.probabilities["b"]] if len(first) < WARM_STEPS else []
            reader.flush()
            if into_s + STEP_S == LOOP_S:
                memory_mb.append(psutil.Process().memory_info().rss / 2**20)
    table = pd.DataFrame([{"subject": "new"} | signals]).assign(duration=10)
    predicted = model.predict_in_full(table, step=STEP_S, cache=False).windows["p_b"]
    return delays_ms[WARM_STEPS:], memory_mb, np.abs(predicted[:WARM_STEPS] - first).max()


def main():
    seconds = LOOP_S if is_quick() else 3600
    with tempfile.TemporaryDirectory() as folder, one_core():
        os.environ["LSLAPICFG"] = write_lsl_settings(Path(folder))
        print("| model | inputs | median | 99th percentile | memory | against `predict` |")
        for name in ("auto", "attgraph:paper=true,epochs=2"):
            model = ak.train(study(), "state", name, window=WINDOW_S, jobs=1, cache=False)
            delays_ms, memory_mb, difference = stream_through(model, seconds)
            median_ms, late_ms = np.percentile(delays_ms, [50, 99])
            print(
                f"| {name} | {', '.join(model.card['inputs'])} | {median_ms:.1f} ms "
                f"| {late_ms:.1f} ms | {memory_mb[0]:.0f} MB after a minute, "
                f"{memory_mb[-1]:.0f} MB after {len(memory_mb)} | differs by {difference:.1e} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
