"""Run every timing, each topic in a fresh process: `python -m benchmarks [--quick] [TOPIC...]`."""

import subprocess
import sys
import time

from benchmarks.harness import HEADER

TOPICS = (
    *("main_job", "deap", "scale", "commands", "eeg_features", "gaze_reading", "training"),
    *("gaze_events", "face", "body", "live"),
)


def main():
    flags = [argument for argument in sys.argv[1:] if argument.startswith("--")]
    failed = []
    for topic in [argument for argument in sys.argv[1:] if argument not in flags] or TOPICS:
        print(f"\n### {topic}\n\n{HEADER}", flush=True)
        start = time.perf_counter()
        if subprocess.call([sys.executable, "-m", f"benchmarks.{topic}", *flags]):
            failed.append(topic)
        print(f"\nThis topic took {time.perf_counter() - start:.0f} s.", flush=True)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
