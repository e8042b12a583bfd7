"""`study.toml`: what the files do not say about themselves."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from affectkit.errors import InputError, suggest
from affectkit.io.text import read_text

Options = TypeVar("Options", bound=BaseModel)

TABLES = ("study", "scales", "markers", "eeg", "cleaning", "gaze", "events", "pupil", "areas")
TABLES += ("face", "body", "image")


class About(BaseModel):
    """The `[study]` table."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = ""
    simulated: bool = False


def validate(kind: type[Options], given: Mapping[str, Any], where: str) -> Options:
    """Build settings from a user's values, naming every one that is wrong."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key = ".".join(str(step) for step in problem["loc"])
            if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
                problems.append(f"{where}: unknown '{key}'. {suggest(key, kind.model_fields)}")
            else:
                problems.append(f"{where}: {key} = {problem['input']!r}: {problem['msg']}.")
        raise InputError("\n".join(problems)) from None


@dataclass(frozen=True)
class Config:
    """The tables of `study.toml`. Whoever uses a table defines its keys and asks for it by type.

    Paths in it are relative to `folder`.
    """

    tables: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    folder: Path = Path()

    def __post_init__(self) -> None:
        for name, table in self.tables.items():
            if name not in TABLES:
                raise InputError(f"{self.path}: unknown table [{name}]. {suggest(name, TABLES)}")
            if not isinstance(table, Mapping):
                raise InputError(f"{self.path}: '{name}' must be a table; write [{name}].")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / "study.toml"
        try:
            return cls(tomllib.loads(read_text(path)) if path.exists() else {}, folder)
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{path}: {error}. Put text in quotes and write decimals with a point."
            ) from None

    @property
    def path(self) -> Path:
        return self.folder / "study.toml"

    @property
    def about(self) -> About:
        return self.table("study", About)

    def table(self, name: str, kind: type[Options]) -> Options:
        return validate(kind, self.tables.get(name, {}), f"{self.path} [{name}]")
