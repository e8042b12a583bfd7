"""Clusters, killed runs, shared caches and features that do not fit in memory."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import affectkit as ak
from affectkit.features import storage
from affectkit.features.cache import Cache
from affectkit.models.auto import Auto
from tests.studies import write_edf_study

# Kills its own process outright when it is about to put its Nth file of a kind in place.
DYING = """
import os, pathlib, sys
from affectkit.cli import main
suffix, left, replace = sys.argv.pop(1), [int(sys.argv.pop(1))], pathlib.Path.replace
def dying(self, target):
    left[0] -= target.name.endswith(suffix)
    if not left[0]:
        os.kill(os.getpid(), 9)
    return replace(self, target)
pathlib.Path.replace = dying
main()
"""
FILES, PEOPLE = 24, 4


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_edf_study(folder, people=PEOPLE, trials=FILES // PEOPLE)
    return folder


@pytest.fixture(scope="module")
def unbroken(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    return ak.evaluate(study, "state", out=out, cache=False).predictions, out


@pytest.mark.parametrize(
    ("suffix", "count"),
    [(".affectkit-cache", FILES // 2), (".affectkit-cache", FILES + 3), ("results.json", 1)],
    ids=["features", "training", "writing"],
)
def test_a_killed_run_ends_as_an_unbroken_one(
    study, unbroken, tmp_path, monkeypatch, suffix, count
):
    arguments = [
        study,
        "--target",
        "state",
        "--out",
        tmp_path,
        "--cache",
        tmp_path / "cache",
        "--jobs",
        1,
    ]
    command = [sys.executable, "-c", DYING, suffix, count, "evaluate", *arguments]
    assert subprocess.run(list(map(str, command)), check=False).returncode in (-9, 9)

    fitted, fit = [], Auto.fit
    monkeypatch.setattr(Auto, "fit", lambda self, fold: fitted.append(fold) or fit(self, fold))
    ak.evaluate(study, "state", out=tmp_path, cache=tmp_path / "cache")
    for name in ("predictions.csv", "figures/scores.svg"):
        assert (tmp_path / name).read_bytes() == (unbroken[1] / name).read_bytes()
    between_people = [fold for fold in fitted if len(fold.labels) > FILES // PEOPLE]
    assert len(between_people) == {FILES // 2: PEOPLE, FILES + 3: PEOPLE - 2, 1: 0}[count]


def test_two_runs_share_a_cache_and_clearing_it_spares_other_files(study, unbroken, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        for results in pool.map(lambda _: ak.evaluate(study, "state", cache=tmp_path), range(2)):
            pd.testing.assert_frame_equal(results.predictions, unbroken[0])
    (tmp_path / "notes.txt").touch()
    Cache(tmp_path).clear()
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_cluster_gives_the_local_result_even_when_a_worker_is_killed(
    study, unbroken, monkeypatch
):
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        monkeypatch.chdir(study.parent)
        remote = ak.evaluate(study.name, "state", cluster=cluster.scheduler_address, cache=False)
        pd.testing.assert_frame_equal(remote.predictions, unbroken[0])

        first = cluster.workers[0].pid

        def kill_midway(results, total, label):
            for done, result in enumerate(results):
                if done == 0 and label == "auto":
                    os.kill(first, 9)
                yield result

        again = ak.evaluate(study, "state", cluster=client, cache=False, progress=kill_midway)
        pd.testing.assert_frame_equal(again.predictions, unbroken[0])
        deadline = time.monotonic() + 60
        while cluster.workers[0].pid == first and time.monotonic() < deadline:
            time.sleep(0.1)
        assert cluster.workers[0].pid != first


def test_an_absent_cluster_is_explained(study):
    with pytest.raises(ak.InputError, match="dask scheduler"):
        ak.evaluate(study, "state", cluster="nonsense://127.0.0.1:1", cache=False)


def test_features_mapped_from_disk_and_walked_in_pieces_give_the_same_result(study, monkeypatch):
    options = {"window": 0.5, "step": 0.1, "cache": False, "permutations": 0, "folds": 2}
    in_memory = ak.evaluate(study, "state", **options).window_predictions
    monkeypatch.setenv("AFFECTKIT_ARRAY_MB", "0.01")
    assert isinstance(storage.allocate((100, 100)).base, np.memmap)
    pd.testing.assert_frame_equal(
        ak.evaluate(study, "state", **options).window_predictions, in_memory
    )
    monkeypatch.setattr(storage, "VALUES_AT_ONCE", 40_000)
    pieced = ak.evaluate(study, "state", **options).window_predictions
    np.testing.assert_allclose(pieced["p_calm"], in_memory["p_calm"], atol=0.05)


def test_features_larger_than_the_disk_are_refused_at_once():
    with pytest.raises(ak.InputError, match="disk is too full"):
        storage.allocate((10**8, 10**8))
