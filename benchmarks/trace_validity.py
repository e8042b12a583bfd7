"""How often the verdict on a rating trace is right. Nothing here is timed.

python -m benchmarks.trace_validity [--studies 200] [--cut 5] [--people 10] [design ...]
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

import affectkit as ak
from affectkit import modalities
from benchmarks.harness import is_quick
from tests.toy_modality import MAT
from tests.traced_studies import DELAY_S, DESIGNS, WINDOW_S, traced_study

OPTIONS = {"window": WINDOW_S, "cache": False, "jobs": 1, "permutations": 300}


def outcome(design, cut, people, seed):
    # Through the module, since a worker would get only a copy of a global of this script.
    modalities.MODALITIES["mat"] = MAT
    with tempfile.TemporaryDirectory() as folder:
        table = traced_study(Path(folder), design, seed, people)
        results = ak.evaluate(table, f"trace.valence:{cut}", seed=seed, **OPTIONS)
    scored, verdict = results.findings[0].first, results.verdict
    return {
        "claimed": verdict.is_plain,
        "time": "time" in verdict.rivals,
        "score": scored.headline,
        "miss_s": abs(scored.delays_s.median() - DELAY_S),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=DESIGNS)
    parser.add_argument("--studies", type=int, default=2 if is_quick() else 200)
    parser.add_argument("--cut", default="continuous")
    parser.add_argument("--people", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1)
    asked = parser.parse_args()
    for design in asked.designs:
        runs = (
            delayed(outcome)(design, asked.cut, asked.people, seed) for seed in range(asked.studies)
        )
        found = pd.DataFrame(Parallel(asked.jobs)(runs))
        line = (
            f"{design}: plain claims in {found['claimed'].sum()} of {len(found)}; time named in "
            f"{found['time'].sum()}; score {found['score'].mean():.3f} ± {found['score'].sem():.3f}"
        )
        if design == "effect":
            line += (
                f"; delay within a window in {(found['miss_s'] <= WINDOW_S).sum()}, and within "
                f"0.5 s in {(found['miss_s'] <= 0.5).sum()}"
            )
        print(line, flush=True)


if __name__ == "__main__":
    main()
