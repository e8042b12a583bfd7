"""Scores, rivals and designs in words."""

from collections.abc import Sequence

from affectkit.errors import listed
from affectkit.evaluation.design import Design
from affectkit.evaluation.scores import Predictions

RIVALS = {
    "time": "time (the order of trials, or slow drift in the signals)",
    "stimulus": "the stimulus",
    "length": "the length of a trial",
    "loss": "the loss of signal",
    "motion": "motion of the body",
    "muscle": "muscle activity in the EEG",
    "eyes": "the eyes (blinks and eye movements in the EEG)",
    "noise": "noise in the EEG channels",
}
REMEDIES = {
    "time": "record each condition in several short blocks, and counterbalance their order",
    "stimulus": "use more stimuli, at least eight for each class or spread along the scale",
    "length": "cut all trials to one length with a 'duration' column",
    "loss": "find out why one condition loses more signal, and record it as cleanly as the others",
    "motion": "have people move alike in all conditions",
    "muscle": "keep face, jaw and neck equally relaxed in all conditions, or record EMG, put its "
    "level in each trial into a column of the table, and give that as --confound",
    "eyes": "keep blinks and gaze alike in all conditions, or set remove_eyes = true under "
    "[cleaning] in study.toml",
    "noise": "use the same cap, room and electrode care for all conditions",
}
NO_STIMULUS = (
    "The table names no stimulus, so only the time within a trial was checked. If people saw "
    "the same films, name them in a column 'stimulus'."
)
NO_ORDER = (
    "The order of the trials in time is not known, so time cannot be ruled out. To give it, "
    "number them in a column 'order'."
)
HELD_OUT = {
    "subject": "people it never saw",
    "subject+stimulus": "people and stimuli it never saw",
    "stimulus": "stimuli it never saw, from people it knows",
    "study": "data from a study it never saw",
    "session": "each person's held-out sessions",
    "trial": "each person's held-out trials",
}


def score_text(value: float | None, scored: Predictions) -> str:
    """A headline score: a percentage for classes, else a correlation."""
    if value is None:
        return "–"
    # Rounding error must not decide a tie such as 0.6725, or one score would be shown in two ways.
    return f"{round(round(float(value), 6), 3):.1%}" if scored.classes else f"{value:.2f}"


def headline(scored: Predictions) -> str:
    return score_text(scored.headline, scored)


def interval(scored: Predictions) -> str:
    bounds = scored.interval()
    return " to ".join(score_text(bound, scored) for bound in bounds) if bounds else "–"


def p_value(value: float) -> str:
    """
    >>> p_value(0.0312), p_value(1 / 1001)
    ('p = 0.031', 'p < 0.001')
    """
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def smallest_p(value: float) -> str:
    """A design's limit, rounded as `p_value` rounds a result that reaches it."""
    return "under 0.001" if value < 0.001 else f"{value:.2g}"


def joined(words: Sequence[str], last: str = "and") -> str:
    """
    >>> joined(["a", "b", "c"], "or")
    'a, b or c'
    """
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def rival_words(name: str, design: Design | None = None) -> str:
    if name == "time" and design and design.moments:
        return f"time (the moment in the {'stimulus' if design.moments.names_stimuli else 'trial'})"
    return RIVALS.get(name, f"the column '{name}'")


def remedy(name: str, design: Design) -> str:
    """What would tell a rival from the label, to follow "To settle it, "."""
    if name == "stimulus" and design.between_people:
        return "show the same stimuli to every group"
    if name == "time" and design.moments:
        return "have more people rate their own feelings, of stimuli on which they disagree"
    if name == "time" and "time" in design.confounds and design.confounds["time"].wholes:
        return "give each person their own random order of the conditions"
    if name in REMEDIES:
        return REMEDIES[name]
    return (
        f"record every label at each value of '{name}' (if that column only renames the label, "
        f'write renames_label = ["{name}"] under [study] in study.toml)'
    )


def held_out_words(kind: str) -> str:
    return HELD_OUT.get(kind, f"values of '{kind}' that it never saw")


def describe_design(design: Design, shuffles: int) -> list[str]:
    """What the table tells of the design, a sentence a line."""
    people, trials = design.people.max() + 1, len(design.people)
    level = "each person has one label" if design.between_people else "labels vary within people"
    of_people = f"of {people} {'people' if people > 1 else 'person'}"
    lines = [f"{trials} trials {of_people}; {level}."]
    if moments := design.moments:
        lines = [f"{trials} windows in {moments.trials.max() + 1} trials {of_people}."]
        if not moments.names_stimuli:
            lines.append(NO_STIMULUS)
    elif not design.between_people:
        lines.append("The order of the trials in time is known." if design.in_order else NO_ORDER)
    if "stimulus" in design.confounds:
        lines.append(f"People share {design.confounds['stimulus'].basis.shape[1]} stimuli.")
    lines.append(
        f"The permutation test moves labels {design.description}. The smallest p that it can "
        f"reach is {smallest_p(design.smallest_p_of(shuffles))}."
    )
    inseparable = design.inseparable()
    lines += [
        f"No result could rule out {rival_words(name, design)}. To settle it, "
        f"{remedy(name, design)}."
        for name in inseparable
    ]
    testable = [
        rival_words(name, design)
        for name, one in design.confounds.items()
        if one.follows and name not in inseparable
    ]
    if testable:
        goes = "may go" if design.moments else "goes"
        lines.append(f"The label {goes} with {joined(testable)}, which the model must beat.")
    if design.remarks:
        lines.append(
            f"These columns follow the label too, and are taken as other ratings or names for it: "
            f"{listed(design.remarks)}. If one is a cause of its own, give it as --confound."
        )
    return lines
