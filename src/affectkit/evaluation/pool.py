"""Several studies as one table of trials, with one coding of their labels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from affectkit.errors import InputError, listed, suggest
from affectkit.io.tables import is_numeric
from affectkit.modalities import MODALITIES
from affectkit.study.notes import Note
from affectkit.study.spellings import label_key
from affectkit.study.study import IDENTITY, Study
from affectkit.study.targets import Target, in_classes, read_target, scale_of
from affectkit.study.traces import TRACE, has_traces, trace_paths

STUDY = "study"
ROW = "row in its study"


@dataclass(frozen=True, eq=False, repr=False)
class Pool(Study):
    """The trials of `members`, one study after another, with its name in the column `study`.

    Each is still read by its own study.toml. Nothing is learnt from the one that is `tested`.
    """

    members: Mapping[str, Study] = field(default_factory=dict)
    tested: str = ""

    @classmethod
    def of(cls, studies: Sequence[Study], test: Study | None = None) -> Self:
        members: dict[str, Study] = {}
        for number, study in enumerate([*studies, *([] if test is None else [test])], 1):
            members[f"{study.name} {number}" if study.name in members else study.name] = study
        trials, notes = _joined(members)
        places = [
            pd.DataFrame({" + ".join(members): one.lines.iloc[:, 0], ROW: range(len(one))})
            for one in members.values()
        ]
        abouts = [one.config.about for one in members.values()]
        about = {
            "name": " + ".join(members),
            "simulated": any(one.simulated for one in abouts),
            "renames_label": [name for one in abouts for name in one.renames_label],
        }
        first = studies[0]
        if any(one.shipped != first.shipped for one in members.values()):
            raise InputError(
                f"{listed(members)} do not give the same features, as some come with a benchmark's "
                "own in place of recordings. Use the benchmark's recordings."
            )
        return cls(
            trials,
            pd.concat(places, ignore_index=True),
            replace(first.config, tables={**first.config.tables, "study": about}),
            shipped=first.shipped,
            notes=(*(note for one in members.values() for note in one.notes), *notes),
            members=members,
            tested="" if test is None else list(members)[-1],
        )

    def place(self, trial_id: int) -> str:
        return self.members[self.trials[STUDY][trial_id]].place(self.lines[ROW][trial_id])

    def where(self, *given: str | Mapping[str, Any]) -> Self:
        kept = super().where(*given)
        if lost := [name for name in self.members if name not in kept.study_names]:
            raise InputError(f"No trial of {lost[0]} is left. Loosen --where.")
        return kept

    def parts(self) -> Iterator[tuple[str, Study]]:
        """What is left of each member, under the pool's names for people and columns."""
        for name, member in self.members.items():
            if not (own := self.study_names == name).any():
                continue
            known = {STUDY, *(column.casefold() for column in member.trials)}
            columns = [column for column in self.trials if column.casefold() in known]
            kept = member.only(self.lines[ROW][own].to_numpy())
            yield name, replace(kept, trials=self.trials.loc[own, columns].reset_index(drop=True))

    def with_located_traces(self) -> Self:
        """Give each trace its full path, so that all can be read as those of one study."""
        cells: list[str] = []
        settings = []
        for name, part in self.parts():
            if not has_traces(part):
                raise InputError(f"{name} has no column '{TRACE}' that names files. Add one.")
            own: list[list[str]] = [[] for _ in range(len(part))]
            for path, trial_ids in trace_paths(part).items():
                for trial_id in trial_ids:
                    own[trial_id].append(str(path.absolute()))
            cells += map(";".join, own)
            tables = (part.config.tables.get(one, {}).items() for one in ("scales", "missing"))
            settings.append([{k: v for k, v in one if k.startswith(TRACE)} for one in tables])
        if any(one != settings[0] for one in settings):
            raise InputError(
                f"The traces of {listed(self.members)} differ under [scales] or [missing] in "
                "study.toml. Put them on one scale, with the same codes."
            )
        return self.with_column(self.column(TRACE), pd.Series(cells, dtype=str))

    def target(self, spec: str, same_class: Sequence[str]) -> Target:
        """Label each study's trials on its own scales, and match the classes by name."""
        parts = dict(self.parts())
        targets = {name: read_target(part, spec) for name, part in parts.items()}
        targets = _renamed(targets, same_class)
        (leader, first), *_ = targets.items()
        classes = {label_key(one): one for one in first.classes}
        if first.ordered:  # A study's people need not have used every step of the scale.
            steps = sorted((one for own in targets.values() for one in own.classes), key=float)
            classes = {one: one for one in steps}
        for study, own in () if first.ordered else targets.items():
            if set(map(label_key, own.classes)) != set(classes):
                raise _other_classes(spec, {leader: first.classes, study: own.classes})
        labels = [in_classes(own, list(classes.values())) for own in targets.values()]
        is_named = bool(classes) and not first.ordered
        if not is_named:
            _require_one_scale(parts, first.columns[0])
        return replace(
            first,
            labels=np.concatenate(labels),
            classes=tuple(classes.values()),
            rule="; ".join(dict.fromkeys(one.rule for one in targets.values()))
            + "".join(f", with {pair.replace('=', ' as ')}" for pair in same_class if is_named),
            notes=tuple(note for one in targets.values() for note in one.notes),
        )


def _joined(members: Mapping[str, Study]) -> tuple[pd.DataFrame, list[Note]]:
    spellings = {STUDY: STUDY}
    tables = [
        _with_decimal_points(one)
        .rename(columns=lambda own: spellings.setdefault(own.casefold(), own))
        .assign(study=name)
        for name, one in members.items()
    ]
    trials, notes = pd.concat(tables, ignore_index=True), []
    for modality in (one for one in MODALITIES if one in trials):
        if lacking := [name for name, one in members.items() if modality not in one.modalities]:
            del trials[modality]
            notes.append(Note(f"{listed(lacking)} has no {modality}, so that is no input."))
    for name, one in members.items():
        if STUDY in map(str.casefold, one.trials):
            notes.append(Note(f"The column '{STUDY}' of {name} was replaced by that study's name."))
    texts = trials.columns.difference([*MODALITIES, "baseline"])
    trials[texts] = trials[texts].fillna("")
    if shared := [name for name in _in_several_studies(trials, "stimulus") if name]:
        why = "Stimuli of one name in two studies are held out as one, such as {}."
        notes.append(Note(why.format(shared[0])))
    if _in_several_studies(trials, "subject"):
        trials["subject"] = trials[STUDY] + "/" + trials["subject"]
        why = "People of one name in two studies count as different people, such as {}."
        notes.append(Note(why.format(trials["subject"][0])))
    return trials, notes


def _with_decimal_points(study: Study) -> pd.DataFrame:
    """Studies may differ in their decimal mark, and a column must keep to one."""
    trials = study.trials.copy()
    for name in (one for one in study.text_columns if one not in IDENTITY):
        if (has_comma := trials[name].str.contains(",")).any() and is_numeric(trials[name]):
            with suppress(InputError):  # It is refused again if the column is used.
                numbers = np.char.mod("%.15g", study.numbers(name))
                trials[name] = trials[name].mask(has_comma, numbers)
    return trials


def _in_several_studies(trials: pd.DataFrame, column: str) -> list[str]:
    counts = trials.groupby(column)[STUDY].nunique()
    return list(counts.index[counts > 1])


def _renamed(targets: Mapping[str, Target], pairs: Sequence[str]) -> dict[str, Target]:
    """`rest=relax` renames a class in every study, and `theirs/1=0` in that one alone."""
    spellings = {
        (study, one): (one, f"{study}/{one}")
        for study, target in targets.items()
        for one in (() if target.ordered else target.classes)
    }
    names: dict[tuple[str, str], str] = {}
    for pair in pairs if spellings else ():
        old, _, new = (part.strip() for part in pair.partition("="))
        if not new:
            raise InputError(f"--same-class {pair}: write it as one name=another, as rest=relax.")
        meant = [key for key, own in spellings.items() if label_key(old) in map(label_key, own)]
        if not meant:
            hint = suggest(old, [one for _, one in spellings])
            raise InputError(f"--same-class {pair}: no study has a class '{old}'. {hint}")
        names |= dict.fromkeys(meant, new)
    return {
        study: replace(own, classes=tuple(names.get((study, one), one) for one in own.classes))
        for study, own in targets.items()
    }


def _other_classes(spec: str, names: Mapping[str, Sequence[str]]) -> InputError:
    held = "; ".join(f"{study} has {listed(own, most=20)}" for study, own in names.items())
    return InputError(
        f"The studies have different classes of {spec}: {held}. Say which are the same with "
        "--same-class NAME=OTHER, or leave classes out with --where. For a NAME of one study "
        f"alone, write {list(names)[-1]}/NAME."
    )


def _require_one_scale(parts: Mapping[str, Study], column: str) -> None:
    scales = {name: scale for name, one in parts.items() if (scale := scale_of(one, column))}
    if len(set(scales.values())) > 1:
        held = listed(f"{low:g} to {high:g} in {name}" for name, (low, high) in scales.items())
        raise InputError(
            f"'{column}' runs from {held}. Put the ratings on one scale, or cut each at its own "
            f"middle with --target {column}:middle."
        )
