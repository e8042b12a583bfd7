"""Find and read a study's tables."""

from pathlib import Path

from affectkit.errors import InputError, listed
from affectkit.io.tables import read_table
from affectkit.study.building import build_study
from affectkit.study.config import Config
from affectkit.study.study import Study

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


def read_study(path: Path) -> Study:
    """Read a table of trials, or a folder that holds one, with the files that stand beside it."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a table of trials or its folder.")
    table = find_table(path, "trials") if path.is_dir() else path
    if table is None:
        raise InputError(
            f"{path} holds no trials.csv. Name the table itself, or draft one with "
            "`affectkit init`."
        )
    facts = [
        (str(found), key, read_table(found, expect=[key]))
        for stem, key in (("subjects", "subject"), ("stimuli", "stimulus"))
        if (found := find_table(table.parent, stem)) and found != table
    ]
    trials = read_table(table, expect=["subject"])
    return build_study(trials, Config.read(table.parent), str(table), facts)


def find_table(folder: Path, stem: str) -> Path | None:
    names = [stem + suffix for suffix in TABLE_SUFFIXES]
    found = sorted(path for path in folder.iterdir() if path.name.casefold() in names)
    if len(found) > 1:
        raise InputError(
            f"{folder} holds {listed(path.name for path in found)}, and they may differ. "
            "Keep one of them, or name the table of trials itself."
        )
    return found[0] if found else None
