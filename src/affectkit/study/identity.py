"""Whose trial each row is. One person under two names would be in both training and test."""

import pandas as pd

from affectkit.errors import InputError, listed, suggest
from affectkit.io.tables import FORMULA_ERROR, is_missing
from affectkit.modalities import MODALITIES
from affectkit.study.spellings import find_slip, name_keys
from affectkit.study.study import IDENTITY

TRUE = ("true", "yes", "y", "t", "x", "1", "1.0", "wahr", "vrai", "waar", "verdadero")
FALSE = ("false", "no", "n", "f", "0", "0.0", "falsch", "faux", "onwaar", "falso")
SUMMARY = r"(?i)(.*\s)?(totals?|sum|mean|average|median|std\.?\s?dev|mittelwert):?"
FEWEST_MEASUREMENTS = 3
DAMAGED = {
    FORMULA_ERROR: "a spreadsheet's error. Mend the formula.",
    r"\d[.,]\d+E\+\d\d": "a long number that a spreadsheet has rounded. Type it again, as text.",
    r'["″〃]+|(?i:ditto)': "which stands for the cell above. Write that out.",
}


def require_key(table: pd.DataFrame, key: str, name: str) -> None:
    if key not in table:
        raise InputError(
            f"{name} needs a column named '{key}'; rename the one that holds it. "
            f"{suggest(key, table.columns)}"
        )
    cells = table[key]
    # Among names without digits, NA may be somebody's initials.
    is_name = (cells == "NA") & (not cells.str.contains(r"\d").any())
    is_empty = is_missing(cells) & ~is_name if key == "subject" else cells == ""
    if len(empty := table.index[is_empty]):
        raise InputError(f"{name}, line {listed(empty)}: '{key}' is empty. Fill it in.")


def with_identity(trials: pd.DataFrame, name: str) -> pd.DataFrame:
    """Complete and check the `IDENTITY` columns, and put them first."""
    trials = trials.assign(**{column: "" for column in IDENTITY if column not in trials})
    trials["baseline"] = _rest_flags(trials["baseline"], name)
    for key in ("session", "trial", "stimulus"):  # R writes NA in every empty cell.
        is_empty = trials[key].isin(["NA", "#N/A", "NaN", "#NULL!"])
        if key == "stimulus" and not is_empty.all():  # A clip may be called NA.
            is_empty &= trials["baseline"]
        trials[key] = trials[key].mask(is_empty, "")
    for key in trials.columns.intersection(["session", "trial", "epoch"]):
        if trials[key].str.fullmatch(r"(\d+[.,]0+)?").all():  # pandas saves 1 so beside a gap.
            trials[key] = trials[key].str.replace(r"[.,]0+$", "", regex=True)
    _refuse_cell(
        trials["subject"], SUMMARY, "a summary of other rows. Remove the row, or rename it.", name
    )
    for key in ("subject", "session", "stimulus"):
        refuse_two_spellings(trials[key], name)
    _refuse_merged_sessions(trials, name)
    _refuse_copied_rows(trials, name)
    place = (trials.groupby(["subject", "session"]).cumcount() + 1).astype(str)
    trials["trial"] = trials["trial"].where(trials["trial"] != "", place)
    numbers = trials["trial"].str.replace(r"^0*(\d+)(\.0)?$", r"\1", regex=True)
    names = trials[["subject", "session"]].assign(trial=numbers)
    if len(repeated := trials[names.duplicated(keep=False)]):
        first = repeated.iloc[0]
        raise InputError(
            f"{name}, lines {listed(repeated.index)}: trials repeat, such as '{first['trial']}' of "
            f"{first['subject']}. Number them apart, add a 'session' column, or delete the copy."
        )
    return trials[[*IDENTITY, *trials.columns.difference(IDENTITY, sort=False)]]


def refuse_two_spellings(cells: pd.Series, name: str) -> None:
    kind = str(cells.name)
    spellings = cells[cells != ""].drop_duplicates()
    for pattern, cause in DAMAGED.items():
        _refuse_cell(spellings, pattern, cause, name)
    keys = spellings.map(name_keys(spellings, kind))
    if len(repeated := keys[keys.duplicated()]):
        alike = spellings[keys == repeated.iloc[0]]
    elif slip := find_slip(cells):
        alike = spellings[spellings.isin(slip)]
    else:
        return
    raise InputError(
        f"{name}, lines {listed(alike.index)}: {kind} is spelt {listed(alike)}, which look like "
        f"one {kind}. Use one spelling, or, if they are not the same, names that differ clearly."
    )


def _refuse_cell(cells: pd.Series, pattern: str, cause: str, name: str) -> None:
    if len(found := cells[cells.str.fullmatch(pattern)]):
        raise InputError(
            f"{name}, line {found.index[0]}: {cells.name} is '{found.iloc[0]}', {cause}"
        )


def _rest_flags(cells: pd.Series, name: str) -> pd.Series:
    flags = cells.str.casefold()
    if len(unclear := flags[~flags.isin(TRUE + FALSE) & ~is_missing(cells)]):
        raise InputError(
            f"{name}, line {unclear.index[0]}: baseline is '{unclear.iloc[0]}'. Write true for "
            "rest recordings and leave the others empty, or rename the column."
        )
    return flags.isin(TRUE)


def _refuse_copied_rows(trials: pd.DataFrame, name: str) -> None:
    """Ratings may be equal by chance; several measurements with decimals are not."""
    if any(modality in trials for modality in MODALITIES):  # Their recordings tell rows apart.
        return
    # A few of a wide table's columns clear most rows.
    is_alike = trials.iloc[:, :: max(1, trials.shape[1] // 8)].duplicated(keep=False)
    if not (suspects := is_alike & (trials["trial"] == "") & ~trials["baseline"]).any():
        return
    rows = trials[suspects]
    for line, cells in rows[rows.duplicated()].drop_duplicates().astype(str).iterrows():
        if cells[cells.str.fullmatch(r"-?\d*[.,]\d\d+")].nunique() >= FEWEST_MEASUREMENTS:
            raise InputError(f"{name}, line {line}: the row repeats an earlier one. Delete it.")


def _refuse_merged_sessions(trials: pd.DataFrame, name: str) -> None:
    """Merged cells leave their value in the first row only when they are saved as CSV."""
    is_filled = trials["session"] != ""
    is_alone = is_filled & ~is_filled.shift(-1, fill_value=True)
    is_blank = ~is_filled & ~trials["baseline"]
    if is_filled.sum() > 1 and is_filled.iloc[0] and is_alone.equals(is_filled) and is_blank.any():
        raise InputError(
            f"{name}, line {listed(trials.index[is_blank], 4)}: 'session' is empty, as under a "
            "merged cell. Fill it in on every row."
        )
