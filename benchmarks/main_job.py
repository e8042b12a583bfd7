"""`evaluate` on SAM-40 against a plain script, and the permutation test against scikit-learn."""

import sys
import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, permutation_test_score

import affectkit as ak
from affectkit.evaluation.design import read_design
from affectkit.evaluation.permutation import Tester
from affectkit.evaluation.request import Request
from affectkit.features.blocks import Block
from affectkit.options import EvaluateOptions
from benchmarks.harness import (
    AFFECTKIT,
    REAL_DATA,
    best_time,
    is_quick,
    one_core,
    run_command,
    show,
    show_cost,
)


def whole_command():
    study = REAL_DATA / "sam40"
    plain_s, plain_mb = run_command([sys.executable, "-m", "benchmarks.plain_script", study])
    with tempfile.TemporaryDirectory() as folder:
        command = [*AFFECTKIT, "evaluate", study, "--target", "task", "--out", folder]
        times_s = {}
        for name, cache in (
            ("first run ever: compiles its kernels", "a"),
            ("cold feature cache", "b"),
            ("warm feature cache", "b"),
        ):
            seconds, peak_mb = run_command(
                [*command, "--cache", f"{folder}/{cache}"], NUMBA_CACHE_DIR=f"{folder}/kernels"
            )
            remark = f"{peak_mb:.0f} MB against {plain_mb:.0f} MB"
            show(f"`evaluate` SAM-40, {name}", seconds, "plain script", plain_s, remark)
            times_s[name] = seconds
        # Windows may need kernels of their own, which the first of these runs compiles.
        for cache in "cd":
            seconds, peak_mb = run_command(
                [*command, "--window", 1, "--cache", f"{folder}/{cache}"],
                NUMBA_CACHE_DIR=f"{folder}/kernels",
            )
        task, whole_s = "`evaluate --window 1` SAM-40, cold", times_s["cold feature cache"]
        show_cost(task, seconds, "whole trials", whole_s, f"{peak_mb:.0f} MB")


def permutations(peer_shuffles):
    values = np.random.default_rng(0).standard_normal((336, 2640)).astype(np.float32)
    people, labels = np.arange(336) // 12, np.arange(336) % 2
    options = EvaluateOptions(inputs="x")
    table = pd.DataFrame({"subject": people, "label": labels, "x": values[:, 0]})
    request = Request.read(ak.read_study(table), ["label"], options)
    features = ak.extract_features(request.study, inputs="x")
    block = Block(values, {"column": tuple(map(str, range(values.shape[1])))})
    design = read_design(
        request.study, request.targets[0], np.arange(336), features.spans, request.inputs, options
    )
    with one_core():
        ours_s, _ = best_time(
            lambda: Tester(replace(features, blocks={"x": block}), design, 1000, 0).test(1)
        )
        splitter = {"groups": people, "cv": LeaveOneGroupOut(), "n_permutations": peer_shuffles}
        peer_s, _ = best_time(
            lambda: permutation_test_score(RidgeClassifier(), values, labels, **splitter), 1
        )
    peer_s *= 1001 / (peer_shuffles + 1)
    remark = f"peer scaled up from {peer_shuffles} shuffles, and refits 28 folds for each"
    show("1,000 permutations, 336 × 2,640", ours_s, "scikit-learn", peer_s, remark)


def main():
    if not is_quick():
        whole_command()
    permutations(1 if is_quick() else 15)


if __name__ == "__main__":
    main()
