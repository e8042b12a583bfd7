"""What a paper's recipe may declare. The recipes are the TOML files in `recipes/`."""

import tomllib
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from affectkit.errors import InputError, suggest
from affectkit.options import as_tuple

RECIPES = files(__package__) / "recipes"
PAPERS = ("attgraph", "ictd", "emfnn", "emotrans", "gazetrait", "libeer")

Texts = Annotated[tuple[str, ...], BeforeValidator(as_tuple)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Declared(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Protocol(Declared):
    """How a paper splits its data; `split` names a function in `protocols`."""

    title: str
    split: Literal["people", "first_trials", "random_people", "random_trials", "random_windows"]
    folds: int | None = None
    counts: tuple[tuple[int, int], ...] = ()
    """Training and test trials of a session, for each length of session that the paper has."""
    test: Share = 0
    validation: Share = 0
    per_session: bool = False
    first_session: bool = False
    calibration: str = "none"


class Setup(Declared):
    """What a model is given. A row overrules its table, that its data set, and that the paper."""

    inputs: Texts = ()
    """Modalities, or the paper's `roles`. A row runs without the `optional` ones."""
    optional: Texts = ()
    sets: Texts = ()
    window: float | None = None
    """0 leaves it to the model."""
    bands: Texts = ()
    channels: Texts = ()
    settings: dict[str, Any] = {}
    """Defaults for the models that have such settings."""

    def then(self, *others: "Setup") -> "Setup":
        given: dict[str, Any] = {}
        for one in (self, *others):
            given |= one.model_dump(include=set(Setup.model_fields), exclude_unset=True)
        return Setup(**given)


class Row(Setup):
    """One line of a table. Without a `model` it is only quoted.

    `published` is keyed by a data set, or by a data set and target such as "DEAP valence". It
    holds the paper's text for each of the table's `measures`, then for each of its `classes`.
    """

    label: str
    model: Any = None
    calibration: str | None = None
    published: dict[str, Texts] = {}
    figures: tuple[Literal["confusion", "roc", "attention", "learning"], ...] = ()


class Table(Setup):
    name: str = Field(pattern="^[a-z0-9-]+$")
    title: str
    protocol: str
    remark: str = ""
    reference: Texts = ()
    """Labels of rows. The others are tested against the first of these that the study allows."""
    compares_models: bool = False
    """Whether the user's own models join it."""
    measures: tuple[Literal["accuracy", "macro_f1"], ...] = ("accuracy",)
    per_class: Literal["f1", "recall"] | None = None
    classes: Texts = ()
    rows: tuple[Row, ...]


class Benchmark(Setup):
    """A benchmark that the paper reports on, with its targets by name."""

    targets: dict[str, str]


class Paper(Setup):
    """`targets` gives, for any other study, the ways in which each target may be written there.

    `roles` lists the modalities and columns that may serve as an input such as "traits".
    """

    title: str
    remark: str = ""
    percent: bool = True
    views: tuple[Literal["eeg", "ratings", "agreement"], ...] = ()
    """The figures of the data themselves that the paper has."""
    smoothing: Literal["lds"] | None = None
    targets: dict[str, Texts] = {}
    roles: dict[str, Texts] = {}
    datasets: dict[str, Benchmark] = {}
    protocols: dict[str, Protocol]
    tables: tuple[Table, ...]

    @property
    def scale(self) -> int:
        return 100 if self.percent else 1

    @model_validator(mode="after")
    def _names_are_declared(self) -> Self:
        places = {*self.datasets}
        places |= {f"{name} {one}" for name, own in self.datasets.items() for one in own.targets}
        for table in self.tables:
            if table.protocol not in self.protocols:
                raise ValueError(f"{table.name}: no protocol '{table.protocol}'")
            if unknown := {*table.reference} - {row.label for row in table.rows}:
                raise ValueError(f"{table.name}: no row {unknown}")
            for row in table.rows:
                if unknown := row.published.keys() - places:
                    raise ValueError(f"{table.name}, {row.label}: no data set {unknown}")
        return self


def read_paper(name: str) -> Paper:
    key = name.strip().casefold().replace("-", "")
    if key not in PAPERS:
        raise InputError(f"There is no recipe for '{name}'. {suggest(name, PAPERS)}")
    return Paper.model_validate(tomllib.loads((RECIPES / f"{key}.toml").read_text("utf-8")))
