"""The `Results` type. Every score derives from the held-out predictions in it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd
from safetensors import SafetensorError

from affectkit.displays import Displayed
from affectkit.errors import InputError
from affectkit.evaluation.audit import Check
from affectkit.evaluation.comparisons import Comparison, compare
from affectkit.evaluation.cross_validation import CrossValidation
from affectkit.evaluation.design import Design
from affectkit.evaluation.permutation import PermutationTest
from affectkit.evaluation.rivals import Rival
from affectkit.evaluation.scores import Predictions
from affectkit.evaluation.trace_scores import TracePredictions
from affectkit.evaluation.wording import describe_design
from affectkit.features.blocks import Features
from affectkit.features.cache import digest
from affectkit.io.bundle import read_bundle, write_bundle
from affectkit.io.objects import from_plain, records_under, to_plain
from affectkit.io.output import has_signature, refuse_overwrite
from affectkit.models.calibration import Calibration
from affectkit.public import public
from affectkit.signals.lazy import cached_property
from affectkit.study.notes import Note, group_notes, told
from affectkit.study.targets import Target
from affectkit.study.trace_targets import TraceTarget

ALL_INPUTS = "all inputs"
# A saved file names the fields of every record, so renaming one needs a new format and a migration.
SAVED, SAVED_FORMAT = "affectkit_saved_results", 1


@dataclass(frozen=True, repr=False)
class Verdict(Displayed):
    """Whether the model `predicts` the label, and the `rivals` that could explain its score."""

    predicts: bool = False
    rivals: list[str] = field(default_factory=list)
    text: str = ""

    def __str__(self) -> str:
        return self.text

    def _display(self) -> list[str]:
        return self.text.split("\n\n")

    @property
    def is_plain(self) -> bool:
        """Whether the model reads the label, with no rival standing."""
        return self.predicts and not self.rivals


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Displayed):
    """All that was found for one target. The first of `runs` gives the headline.

    `controls` may hold `moment_alone`, `stimulus_alone`, `unseen_stimuli`, `within_person`,
    `base_rate` and `skewed_mix`. `inputs` are the scores from subsets of the inputs. `models_used`
    names the model behind "inputs", and behind each control and explanation that has one.
    p-values are corrected for the `family`: the number of targets times that of models.
    `delay` tells how late the first model's memory makes it.
    `explain` fills `explanations` with tables by name.
    """

    target: Target
    runs: Mapping[str, CrossValidation]
    design: Design
    family: int
    permutation: PermutationTest | None = None
    rivals: Sequence[Rival] = ()
    verdict: Verdict = field(default_factory=Verdict)
    controls: Mapping[str, Predictions] = field(default_factory=dict)
    inputs: Mapping[str, Predictions] = field(default_factory=dict)
    models_used: Mapping[str, str] = field(default_factory=dict)
    audit: Sequence[Check] = ()
    delay: str = ""
    explanations: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    def _display(self) -> list[str]:
        return [f"Finding for {self.target.name}", *self.verdict._display()]

    @property
    def first(self) -> Predictions:
        return next(iter(self.runs.values())).trials

    @property
    def delay_is_chosen(self) -> bool:
        return isinstance(self.target, TraceTarget) and len(self.target.delays_s) > 1

    @cached_property
    def p_scores(self) -> dict[str, float]:
        """For each model, the corrected p-value of its score against chance."""
        runs = self.runs.items()
        return {name: min(run.trials.p_predicts() * self.family, 1.0) for name, run in runs}

    def p_adjusted(self, model: str) -> float | None:
        """The corrected p-value that the features carry the label, and this model shows it."""
        return self.permutation and max(self.permutation.p_adjusted, self.p_scores[model])

    @cached_property
    def model_comparisons(self) -> list[Comparison]:
        ranked = sorted(self.runs, key=lambda name: -self.runs[name].trials.headline)
        pairs = list(combinations(ranked, 2))
        scores = {name: self.runs[name].trials.headline_by_person() for name in ranked if pairs}
        return compare(scores, pairs)

    @cached_property
    def input_comparisons(self) -> list[Comparison]:
        scores = {name: scored.headline_by_person() for name, scored in self.inputs.items()}
        return compare(scores, [(ALL_INPUTS, name) for name in scores if name != ALL_INPUTS])

    def to_json(self) -> dict[str, Any]:
        return {
            "rule": self.target.rule,
            "class_counts": self.target.counts,
            "verdict": asdict(self.verdict),
            "design": describe_design(
                self.design, self.permutation.shuffles if self.permutation else 0
            ),
            "rivals": [rival._asdict() for rival in self.rivals],
            "permutation_test": self.permutation and self.permutation._asdict(),
            "controls": {name: summarise(one) for name, one in self.controls.items()},
            "inputs": {name: summarise(one) for name, one in self.inputs.items()},
            "models_used": dict(self.models_used),
            "audit": [check._asdict() for check in self.audit],
            "explanations": {
                name: _records(table)
                for name, table in self.explanations.items()
                if name != "traces"
            },
            "input_comparisons": [one._asdict() for one in self.input_comparisons],
            "model_comparisons": [one._asdict() for one in self.model_comparisons],
        }


@dataclass(frozen=True, eq=False, repr=False)
class Results(Displayed):
    """What `evaluate` found, target by target.

    `study` and `settings` describe the run as JSON values. `shown` has a row per trial of the
    study, with the blocks that the report draws. `explain` fills `views` of the data.
    """

    findings: Sequence[Finding]
    study: Mapping[str, Any]
    settings: Mapping[str, Any]
    versions: Mapping[str, str]
    shown: Features
    notes: tuple[Note, ...]
    calibration: Calibration
    views: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    def _display(self) -> list[str | pd.DataFrame]:
        return [
            f"Results on '{self.study['name']}'",
            self.scores,
            *self._answers(),
            *told(self.notes),
        ]

    def __repr__(self) -> str:
        table = self.scores.round(6).to_string(index=False, float_format="{:.3f}".format)
        return "\n".join([table, *self._answers()])

    @property
    def score(self) -> float:
        """The headline of the first target and model: balanced accuracy, or correlation."""
        return self.findings[0].first.headline

    @property
    def verdict(self) -> Verdict:
        """The verdict on the first target and model. Each of `findings` has its own."""
        return self.findings[0].verdict

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per target and model."""
        return pd.DataFrame(
            {"target": finding.target.name, "model": name} | summarise(run.trials)
            for finding, name, run in self._runs()
        )

    @property
    def people(self) -> pd.DataFrame:
        """A row per target, model and person."""
        return pd.DataFrame(
            {"target": finding.target.name, "model": name, "subject": person} | own.scores()
            for finding, name, run in self._runs()
            for person, own in run.trials.by_person().items()
        )

    @property
    def predictions(self) -> pd.DataFrame:
        """A row per held-out trial, or window of a trace, and per target and model."""
        return self._table("trials")

    @property
    def window_predictions(self) -> pd.DataFrame:
        """A row per held-out window, with its `start_s`."""
        return self._table("windows")

    @property
    def has_windows(self) -> bool:
        return any(len(run.windows) > len(run.trials) for _, _, run in self._runs())

    @public()
    def save(self, path: str | Path) -> None:
        """Write all of it as one file, which `load_results` opens.

        Parameters
        ----------
        path
            The file. It replaces only earlier results, and holds people's codes and features.
        """
        refuse_overwrite(Path(path), has_signature(SAVED), "path")
        content = {SAVED: SAVED_FORMAT, "results": to_plain(self, records_under(Results))}
        write_bundle(content | {"checksum": digest(content)}, Path(path))

    def to_json(self) -> dict[str, Any]:
        scores = [
            {"target": finding.target.name, "model": name}
            | summarise(run.trials)
            | {
                "p_value": finding.permutation and finding.permutation.p_value,
                "p_adjusted": finding.p_adjusted(name),
                "by_chance": run.trials.chance_scores(),
                "per_window": run.windows.scores() if len(run.windows) > len(run.trials) else None,
                "per_person": {who: own.scores() for who, own in run.trials.by_person().items()},
                "seconds": run.seconds,
                "parameters": run.details[0].get("size"),
            }
            | _of_trace(run.trials)
            for finding, name, run in self._runs()
        ]
        return {
            "affectkit_results": 2,
            "verdict": asdict(self.verdict),
            "scores": scores,
            "targets": {finding.target.name: finding.to_json() for finding in self.findings},
            "study": self.study,
            "settings": self.settings,
            "versions": self.versions,
            "notes": [{"note": text, "where": at} for text, at in group_notes(self.notes).items()],
        }

    def _answers(self) -> list[str]:
        return [finding.verdict.text.partition("\n")[0] for finding in self.findings]

    def _runs(self) -> list[tuple[Finding, str, CrossValidation]]:
        return [(one, name, run) for one in self.findings for name, run in one.runs.items()]

    def _table(self, level: str) -> pd.DataFrame:
        tables = []
        for finding, name, run in self._runs():
            scored: Predictions = getattr(run, level)
            by_window = level == "windows" or finding.design.moments
            rows = scored.rows if by_window else scored.rows.drop(columns="start_s")
            rows = rows.assign(target=finding.target.name, model=name)
            tables.append(replace(scored, rows=rows).table())
        return pd.concat(tables, ignore_index=True)


def read_results(path: Path) -> Results:
    """Open what `Results.save` wrote."""
    if not (path.is_file() and has_signature(SAVED)(path)):
        raise InputError(
            f"{path} is no file that `Results.save` wrote. A report's results.json and "
            "predictions.csv are plain JSON and CSV."
        )
    try:
        content = read_bundle(path)
        if content[SAVED] <= SAVED_FORMAT and content.pop("checksum") != digest(content):
            raise ValueError("its checksum differs")
        results = content[SAVED] <= SAVED_FORMAT and from_plain(
            content["results"], records_under(Results)
        )
    except (
        SafetensorError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RecursionError,
    ) as error:
        raise InputError(f"{path} is damaged. Copy it again, or evaluate anew.") from error
    if not isinstance(results, Results):
        raise InputError(f"{path} is from a newer affectkit. Upgrade affectkit.")
    return results


def summarise(scored: Predictions) -> dict[str, Any]:
    low, high = scored.interval() or (None, None)
    return scored.scores() | {
        "chance": scored.chance,
        "interval_low": low,
        "interval_high": high,
        "trials": int(scored.rows["trial_id"].nunique()),
        "people": int(scored.rows["subject"].nunique()),
    }


def _of_trace(scored: Predictions) -> dict[str, Any]:
    if not isinstance(scored, TracePredictions):
        return {}
    return {
        "metric": scored.metric,
        "windows": len(scored),
        "delay_s": scored.delays_s.median(),
        "delay_s_by_fold": scored.delays_s.to_dict(),
    }


def flat_header(table: pd.DataFrame) -> pd.DataFrame:
    """Join the levels of a nested header, such as class and band, into one."""
    if table.columns.nlevels == 1:
        return table
    return table.set_axis(table.columns.map(" ".join), axis=1)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(flat_header(table).reset_index().to_json(orient="records"))
