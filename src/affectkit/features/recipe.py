"""The recipe: everything that decides the value of a feature, and nothing learnt from labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, Self

from affectkit.errors import InputError, listed, suggest
from affectkit.features.columns import Column, describe_column
from affectkit.features.extractor import Extractor, Selection, extractor_class
from affectkit.features.shipped import SEQUENCES, ShippedExtractor
from affectkit.modalities import MODALITIES, modality_of
from affectkit.study.study import IDENTITY, Study, timing_columns


class Needs(NamedTuple):
    """The blocks that a model takes, by name.

    Its window, its bands and its keys of `[cleaning]` hold where the user names none. A model of
    samples names the EEG's `rate_hz`, which always holds.
    """

    sets: tuple[str, ...]
    window_s: float | None = None
    bands: tuple[str, ...] = ()
    cleaning: tuple[tuple[str, Any], ...] = ()
    rate_hz: float | None = None

    def extraction(self, window_s: float | None, bands: tuple[str, ...]) -> Self:
        """How its sets are measured, given the user's window and bands."""
        return self._replace(sets=(), window_s=window_s or self.window_s, bands=bands or self.bands)


@dataclass(frozen=True)
class Inputs:
    """What a study offers to a model.

    `available` and `defaults` list feature sets by modality, `columns` are the plain columns, and
    `chosen` are the sets that the user asked for with `--set`. Where a model prefers a key of
    `instead`, it gets that other set.
    """

    available: Mapping[str, tuple[str, ...]]
    defaults: Mapping[str, tuple[str, ...]]
    columns: tuple[Column, ...] = ()
    chosen: tuple[str, ...] = ()
    instead: Mapping[str, str] = field(default_factory=dict)

    @property
    def column_blocks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column.block for column in self.columns))

    def offers(self, name: str) -> bool:
        return name in self.column_blocks or any(name in sets for sets in self.available.values())

    def usual(self, preferred: Mapping[str, tuple[str, ...]] | None = None) -> tuple[str, ...]:
        """For each modality the chosen sets, else the `preferred` ones, else its defaults."""
        sets: list[str] = []
        for modality, available in self.available.items():
            chosen = [name for name in self.chosen if name in available]
            wished = [name for name in (preferred or {}).get(modality, ()) if name in available]
            wished = [self.instead.get(name, name) for name in wished]
            sets += chosen or wished or self.defaults[modality]
        return (*sets, *self.column_blocks)


def choose_inputs(
    study: Study, names: Sequence[str] = (), sets: Sequence[str] = (), skip: Sequence[str] = ()
) -> Inputs:
    """Resolve `--inputs` and `--set`. Patterns pass over the columns in `skip`."""
    signals = [name.casefold() for name in names if modality_of(name.casefold()) in MODALITIES]
    modalities = [modality_of(name) for name in signals]
    for modality in modalities:
        if modality not in study.modalities:
            raise InputError(f"--inputs {modality}: {study.table_name} names no such files.")
    columns = [
        column
        for name in names
        if name.casefold() not in signals
        for column in _matching_columns(study, name, skip)
    ]
    if not names and not study.modalities:
        usable = (name for name in study.text_columns if name not in _never_inputs())
        raise InputError(
            f"{study.table_name} has no column of recordings ({listed(MODALITIES)}). Add one, or "
            f"name columns with --inputs from: {listed(usable, most=20)}."
        )
    available, defaults = {}, {}
    for modality in (one for one in study.modalities if one in modalities or not names):
        available[modality], defaults[modality] = _sets_of_signals(study, modality, signals)
    described = tuple(describe_column(study, name) for name in dict.fromkeys(columns))
    chosen = (one for name in sets for one in _sets_named(name.casefold(), available))
    inputs = Inputs(available, defaults, described, tuple(chosen))
    for name in inputs.chosen:
        if not inputs.offers(name):
            known = [one for offered in available.values() for one in offered]
            raise InputError(f"--set {name}: these inputs give no such set. {suggest(name, known)}")
    return inputs


def _sets_named(name: str, available: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    """The name of a modality with several inputs stands for the sets of them all."""
    is_whole = name in available and name not in available[name] and MODALITIES[name].inputs
    return available[name] if is_whole else (name,)


def _never_inputs() -> set[str]:
    return {*IDENTITY, *timing_columns()} - {"stimulus"}


def _sets_of_signals(study: Study, modality: str, signals: Sequence[str]) -> list[tuple[str, ...]]:
    """The sets that a modality can give and its defaults, as far as they belong to `signals`."""
    if shipped := study.shipped.get(modality):
        sequences = (name for name, source in SEQUENCES.items() if source in shipped)
        return [(*shipped, *sequences), shipped[:1]]
    kind, record = extractor_class(modality), MODALITIES[modality]
    whole = not signals or modality in signals
    return [
        tuple(name for name in sets if whole or record.input_of(name) in signals)
        for sets in (kind.SETS, kind.DEFAULT_SETS)
    ]


def _matching_columns(study: Study, pattern: str, skip: Sequence[str]) -> list[str]:
    if pattern in study.trials or not set(pattern) & set("*?["):
        column = study.column(pattern)
        if column in _never_inputs():
            raise InputError(
                f"--inputs {column}: a trial's name, place or length is never an input, since it "
                "can give the label away. Leave it out."
            )
        return [column]
    usable = [
        name for name in study.text_columns if name not in (*IDENTITY, *timing_columns(), *skip)
    ]
    if matches := [name for name in usable if fnmatchcase(name.casefold(), pattern.casefold())]:
        return matches
    raise InputError(f"--inputs {pattern} matches no column. {suggest(pattern, usable)}")


@dataclass(frozen=True)
class Recipe:
    """An extractor per modality, the plain columns, and the windows.

    With `clean_from_rest`, each person's cleaning is frozen from their first rest recording.
    A model takes each window averaged with those of the `memory_s` before it.
    A `resolved` recipe has its channels and rates fixed, and new files must fit it.
    """

    extractors: Mapping[str, Extractor] = field(default_factory=dict)
    columns: tuple[Column, ...] = ()
    window_s: float | None = None
    step_s: float | None = None
    clean_from_rest: bool = False
    resolved: bool = False
    memory_s: float = 0.0

    @property
    def measured_sets(self) -> set[str]:
        """The sets that come from recordings."""
        return {name for extractor in self.extractors.values() for name in extractor.sets}

    @classmethod
    def plan(cls, study: Study, inputs: Inputs, sets: Sequence[str], selection: Selection) -> Self:
        """The recipe that gives these sets."""
        extractors = {}
        sets = [one for name in sets for one in _sets_named(name, inputs.available)]
        for modality, available in inputs.available.items():
            if wanted := tuple(name for name in available if name in sets):
                kind = extractor_class("shipped" if modality in study.shipped else modality)
                extractors[modality] = kind.configure(wanted, study.config, selection)
        columns = tuple(column for column in inputs.columns if column.block in sets)
        return cls(extractors, columns, selection.window_s)

    def only(self, sets: Sequence[str]) -> Self:
        """The part of this recipe that gives these sets."""
        extractors = {
            modality: extractor.model_copy(update={"sets": kept})
            for modality, extractor in self.extractors.items()
            if (kept := tuple(name for name in extractor.sets if name in sets))
        }
        columns = tuple(column for column in self.columns if column.block in sets)
        return replace(self, extractors=extractors, columns=columns)

    def to_json(self) -> dict[str, Any]:
        extractors = {
            modality: {
                "kind": "shipped" if isinstance(one, ShippedExtractor) else modality,
                "settings": one.model_dump(mode="json"),
            }
            for modality, one in self.extractors.items()
        }
        columns = [column.model_dump(mode="json") for column in self.columns]
        return vars(self) | {"extractors": extractors, "columns": columns}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        extractors = {
            modality: extractor_class(one["kind"]).model_validate(one["settings"])
            for modality, one in stored["extractors"].items()
        }
        columns = tuple(Column.model_validate(column) for column in stored["columns"])
        return cls(**{**stored, "extractors": extractors, "columns": columns})
