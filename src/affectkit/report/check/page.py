"""The outline of the page, and how much of a large study fits on it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment
from markupsafe import Markup

from affectkit.datasets.reader import StudyLike, read_study
from affectkit.errors import InputError, listed
from affectkit.evaluation.checkup import Checkup, check
from affectkit.evaluation.grades import CheckedFile, Graded, grade
from affectkit.features.jobs import worth_processes
from affectkit.io.ledger import made_by
from affectkit.io.output import refuse_overwrite, write_files
from affectkit.options import EvaluateOptions
from affectkit.report.check.clocks import alignments
from affectkit.report.check.grid import FAIR_BELOW, LEVELS, grids, level
from affectkit.report.check.picture import picture
from affectkit.report.page import templates
from affectkit.signals.recording import split_detail
from affectkit.study.notes import group_notes
from affectkit.study.study import Study
from affectkit.workers import Workers

PAGE, COMMAND = "check.html", "check"
# With the grid's cells and the lists, which are limited by number, these stay under 20 MB.
PICTURE_BYTES, TABLE_BYTES = 9_500_000, 3_000_000
MOST_DRAWN, MOST_WORST = 400, 6
WORST_PER_SAMPLE = 3
LOSS = re.compile(r"^(No|Bad channels) |\b(left out|missing|lacks?|shorter than)\b")
UNITS = {"hz": "Hz", "uv": "µV", "percent": "%", "s": "s", "deg": "deg", "px": "px"}

Task = tuple[CheckedFile, Sequence[str], Sequence[str]]


def check_with_page(
    study: StudyLike, targets: Sequence[str], options: EvaluateOptions, folder: Path
) -> Checkup:
    """Check a study and write its page. A table that cannot be read gets a page too, and raises."""
    _guard(folder)
    try:
        checkup = check(read_study(study), targets, options)
    except InputError as error:
        name = Path(study).name if isinstance(study, str | Path) else "the study"
        _write(folder, name=name, problems=[str(error)], study=None)
        raise
    write_page(checkup, folder, options.workers)
    return checkup


def write_page(checkup: Checkup, folder: Path, workers: Workers) -> None:
    study = checkup.study
    recordings, pictures = _recordings(checkup, workers)
    people = study.trials["subject"].to_numpy()
    owners = [listed(dict.fromkeys(people[one.trial_ids]), most=3) for one in recordings]

    def rendered(macro: str, place: int, *more: Any) -> Markup:
        return _macro(macro)(place, recordings[place], owners[place], *more)

    cards = _within(PICTURE_BYTES, pictures, lambda at: rendered("card", at, pictures[at]))
    rest = (place for place in range(len(recordings)) if place not in cards)
    rows = _within(TABLE_BYTES, rest, partial(rendered, "row"))
    _write(
        folder,
        name=study.name,
        problems=checkup.problems,
        study=study,
        checkup=checkup,
        recordings=recordings,
        owners=owners,
        poor=sum(map(_is_poor, recordings)),
        worst=[at for at, one in enumerate(recordings[:MOST_WORST]) if _is_poor(one, below=1)],
        grids=list(grids(study, recordings, checkup.inputs)),
        cards=dict(sorted(cards.items())),
        rows=rows,
        clocks=alignments(study, recordings),
        layout=_layout(study),
        notes=group_notes(checkup.notes),
    )


def _guard(folder: Path) -> None:
    refuse_overwrite(folder / PAGE, made_by(COMMAND))


def _write(folder: Path, **values: Any) -> None:
    page = _templates().get_template("check.html").render(values)
    _guard(folder)
    # A file's name need not be valid Unicode.
    write_files({folder / PAGE: page.encode(errors="replace")}, command=COMMAND)


def _recordings(checkup: Checkup, workers: Workers) -> tuple[list[Graded], dict[int, Markup]]:
    """Every recording, worst first, and pictures by place in that list, most wanted first."""
    files, names = checkup.files, checkup.study.trials["trial"].to_numpy()

    def visit(chosen: Sequence[tuple[CheckedFile, Sequence[str]]], draws: bool) -> list[Any]:
        tasks = [(file, parts, names[list(file.job.trial_ids)]) for file, parts in chosen]
        label, jobs = "Drawing" if draws else "Grading", [file.job for file, _ in chosen]
        found = workers.map(partial(_visit, draws=draws), tasks, label, worth_processes(jobs))
        # Another process returns a copy of the file.
        return [
            (graded._replace(file=file), drawn)
            for (file, _), some in zip(chosen, found, strict=True)
            for graded, drawn in some
        ]

    # Which are the worst is known only once all are graded, so a large study is read twice.
    timed = sum(len(file.parts) for file in files if file.job.extractor.LEVEL == "row")
    visited = visit([(file, ()) for file in files], draws=timed <= MOST_DRAWN)
    visited.sort(key=lambda pair: pair[0].rank)
    recordings = [graded for graded, _ in visited]
    wanted = _worst_and_sample([at for at, one in enumerate(recordings) if one.duration_s])
    if timed > MOST_DRAWN:
        parts: dict[CheckedFile, list[str]] = {}
        for place in wanted:
            parts.setdefault(recordings[place].file, []).append(recordings[place].part)
        visited = visit(list(parts.items()), draws=True)
    drawn = {(graded.file, graded.part): image for graded, image in visited}
    return recordings, {at: drawn[recordings[at].file, recordings[at].part] for at in wanted}


def _visit(task: Task, draws: bool) -> list[tuple[Graded, Markup]]:
    file, parts, names = task
    found = []
    for graded, preview in grade(file, parts):
        drawn = Markup()
        if draws and graded.duration_s:
            drawn = _macro("figure")(picture(graded, preview, [names[at] for at in graded.indices]))
        found.append((graded, drawn))
    return found


def _worst_and_sample(places: list[int]) -> list[int]:
    """The worst, mixed with a sample of the rest, so that both are there wherever room runs out."""
    count = min(len(places), MOST_DRAWN) * WORST_PER_SAMPLE // (WORST_PER_SAMPLE + 1)
    turns = {place: at / WORST_PER_SAMPLE for at, place in enumerate(places[:count])}
    sample = np.random.default_rng(0).permutation(places[count:])[: MOST_DRAWN - count]
    turns |= {int(place): at + 0.9 for at, place in enumerate(sample)}
    return sorted(turns, key=turns.__getitem__)


def _within(
    most_bytes: int, places: Iterable[int], render: Callable[[int], Markup]
) -> dict[int, Markup]:
    kept = {}
    for place in places:
        text = render(place)
        if (most_bytes := most_bytes - len(text.encode(errors="replace"))) < 0:
            break
        kept[place] = text
    return kept


def _is_poor(one: Graded, below: float = FAIR_BELOW) -> bool:
    if not one.file.kept:
        return bool(one.file.problems)
    return any(one.left_out.values()) or round(min(one.shares.values()), 2) < below


def _reasons(one: Graded) -> list[str]:
    """A recording's problems, and the notes on what it lost."""
    texts: dict[str, Counter[str]] = {}
    for text, count in one.notes.items():
        if LOSS.search(text):
            sentence, detail = split_detail(text)
            sentence = sentence.split(", since ")[0].rstrip(".")
            texts.setdefault(sentence, Counter())[f"{sentence} {detail}".strip()] += count
    reasons = []
    for sentence, variants in texts.items():
        trials = variants.total() if len(one.indices) > 1 else 0
        text = sentence if len(variants) > 1 and trials else next(iter(variants))
        reasons.append(f"{text} ({trials} of {len(one.indices)} trials)" if trials else text)
    if not reasons and one.file.kept and one.trouble and _is_poor(one, below=1):
        reasons.append(one.trouble)
    return [*one.file.problems, *reasons]


def _layout(study: Study) -> list[str]:
    """The people, trials, sessions and stimuli, in sentences."""
    trials = study.trials[~study.trials["baseline"]]
    people = trials.groupby("subject")

    def spread(counts: Any) -> str:
        return " to ".join(
            dict.fromkeys(map(str, (min(counts, default=0), max(counts, default=0))))
        )

    lines = [f"People: {people.ngroups}. Trials: {len(trials)}, {spread(people.size())} a person."]
    if rest := len(study) - len(trials):
        lines.append(f"Rest recordings, which are never scored: {rest}.")
    lines.append(f"Sessions a person: {spread(people['session'].nunique())}.")
    viewers = trials[trials["stimulus"] != ""].groupby("stimulus")["subject"].nunique()
    if len(viewers):
        lines.append(f"Stimuli: {len(viewers)}. People who saw each: {spread(viewers)}.")
    return lines


def _figures(quality: Mapping[str, float | str]) -> list[str]:
    """The figures of `Extractor.quality` in words.

    >>> _figures({"skin_usable_percent": 81.234, "mains_hz": 0.0, "mains_uv": 0.0})
    ['skin usable: 81.2 %', 'mains hum: none found']
    """
    figures = dict(quality)
    if "mains_hz" in figures:
        hz, uv = figures.pop("mains_hz"), figures.pop("mains_uv")
        figures["mains_hum"] = f"{uv:.1f} µV at {hz:g} Hz" if hz else "none found"
    return [_figure_text(name, value) for name, value in figures.items() if value != ""]


def _figure_text(name: str, value: float | str) -> str:
    words = name.split("_")
    unit = UNITS[words.pop()] if words[1:] and words[-1] in UNITS else ""
    text = value if isinstance(value, str) else f"{value:{'.3g' if abs(value) < 100 else '.0f'}}"
    return f"{' '.join(words)}: {text} {unit}".strip()


@cache
def _templates() -> Environment:
    environment = templates()
    environment.filters |= {"level": level, "reasons": _reasons, "figures": _figures}
    environment.globals |= {"levels": LEVELS}
    return environment


def _macro(name: str) -> Callable[..., Markup]:
    return getattr(_templates().get_template("recording.html").module, name)
