"""The recordings that a model is given: a study, or bare files of one person."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from affectkit.deploy.trained import Trained
from affectkit.errors import InputError, listed
from affectkit.io.text import read_text
from affectkit.study.building import build_study
from affectkit.study.config import Config
from affectkit.study.sources import Source
from affectkit.study.study import Study

PERSON = "new"


def is_study(path: Path) -> bool:
    """Tell a table of trials from a recording that is a table too, by its `subject` column."""
    if path.is_dir():
        return not path.suffix
    if path.suffix.casefold() not in (".csv", ".tsv"):
        return path.suffix.casefold() == ".xlsx"
    head = "\n".join(read_text(path).casefold().splitlines()[:20])
    return re.search(r"""(^|[,;\t|])\s*"?subject"?\s*([,;\t|]|$)""", head, re.MULTILINE) is not None


def study_of_files(trained: Trained, paths: Sequence[Path]) -> Study:
    """A trial per file, read with the options of the study that the model was trained on."""
    modalities = list(trained.recipe.extractors)
    if len(modalities) != 1 or trained.recipe.columns:
        takes = [*modalities, *(column.name for column in trained.recipe.columns)]
        raise InputError(
            f"The model takes {listed(takes)}, so it needs a table that says which file is which. "
            "Give it a study with those columns and 'subject'."
        )
    names = [path.name for path in paths]
    table = pd.DataFrame(
        {
            "subject": PERSON,
            "trial": names if len(set(names)) == len(names) else [str(path) for path in paths],
            modalities[0]: [Source(path) for path in paths],
        },
        index=range(1, len(paths) + 1),
    )
    return build_study(table, Config(trained.reading), "the files given")
