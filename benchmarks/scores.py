"""Every model on the real studies that it can take, with four folds of people."""

import sys
import tempfile
from pathlib import Path

import affectkit as ak
from affectkit.models.registry import MODELS
from benchmarks.harness import REAL_DATA
from tests.studies import described

STUDIES = {
    "sam40": {"target": "task"},
    "ravdess_au": {"target": "emotion", "inputs": "AU*"},
    "uniss_fgd": {"target": "emotion"},
    "ceap360vr": {"target": "valence:5"},
}


def cell(study, model, options):
    try:
        results = ak.evaluate(study, model=model, folds=4, permutations=0, **options)
    except ak.InputError as error:
        print(error, file=sys.stderr)
        return ""
    return f"{100 * results.score:.1f}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        studies = {
            name: ak.read_study(described(REAL_DATA / name, Path(folder))) for name in STUDIES
        }
        for name in sys.argv[1:] or MODELS:
            model = "emfnn:size=small" if name == "emfnn" else name
            cells = [cell(studies[study], model, options) for study, options in STUDIES.items()]
            print(f"| `{model}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
