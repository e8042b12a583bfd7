"""Fit a paper's recipe to a study: its targets, its inputs, and whether figures may be quoted."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from affectkit.errors import InputError, listed, suggest
from affectkit.features.recipe import choose_inputs
from affectkit.io.tables import is_numeric
from affectkit.options import EvaluateOptions
from affectkit.papers.quick import fewer_trials
from affectkit.papers.recipe import Paper, Row, Setup, read_paper
from affectkit.study.notes import Note
from affectkit.study.study import IDENTITY, Study
from affectkit.study.targets import Target, read_target

MOST_PLAIN_CLASSES = 12


@dataclass(frozen=True, eq=False)
class Plan:
    """`dataset` names the paper's own benchmark if the study is one, and is otherwise empty.

    `targets` are by name, and `roles` hold the modalities and columns that the study has for each.
    """

    paper: Paper
    study: Study
    options: EvaluateOptions
    dataset: str
    targets: Mapping[str, Target]
    roles: Mapping[str, tuple[str, ...]]
    quick: bool

    @property
    def setup(self) -> Setup:
        """What every table starts from."""
        given = self.options.model_dump(include={"window", "bands", "channels"}, exclude_unset=True)
        return self.paper.then(self.paper.datasets.get(self.dataset, Setup()), Setup(**given))

    def published(self, row: Row, target: str) -> tuple[str, ...]:
        """The paper's figures, if they are for this very data set and target."""
        own = self.paper.datasets[self.dataset].targets if self.dataset else {}
        if own.get(target) != self.targets[target].name:
            return ()
        return row.published.get(f"{self.dataset} {target}") or row.published.get(self.dataset, ())

    def inputs(self, setup: Setup) -> tuple[tuple[str, ...], list[str]]:
        """A row's modalities and columns, and the optional inputs that the study lacks."""
        for role in setup.inputs:
            if not self.roles[role]:
                advice = f" Name its columns with --inputs {role}=a,b." * (role in self.paper.roles)
                raise InputError(f"The study has no {role} input.{advice}")
        names = [name for role in (*setup.inputs, *setup.optional) for name in self.roles[role]]
        if not names:
            raise InputError(f"The study has none of these inputs: {listed(setup.optional)}.")
        return tuple(names), [role for role in setup.optional if not self.roles[role]]


def plan(
    name: str, study: Study, options: EvaluateOptions, targets: Sequence[str], quick: bool
) -> Plan:
    paper = read_paper(name)
    # A benchmark's reader names the table after it. The study's name is the user's to choose.
    is_own = study.table_name in paper.datasets and not study.config.about.simulated
    dataset = study.table_name if is_own else ""
    study = study.where(*options.where)
    specs, notes = _choose_targets(paper, study, dataset, targets)
    if quick and len(specs) > 1 and not targets:
        first, *rest = specs
        specs = {first: specs[first]}
        notes.append(Note(f"--quick left out {listed(rest)}. Name targets with --target."))
    if quick:
        study = fewer_trials(study, read_target(study, next(iter(specs.values()))).labels)
    if paper.smoothing and "eeg" not in study.shipped:
        config = study.config.with_defaults("cleaning", smoothing=paper.smoothing)
        study = replace(study, config=config)
    study = replace(study, notes=(*notes, *study.notes))
    chosen = {name: read_target(study, spec) for name, spec in specs.items()}
    for target in chosen.values():
        if not target.classes:
            raise InputError(f"--target {target.name}: the papers predict classes. Give a cut.")
    answers = [column for target in chosen.values() for column in target.columns]
    roles = _find_roles(paper, study, options.inputs, answers)
    return Plan(paper, study, options, dataset, chosen, roles, quick)


def _choose_targets(
    paper: Paper, study: Study, dataset: str, asked: Sequence[str]
) -> tuple[dict[str, str], list[Note]]:
    found = dict(paper.datasets[dataset].targets) if dataset else {}
    for name, specs in () if dataset else paper.targets.items():
        if readable := [spec for spec in specs if _class_count(study, spec)]:
            found[name] = readable[0]
    if asked:
        return {name: found.get(name, name) for name in asked}, []
    if found:
        return found, []
    plain = [name for name in study.text_columns if _is_plain_classes(study, name)]
    if len(plain) != 1:
        choices = f", such as one of: {listed(plain)}" if plain else ", such as valence:5"
        raise InputError(
            f"{study.table_name} has none of the paper's targets. Name the column to predict with "
            f"--target{choices}."
        )
    note = Note(f"The target is '{plain[0]}', the study's only column of classes.")
    return {plain[0]: plain[0]}, [note]


def _class_count(study: Study, spec: str) -> int:
    with suppress(InputError):
        return len(read_target(study, spec).classes)
    return 0


def _is_plain_classes(study: Study, column: str) -> bool:
    """Whether it holds a few names that change within a person, unlike a gender or a file."""
    cells = study.trials[column]
    if column in IDENTITY or is_numeric(cells):
        return False
    varies = cells[cells != ""].groupby(study.trials["subject"]).nunique().max() > 1
    return varies and 0 < _class_count(study, column) <= MOST_PLAIN_CLASSES


def _find_roles(
    paper: Paper, study: Study, given: Sequence[str], answers: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """`given` is `--inputs`, already split at its commas: ("traits=a", "b", "room=lux")."""
    own: dict[str, list[str]] = {}
    role = ""
    for entry in given:
        named, _, column = entry.rpartition("=")
        if (role := named or role) not in paper.roles:
            hint = suggest(role, paper.roles) if paper.roles else "This recipe takes no columns."
            raise InputError(f"--inputs {entry}: write it as input=column,column. {hint}")
        own.setdefault(role, []).append(column)
    for columns in own.values():
        choose_inputs(study, columns, skip=answers)

    offered = [*study.modalities, *(name for name in study.text_columns if name not in answers)]
    patterns = {name: (name,) for name in ("eeg", "gaze", "image")} | paper.roles | own
    return {
        role: tuple(
            name
            for name in offered
            if any(fnmatchcase(name.casefold(), pattern.casefold()) for pattern in wanted)
        )
        for role, wanted in patterns.items()
    }
