"""The recordings that a model is given: a study, or bare files of one person."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from affectkit.deploy.pipeline import Pipeline
from affectkit.deploy.screen import GEOMETRY, OTHER_SCREEN
from affectkit.errors import InputError, listed
from affectkit.io.files import read_text
from affectkit.io.recognition import modalities_of
from affectkit.keywords import Tables
from affectkit.modalities import MODALITIES, timed_modalities
from affectkit.options import as_tuple
from affectkit.study.alignment import Aligner
from affectkit.study.config import Config
from affectkit.study.folder import find_table
from affectkit.study.markers import MarkerOptions
from affectkit.study.memory import is_in_memory
from affectkit.study.notes import Note
from affectkit.study.sittings import Sittings
from affectkit.study.sources import Source
from affectkit.study.study import Study
from affectkit.study.table import build_study
from affectkit.study.traces import has_traces, trace_paths

PERSON = "new"
# Features of a whole trial hardly change if one file covers this share less of it.
WHOLE_TRIAL_SLACK = 0.2
# Reader options that describe the lab. The others, such as units, describe the training files.
LAB_OPTIONS = {"rename", "exclude", "eog", "screen_px", "screen_mm", "distance_mm", "px_per_deg"}
LAB_OPTIONS |= {"min_confidence", "head_mounted", "wraps", "position"}
ConfigLike = Tables | str | Path | None


def table_among(recordings: Any, config: ConfigLike) -> Study | Path | None:
    """A study or its path, or None for bare files and data in memory, which have no study.toml."""
    if isinstance(recordings, pd.DataFrame) or is_in_memory(recordings):
        return None
    if not isinstance(recordings, Study):
        if not (given := as_tuple(recordings)) or not all(
            isinstance(one, str | PathLike) for one in given
        ):
            raise InputError(
                "No recording was given. Give a study, or one person's files, `Raw` or `Epochs` "
                "objects or arrays; name other signals, as in {'eeg': raw, 'gaze': table}."
            )
        if len(given) > 1 or not is_study(recordings := Path(given[0])):
            return None
    if config:
        raise InputError("--config goes with bare files. Beside a table, write a study.toml.")
    return recordings


def is_study(path: Path) -> bool:
    """Tell a table of trials from a recording that is a table too, by its `subject` column."""
    if path.is_dir():
        return _holds_a_study(path)
    if path.suffix.casefold() not in (".csv", ".tsv"):
        return path.suffix.casefold() in (".xlsx", ".toml")
    head = "\n".join(read_text(path).split("\n", 20)[:20]).casefold()
    return re.search(r"""(^|[,;\t|])\s*"?subject"?\s*([,;\t|]|$)""", head, re.MULTILINE) is not None


def _holds_a_study(folder: Path) -> bool:
    """A recording may be a folder too, as those of Pupil Labs, Empatica and EGI are."""
    return bool(find_table(folder, "trials")) or not modalities_of(folder)


def files_of(study: Study) -> Iterator[Path]:
    """The tables and recordings that a study reads."""
    yield from (Path(name) for name in study.lines.columns)
    yield from trace_paths(study) if has_traces(study) else ()
    for modality in study.modalities:
        for source in {one.whole for one in study.trials[modality].dropna()}:
            yield from (source.path, *source.joined, *source.companions)


def lab_settings(pipeline: Pipeline) -> Tables:
    """The training study's reader options that hold for streams and objects in memory too."""
    return {
        modality: {key: value for key, value in table.items() if key in LAB_OPTIONS}
        for modality, table in pipeline.reading.items()
    }


def with_settings(defaults: Tables, settings: ConfigLike) -> Config:
    """Lay the user's settings, a file like study.toml or its tables, over the model's own."""
    if isinstance(settings, str | Path):
        try:
            config = Config(tomllib.loads(read_text(settings)), Path(settings).parent)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{settings}: {error}. Write it like a study.toml.") from None
    else:
        config = Config(settings or {})
    if states_screen(config):  # Half of one screen and half of another would be neither.
        kept = {key: one for key, one in defaults.get("gaze", {}).items() if key not in GEOMETRY}
        defaults = {**defaults, "gaze": kept}
    for name, table in defaults.items():
        config = config.with_defaults(name, **table)
    return config


def states_screen(config: Config) -> bool:
    keys = config.tables.get("gaze", {}).keys()
    return "screen_px" in keys and ("px_per_deg" in keys or {"screen_mm", "distance_mm"} <= keys)


def knows_screen(pipeline: Pipeline, given: Config, borrows: bool) -> bool:
    """Not for gaze in bare pixels, nor where it `borrows` the training study's screen."""
    if getattr(pipeline.recipe.extractors.get("gaze"), "units", {}).get("gaze") == "px":
        return False
    return states_screen(given) or not (borrows and "screen_px" in pipeline.reading.get("gaze", {}))


def refuse_other_screens(study: Study) -> None:
    """The training study's screen would overrule one that a bare file states."""
    table = dict(study.config.tables.get("gaze", {}))
    if "gaze" not in study.modalities or "screen_px" not in table:
        return
    bare = Config({"gaze": {key: one for key, one in table.items() if key not in GEOMETRY}})
    for source in {one.whole for one in study.trials["gaze"].dropna()}:
        gaze: Any = None
        with suppress(InputError):  # Reading it for its features will tell.
            gaze = source.read("gaze", bare).get("")
        if gaze and (size := gaze.screen.size_px) and tuple(size) != tuple(table["screen_px"]):
            raise InputError(
                f"{source} states a screen of {size[0]:g} by {size[1]:g} px. {OTHER_SCREEN.text}"
            )


def study_of_files(
    paths: Sequence[Path],
    modalities: Sequence[str],
    config: Config,
    at_rest: bool = False,
    whole_trials: bool = False,
) -> Study:
    """A trial for each file, or for each set of files that hold different signals."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    kinds = {
        path: modalities if len(modalities) == 1 else _kinds(path, modalities) for path in paths
    }
    sets = {
        name: {kind: Source(path) for path in files for kind in kinds[path]}
        for name, files in _pair(kinds).items()
    }
    sittings = Sittings(config, [(PERSON, sources) for sources in sets.values()])
    options, slack = config.table("markers", MarkerOptions), WHOLE_TRIAL_SLACK * whole_trials
    trials, notes = [], list[Note]()
    for name, sources in sets.items():
        timed = {kind: sources[kind] for kind in timed_modalities() if kind in sources}
        aligner = Aligner(config, options, timed, notes, sittings, slack)
        trials.append(aligner.of_bare_files({**sources, "trial": name}))
    return study_of_sources(trials, config, at_rest, "the files given", notes)


def study_of_sources(
    trials: Sequence[Mapping[str, Any]],
    config: Config,
    at_rest: bool,
    name: str,
    notes: Sequence[Note] = (),
) -> Study:
    table = pd.DataFrame(trials, index=range(1, len(trials) + 1))
    return build_study(table.assign(subject=PERSON, baseline=at_rest), config, name, notes=notes)


def _kinds(path: Path, modalities: Sequence[str]) -> Sequence[str]:
    if not (kinds := [kind for kind in modalities_of(path) if kind in modalities]):
        raise InputError(
            f"{path} is not plainly any of {listed(modalities)}. Give a table with those columns "
            "and 'subject', which says which file is which."
        )
    return kinds


def _pair(kinds: Mapping[Path, Sequence[str]]) -> dict[str, list[Path]]:
    """One file of each signal is one trial. Several pair up by name: t1.edf and t1_gaze.csv."""

    def all_differ(paths: Sequence[Path]) -> bool:
        signals = [kind for path in paths for kind in kinds[path]]
        return len(set(signals)) == len(signals)

    paths = list(kinds)
    if all_differ(paths):
        return {paths[0].name: paths}
    if len({tuple(one) for one in kinds.values()}) == 1:
        names = {path.name: [path] for path in paths}
        return names if len(names) == len(paths) else {str(path): [path] for path in paths}
    trials: dict[str, list[Path]] = {}
    for path in paths:
        words = re.split(r"[\W_]+", path.name.split(".")[0].casefold())
        trials.setdefault("_".join(one for one in words if one not in MODALITIES), []).append(path)
    if odd := [files for files in trials.values() if len(files) == 1 or not all_differ(files)]:
        raise InputError(
            f"The names do not tell which files go with {listed(odd[0])}. Name them like t1.edf "
            "and t1_gaze.csv, or give a table of trials."
        )
    return trials
