"""Find the stimulus under the other names that people give its column."""

import re
from pathlib import PurePosixPath

import pandas as pd

from affectkit.io.tables import is_missing
from affectkit.study.notes import Note

STIMULUS = re.compile(
    r"((presented|source)[-_. ]?)?"  # As Tobii Pro Lab and iMotions export it.
    r"(stim(ul(us|i))?|video|clip|film|movie|picture|pic|image|img|photo|song|music|sound|item"
    r"|media|audio|excerpt|track|trailer|advert|scene|story|sentence|word|odou?r)"
    r"([-_. ]?(clip|track|excerpt|stim(ulus)?))?"
    r"(?P<suffix>[-_. ]?(id|(file[-_. ]?)?name|file|path|title|code"
    r"|number|num|nr|no|index|idx|#))?",
    re.IGNORECASE,
)
PICTURE_FILE = r"(?i)\.[a-z][a-z0-9]{1,3}$"
MOST_CONDITIONS = 3
FEWEST_REPEATS = 3
FEW_WORDS = (
    "'{}' may name conditions or stimuli. The verdict counts it as the stimulus unless it is the "
    "target. To hold it out or join stimuli.csv on it, call it 'stimulus'."
)


def free_image_column(table: pd.DataFrame) -> pd.DataFrame:
    """Call `image` `image_name` where it holds names, such as 2050, and no files."""
    if "image" not in table or "image_name" in table:
        return table
    cells = table["image"].dropna()
    if not all(isinstance(cell, str | int | float) for cell in cells):
        return table
    names = cells.astype(str).str.strip()
    if (names == "").all() or names.str.contains(PICTURE_FILE).any():
        return table
    return table.rename(columns={"image": "image_name"})


def with_stimulus(trials: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """Fill an empty `stimulus` from the column that tells most stimuli apart."""
    if (trials["stimulus"] != "").any():
        return trials, []
    found, notes = {}, []
    for name in filter(STIMULUS.fullmatch, trials):
        cells = _picture_names(trials[name]) if name == "image" else trials[name]
        cells = cells.mask(is_missing(cells), "")
        if _holds_conditions(name, cells, trials["subject"]):
            notes.append(Note(FEW_WORDS.format(name)))
        elif cells[cells != ""].nunique() > 1:
            found[name] = cells
    if not found:
        return trials, notes
    name = max(found, key=lambda name: found[name].nunique())
    return trials.assign(stimulus=found[name]), [Note(f"'{name}' was taken as the stimulus.")]


def _picture_names(sources: pd.Series) -> pd.Series:
    """The names of pictures that are shown more than once, with folders where names clash."""
    paths = pd.Series([one.path.as_posix() if one else "" for one in sources], sources.index)
    if not paths[paths != ""].duplicated().any():
        return pd.Series("", sources.index)
    names = paths.map(lambda path: PurePosixPath(path).stem)
    return names if names.str.casefold().nunique() == paths.nunique() else paths


def _holds_conditions(name: str, cells: pd.Series, people: pd.Series) -> bool:
    """Whether a bare `picture` or `music` holds a few words that each person meets many times."""
    filled = cells[cells != ""]
    if filled.empty or not re.fullmatch(r"(?i)(?!stim)[a-z]+", name) or _has_suffix(name):
        return False
    repeats = filled.groupby([people[cells != ""].to_numpy(), filled.to_numpy()]).size()
    return bool(
        filled.nunique() <= MOST_CONDITIONS
        and not filled.str.contains(r"[\d.]").any()
        and repeats.median() >= FEWEST_REPEATS
    )


def _has_suffix(name: str) -> bool:
    return name == "image" or bool((parts := STIMULUS.fullmatch(name)) and parts["suffix"])
