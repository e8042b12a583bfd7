"""Every command, start-up included, and its Python call once all is imported. No cache is kept."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd

import affectkit as ak
from affectkit.simulate.lab import simulate_lab
from affectkit.simulate.study import simulate_study
from benchmarks.harness import (
    AFFECTKIT,
    HEADER,
    REAL_DATA,
    best_time,
    is_quick,
    run_command,
    show_cost,
)
from tests.studies import described

COLD = {"cache": False}
NETWORKS = ("attgraph", "ictd", "emfnn:size=small", "emotrans", "gazetrait")
# Each has its folder, its target and one of its people. Speed was not tuned on the second.
REAL_STUDIES = {
    "SAM-40": (REAL_DATA / "sam40", "task", "sub-01"),
    "picture matching": (REAL_DATA / "picture_matching", "picture", "co2a0000364"),
}


def row(task, arguments, call=None):
    """Print and return the seconds of the command and of the call."""
    seconds, _ = run_command([*AFFECTKIT, *arguments])
    python_s = call and best_time(call, 1)[0]
    print(f"| {task} | {seconds:.3g} s | {f'{python_s:.2g} s' if call else ''} |", flush=True)
    return seconds, python_s


def with_trials(study, table, folder):
    """A study with the same files, and another table of trials."""
    folder.mkdir()
    for path in study.resolve().iterdir():
        if path.name != "trials.csv":
            (folder / path.name).symlink_to(path)
    table.to_csv(folder / "trials.csv", index=False)
    return folder


def across_studies(name, study, target, out):
    """Learn from half of the people, and score the other half as a second study."""
    table = pd.read_csv(study / "trials.csv")
    half = table["subject"].factorize()[0] % 2
    ours, theirs = (with_trials(study, table[half == at], out / f"{name}-{at}") for at in (0, 1))
    folder = out / f"{name}-across"
    row(
        f"`evaluate --test`, {name} in halves",
        ["evaluate", ours, "--test", theirs, "--target", target, "--out", folder, "--no-cache"],
        lambda: ak.evaluate(ours, target, out=folder, test=theirs, **COLD),
    )


def on_trace(people, out):
    study, target = described(REAL_DATA / "ceap360vr", out), "trace.valence:continuous"
    table = pd.read_csv(study / "trials.csv")
    table = table[table["subject"].factorize()[0] < people]
    table = table.assign(trace=table["gaze"].str.replace("gaze/", "ratings/"))
    study, folder = with_trials(study, table, out / "traced"), out / "trace"
    row(
        f"`evaluate` on a rating trace, {people} people of CEAP-360VR",
        ["evaluate", study, "--target", target, "--window", 5, "--out", folder, "--no-cache"],
        lambda: ak.evaluate(study, target, out=folder, window=5, **COLD),
    )


def on_lab(people, out):
    lab, sheets, table = out / "lab", "beh/{subject}_*.csv", out / "events.csv"
    simulate_lab(lab, people=people)
    same_lab = shutil.copytree(lab, out / "same-lab")
    row(
        f"`init`, {people} people",
        ["init", lab, "--ratings", sheets],
        lambda: ak.init(same_lab, ratings=sheets),
    )
    gaze = lab / pd.read_csv(lab / "trials.csv")["gaze"][0]
    row(
        f"`events`, {gaze.stat().st_size / 1e6:.1f} MB from Tobii",
        ["events", gaze, "--out", table],
        lambda: ak.events(gaze, table),
    )


def on_study(name, study, target, person, out):
    """The commands that take a study, in the order in which a user would run them.

    Returns the times of `explain` and `evaluate`.
    """
    model, table, folder = out / f"{name}.model", out / f"{name}.parquet", out / name
    scored, rows = [study, "--target", target, "--no-cache"], out / f"{name}.csv"
    row(f"`check`, {name}", ["check", *scored], lambda: ak.check(study, target, **COLD))
    row(
        f"`check --out`, {name}",
        ["check", *scored, "--out", folder],
        lambda: ak.check(study, target, out=folder, **COLD),
    )
    row(
        f"`features`, {name}",
        ["features", study, "--out", table, "--no-cache"],
        lambda: ak.extract_features(study, table, **COLD),
    )
    times = {}
    for call in (ak.evaluate, ak.explain, ak.compare):
        command = call.__name__
        times[command] = row(
            f"`{command}`, {name}",
            [command, *scored, "--out", out / f"{name}-{command}"],
            lambda call=call: call(study, target, out=out / f"{name}-{call.__name__}", **COLD),
        )
    across_studies(name, study, target, out)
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
    return times["explain"], times["evaluate"]


def on_demo(out):
    demo = out / "demo"
    row("`demo`", ["demo", demo, "--no-cache"], lambda: ak.demo(demo, **COLD))
    for model in NETWORKS:
        shutil.rmtree(out / "network", ignore_errors=True)
        options = ["--model", model, "--folds", 4, "--out", out / "network", "--no-cache"]
        row(f"`evaluate` {model}, demo", ["evaluate", demo, "--target", "valence:5", *options])


def main():
    quick = is_quick()
    models_s, datasets_s = (
        best_time(lambda command=command: run_command([*AFFECTKIT, command]))[0]
        for command in ("models", "datasets")
    )
    show_cost("`models`", models_s, "`datasets`", datasets_s)
    print("\n| Task | Command | Python |\n|---|---|---|")
    for command in ("--help", "cache"):
        row(f"`{command}`", [command])
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        simulate_study(out / "small", people=6, clips=12, trial_s=4, effects={"eeg": 0.5})
        ak.evaluate(out / "small", "valence:5", out=out / "imports", **COLD)
        studies = {"small": (out / "small", "valence:5", "p01")} | ({} if quick else REAL_STUDIES)
        times = {name: on_study(name, *study, out) for name, study in studies.items()}
        on_trace(4 if quick else 32, out)
        on_lab(2 if quick else 8, out)
        if not quick:
            on_demo(out)
    print(f"\n{HEADER}")
    for name, (explain, evaluate) in times.items():
        remark = f"in Python, {explain[1] / evaluate[1]:.1f} times"
        show_cost(f"`explain`, {name}", explain[0], "`evaluate`", evaluate[0], remark)


if __name__ == "__main__":
    main()
