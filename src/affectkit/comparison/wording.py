"""What `compare` found, in words. A difference that has a rival is never stated without it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from affectkit import __version__
from affectkit.comparison.courses import EVOKED, SPECTRUM
from affectkit.comparison.results import Differences
from affectkit.errors import listed
from affectkit.evaluation.design import SIGNIFICANT
from affectkit.evaluation.wording import NO_ORDER, joined, p_value, remedy, rival_words

APART = "; "
COURSES = {
    EVOKED: "the evoked response",
    SPECTRUM: "EEG power",
    "pupil": "pupil size",
    "skin": "skin conductance",
}
TESTS = {
    "paired": "paired t-tests on each person's class means (effect size dz)",
    "groups": "Welch's t-tests on each person's mean (effect size d, by the groups' mean variance)",
    "within": "t-tests on each person's Fisher-transformed correlation with the rating",
    "across": "Pearson's correlation of each person's mean with their rating",
}
MOST_IN_SUMMARY, MOST_IN_PARAGRAPH = 3, 8
FEWEST_FOR_WIDESPREAD = 12


class Statement(NamedTuple):
    """One difference: `what` it is of, which way it goes, and its statistics."""

    contrast: str
    what: str
    is_higher: bool
    figures: str
    rivals: tuple[str, ...]


def extent(cluster: Any) -> str:
    """When, or at which frequencies, a row of `clusters` lies."""
    if cluster.kind == SPECTRUM:
        return " to ".join(dict.fromkeys([f"{cluster.low_hz:g}", f"{cluster.high_hz:g}"])) + " Hz"
    if cluster.kind == EVOKED:
        return f"{1000 * cluster.start_s:.0f} to {1000 * cluster.end_s:.0f} ms"
    return f"{cluster.start_s:.1f} to {cluster.end_s:.1f} s"


def rivals_in(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, cell.split(APART)))


def _label(found: Differences) -> str:
    first = found.planned[0]
    return found.target.name if first.target.classes else first.name


def _statements(found: Differences) -> list[Statement]:
    """Measures and clusters in turn, the strongest of each first."""
    measures = [
        Statement(
            row.contrast,
            row.measure,
            row.t > 0,
            f"t({row.df:.3g}) = {row.t:.2f}, corrected {p_value(row.p_adjusted)}, {row.effect} = "
            f"{row.effect_size:.2f}, 95% CI {row.ci_low:.2f} to {row.ci_high:.2f}",
            rivals_in(row.rivals),
        )
        for row in found.found_contrasts.itertuples()
    ]
    clusters = []
    for row in found.found_clusters.itertuples():
        count = len(row.channels.split())
        place = f" {'around' if count > 1 else 'at'} {row.peak_channel}"
        if count > max(len(found.courses[row.kind].channels) / 2, FEWEST_FOR_WIDESPREAD):
            place = " over much of the scalp"
        on_scalp = row.kind in (EVOKED, SPECTRUM)
        what = f"{COURSES[row.kind]}{place * on_scalp} at about {extent(row)}"
        size = f" of {count} electrodes with its peak at {row.peak_channel}" * (count > 1)
        figures = f"cluster{size}, summed t = {row.mass:.0f}, corrected {p_value(row.p_value)}"
        clusters.append(Statement(row.contrast, what, row.mass > 0, figures, rivals_in(row.rivals)))
    ranked = [*enumerate(measures), *enumerate(clusters)]
    return [one for _, one in sorted(ranked, key=lambda pair: pair[0])]


def _claim(found: Differences, one: Statement) -> str:
    classes = next(c.target.classes for c in found.planned if c.name == one.contrast)
    if not classes:
        return f"{one.what} {'rose' if one.is_higher else 'fell'} with {one.contrast}"
    is_voltage = one.what.startswith(COURSES[EVOKED]) or one.what in {
        f"{component.name} amplitude" for component in found.components
    }
    ways = ("more negative", "more positive") if is_voltage else ("lower", "higher")
    return f"{one.what} was {ways[int(one.is_higher)]} for {classes[1]} than for {classes[0]}"


def _sentence(found: Differences, text: str) -> str:
    """With a capital letter, unless it begins with the name of a column or a feature."""
    word, subject = text.split()[0], re.split(" (?:was|rose with|fell with) ", text)[0]
    is_name = not word.isalpha() or subject in found.study.text_columns
    return f"{text}." if is_name else f"{text[0].upper()}{text[1:]}."


def _any_of(rivals: Sequence[str]) -> str:
    return joined([rival_words(name) for name in rivals], "or")


def _some(parts: Sequence[str], most: int) -> str:
    return "; ".join(parts[:most]) + f"; and {len(parts) - most} more" * (len(parts) > most)


def _rivalled(statements: Sequence[Statement]) -> dict[str, list[Statement]]:
    groups: dict[str, list[Statement]] = {}
    for one in statements:
        if one.rivals:
            groups.setdefault(_any_of(sorted(one.rivals)), []).append(one)
    return groups


def summary(found: Differences) -> str:
    """Paragraphs, of which the first is the answer."""
    statements, name = _statements(found), _label(found)
    plain = [one for one in statements if not one.rivals]
    rivals = list(dict.fromkeys(rival for one in statements for rival in one.rivals))
    if plain:
        lines = [f"The signals differ with {name}, over {found.people} people."]
        lines.append(
            _sentence(found, _some([_claim(found, one) for one in plain], MOST_IN_SUMMARY))
        )
    elif rivals:
        lines = [f"The differences with {name} could come from {_any_of(rivals)}."]
    else:
        lines = [
            f"There is no evidence here that the signals differ with {name}.",
            f"No test passed the correction for all that were made. With {found.people} people "
            "that does not show that nothing differs: the intervals say what remains possible.",
        ]
    for words, own in _rivalled(statements).items():
        whats = [one.what + f" ({one.contrast})" * (len(found.planned) > 1) for one in own]
        lines.append(
            f"The study cannot tell {name} from {words} in: {_some(whats, MOST_IN_SUMMARY)}."
        )
    if rivals:
        remedies = dict.fromkeys(remedy(rival, found.designs[0]) for rival in rivals)
        lines.append(f"To settle it, {'; and '.join(remedies)}.")
    lines += _limits(found, rivals)
    if found.study.config.about.simulated:
        lines.append("The data are simulated.")
    return "\n\n".join(lines)


def _limits(found: Differences, named: Sequence[str]) -> Iterator[str]:
    design = found.designs[0]
    yield from _untested(found)
    for name in dict.fromkeys(rival for one in found.designs for rival in one.inseparable()):
        if name not in named:
            words, settle = rival_words(name), remedy(name, design)
            yield f"No result could rule out {words}. To settle it, {settle}."
    if not (design.between_people or design.in_order):
        yield NO_ORDER
    factor = 2 * len(found.courses) * len(found.planned)
    flipped = found.people - all(one.lags is not None for one in found.planned)
    if not design.between_people and factor * 2.0 ** (1 - flipped) >= SIGNIFICANT:
        yield f"With {found.people} people, no cluster could pass the correction."


def _untested(found: Differences) -> Iterator[str]:
    """Silence about a class would read as "no difference"."""
    tested = {name for one in found.planned for name in one.target.classes}
    if tested and (names := [name for name in found.target.classes if name not in tested]):
        yield f"Too few people have {joined(names, 'or')} for any comparison with it."


def paragraph(found: Differences) -> str:
    """Methods and results, ready for a paper."""
    kind = "simulated trials" if found.study.config.about.simulated else "trials"
    pairs = (
        f" ({listed(one.name for one in found.planned)})" if found.planned[0].target.classes else ""
    )
    sentences = [
        f"We compared {len(found.trial_ids)} {kind} of {found.people} participants by "
        f"{_label(found)}{pairs} with affectkit {__version__}.",
        *_untested(found),
        f"We tested {found.contrasts['measure'].nunique()} measures with two-sided "
        f"{TESTS[found.planned[0].kind]}.",
    ]
    if evened := [one.name for one in found.planned if one.lags is not None]:
        sentences.append(
            f"Since the order was counterbalanced, each person's difference ({listed(evened)}) was "
            "adjusted for how much later one class came, at the cost of one degree of freedom."
        )
    if found.components:
        windows = [
            f"{one.name} ({1000 * one.start_s:.0f} to {1000 * one.end_s:.0f} ms at "
            f"{listed(one.channels)})"
            for one in found.components
        ]
        sentences.append(f"Mean amplitudes were taken for {joined(windows)}.")
    sentences += [note.text for note in found.notes if "evoked response's" in note.text]
    if found.courses:
        sentences += [
            f"We tested {joined([COURSES[kind] for kind in found.courses])} with MNE-Python's "
            f"cluster permutation tests (summed t above a two-sided threshold of p = 0.05, up to "
            f"{found.shuffles} permutations); a cluster's edges are approximate.",
            "All tests form one family: Holm's correction held the measures to 2.5%, and "
            "Bonferroni's held the cluster tests to the other 2.5%.",
        ]
    else:
        sentences.append("p-values were corrected for all tests by Holm's method.")

    statements = _statements(found)
    plain = [one for one in statements if not one.rivals]
    sentences += [
        _sentence(found, f"{_claim(found, one)} ({one.figures})")
        for one in plain[:MOST_IN_PARAGRAPH]
    ]
    if len(plain) > MOST_IN_PARAGRAPH:
        sentences.append(f"The tables list {len(plain) - MOST_IN_PARAGRAPH} more such differences.")
    for words, own in _rivalled(statements).items():
        parts = [f"{one.what} ({one.contrast}: {one.figures})" for one in own]
        sentences.append(
            f"The study cannot tell an effect of {_label(found)} from {words} in "
            f"{_some(parts, MOST_IN_SUMMARY)}."
        )
    sentences.append(f"No {'other ' * bool(statements)}test passed the correction.")
    if not (found.designs[0].between_people or found.designs[0].in_order):
        sentences.append("The order of the trials was not known, so time cannot be ruled out.")
    return " ".join(sentences)
