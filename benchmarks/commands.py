"""Every command, start-up included, and its Python call once all is imported. No cache is kept."""

import shutil
import tempfile
from pathlib import Path

import affectkit as ak
from affectkit.simulate.lab import simulate_lab
from affectkit.simulate.study import simulate_study
from benchmarks.harness import AFFECTKIT, REAL_DATA, best_time, is_quick, run_command

COLD = {"cache": False}
NETWORKS = ("attgraph", "ictd", "emfnn:size=small", "emotrans", "gazetrait")


def row(task, arguments, call=None):
    seconds, _ = run_command([*AFFECTKIT, *arguments])
    python = f"{best_time(call, 1)[0]:.2g} s" if call else ""
    print(f"| {task} | {seconds:.3g} s | {python} |", flush=True)


def on_study(name, study, target, person, out):
    """The commands that take a study, in the order in which a user would run them."""
    model, table, folder = out / f"{name}.model", out / f"{name}.parquet", out / name
    scored, rows = [study, "--target", target, "--no-cache"], out / f"{name}.csv"
    row(f"`check`, {name}", ["check", *scored], lambda: ak.check(study, target, **COLD))
    row(
        f"`features`, {name}",
        ["features", study, "--out", table, "--no-cache"],
        lambda: ak.extract_features(study, table, **COLD),
    )
    for command, call in (("evaluate", ak.evaluate), ("explain", ak.explain)):
        row(
            f"`{command}`, {name}",
            [command, *scored, "--out", folder],
            lambda call=call: call(study, target, out=folder, **COLD),
        )
    row(
        f"`train`, {name}",
        ["train", *scored, "--calibration", "unlabelled", "--out", model],
        lambda: ak.train(study, target, out=model, calibration="unlabelled", **COLD),
    )
    row(
        f"`predict`, {name}",
        ["predict", model, study, "--out", rows, "--no-cache"],
        lambda: ak.load(model).predict(study, out=rows, **COLD),
    )
    own, where = out / f"{name}-own.model", f"subject={person}"
    row(
        f"`calibrate`, {name}",
        ["calibrate", model, study, "--where", where, "--out", own, "--no-cache"],
        lambda: ak.load(model).calibrate(study, own, where=where, **COLD),
    )
    graph = out / f"{name}.onnx"
    row(f"`export`, {name}", ["export", own, "--out", graph], lambda: ak.load(own).export(graph))
    row(
        f"`reproduce attgraph --quick`, {name}",
        ["reproduce", "attgraph", *scored, "--quick", "--out", out / f"{name}-paper"],
    )


def main():
    print("\n| Task | Command | Python |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        for command in ("--help", "models", "datasets", "cache"):
            row(f"`{command}`", [command])
        simulate_study(out / "small", people=6, clips=12, trial_s=4, effects={"eeg": 0.5})
        ak.evaluate(out / "small", "valence:5", out=out / "imports", **COLD)
        on_study("small", out / "small", "valence:5", "p01", out)
        if is_quick():
            return
        on_study("SAM-40", REAL_DATA / "sam40", "task", "sub-01", out)
        demo = out / "demo"
        row("`demo`", ["demo", demo, "--no-cache"], lambda: ak.demo(demo, **COLD))
        row("`events`, 200 s at 120 Hz", ["events", demo / "gaze/p01.csv", "--out", out / "e.csv"])
        simulate_lab(out / "lab")
        row("`init`, 8 people", ["init", out / "lab", "--ratings", "beh/{subject}_*.csv"])
        for model in NETWORKS:
            shutil.rmtree(out / "network", ignore_errors=True)
            options = ["--model", model, "--folds", 4, "--out", out / "network", "--no-cache"]
            row(f"`evaluate` {model}, demo", ["evaluate", demo, "--target", "valence:5", *options])


if __name__ == "__main__":
    main()
