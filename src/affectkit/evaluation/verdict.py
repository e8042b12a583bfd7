"""What a result means: does the model predict the label, and what else could it be reading?"""

from collections.abc import Iterator

from affectkit.evaluation.controls import WITHOUT_STIMULUS
from affectkit.evaluation.cross_validation import SKEWED_MIX
from affectkit.evaluation.design import SIGNIFICANT, Design
from affectkit.evaluation.results import Finding, Verdict
from affectkit.evaluation.rivals import KEPT_BEYOND, Rival
from affectkit.evaluation.scores import FEWEST_PEOPLE, Predictions
from affectkit.evaluation.trace_scores import TracePredictions
from affectkit.evaluation.wording import (
    NO_STIMULUS,
    headline,
    held_out_words,
    interval,
    joined,
    p_value,
    remedy,
    rival_words,
    score_text,
    smallest_p,
)
from affectkit.models.calibration import Calibration
from affectkit.study.trace_targets import DELAYS_S

# Without an interval or a test to back it, a score must beat chance this clearly.
CLEARLY = 0.005
CLEARLY_MORE = 0.1


def judge(finding: Finding, hold_out: str, calibration: Calibration, simulated: bool) -> Verdict:
    """The verdict on the first model, in short paragraphs with the answer first."""
    scored, test, name = finding.first, finding.permutation, finding.target.name
    above = finding.p_scores[next(iter(finding.runs))] < SIGNIFICANT
    bounds = scored.interval()
    clearly = above and (bounds[0] > scored.chance if bounds else scored.p_above_chance() < CLEARLY)
    backed = test is not None and test.p_adjusted < SIGNIFICANT
    standing = [one.name for one in finding.rivals if one.stands]
    untested = test is None and bounds is None
    # A test that fails because of a rival does not deny that the model predicts.
    predicts = above if backed else clearly and (bool(standing) or (test is None and not untested))
    rivals = standing if predicts else []

    if rivals:
        first, *others = (remedy(one, finding.design) for one in rivals)
        words = [rival_words(one, finding.design) for one in rivals]
        answer = (
            f"The score for {name} could come from {joined(words, 'or')}, "
            "although the model predicts it."
        )
        if rivals[0] == "time" and _is_the_stimulus(finding):
            answer = (
                f"The stimulus explains the score for {name}: {words[0]} tells it better than the "
                "model does."
            )
        answer += f" To settle it, {first}." + "".join(f" Also {one}." for one in others[:2])
    elif predicts:
        answer = f"The model reads {name} better than chance."
    elif untested:
        answer = f"Whether {name} can be read was not tested."
    elif test and test.smallest_p >= SIGNIFICANT and scored.headline > scored.chance:
        answer = (
            f"This study is too small to show whether {name} can be read. With so few people, "
            "blocks or stimuli, no result could reach p < 0.05."
        )
    elif backed:
        answer = f"The features carry {name}, but this model does not reliably beat chance."
    elif clearly:
        answer = f"The score for {name} is above chance, but the permutation test does not back it."
    else:
        answer = f"There is no evidence here that {name} can be read from these inputs."
    paragraphs = [
        answer,
        " ".join(_score(finding, hold_out, predicts)),
        " ".join(_rivals(finding, predicts)),
        " ".join(_trace(finding, predicts)),
        " ".join(_ratings(scored)),
        " ".join(_people(finding)),
        " ".join(_audit(finding)),
        " ".join(_calibration(finding, calibration)),
        finding.delay,
        "This study is simulated: it says nothing about real people." if simulated else "",
    ]
    return Verdict(bool(predicts), rivals, "\n\n".join(filter(None, paragraphs)))


def _is_the_stimulus(finding: Finding) -> bool:
    """Whether the moment in a named stimulus outscores the model, and takes most of its lead."""
    scored, moments = finding.first, finding.design.moments
    time = next(one for one in finding.rivals if one.name == "time")
    if not (moments and moments.names_stimuli) or time.held_equal is None:
        return False
    kept = (time.held_equal - scored.chance) / (scored.headline - scored.chance)
    return time.alone > scored.headline and kept < KEPT_BEYOND


def _score(finding: Finding, hold_out: str, predicts: bool) -> Iterator[str]:
    scored, model, bounds = finding.first, next(iter(finding.runs)), finding.first.interval()
    spread = f" (95% interval {interval(scored)})" if bounds else ""
    yield (
        f"On {held_out_words(hold_out)}, {model} reached a {scored.metric} of "
        f"{headline(scored)}{spread}, where chance is {score_text(scored.chance, scored)}."
    )
    if (test := finding.permutation) is None:
        yield "The permutation test was skipped."
    else:
        adjusted = f", or {p_value(test.p_adjusted)} corrected for the number of targets"
        adjusted *= test.p_adjusted > test.p_value
        limit = f"the smallest that this design can reach with {test.shuffles:,} shuffles"
        if p_value(test.p_value) == p_value(test.smallest_p) and not adjusted:
            yield f"The permutation test gives {p_value(test.p_value)}, {limit}."
        else:
            yield (
                f"The permutation test gives {p_value(test.p_value)}{adjusted}; {limit} is "
                f"{smallest_p(test.smallest_p)}."
            )
    if predicts and bounds and bounds[0] <= scored.chance:
        yield "The interval reaches chance, so the effect may be very small."
    if scored.p_above_chance() > 1 - SIGNIFICANT:
        yield (
            "A score below chance is no finding to turn round. It arises where what is held out "
            "differs the other way from what is left: with few people, with drift, or when "
            "holding out a block or a person takes much of one class out of training."
        )
    elif scored.headline < scored.chance:
        yield "The score is below chance by no more than luck would explain."


def _rivals(finding: Finding, predicts: bool) -> Iterator[str]:
    scored, design = finding.first, finding.design
    for rival in finding.rivals:
        is_notable = rival.alone - scored.chance > (scored.headline - scored.chance) / 2
        is_due = rival.name in design.asked or (design.moments and rival.name == "time")
        if is_due or (predicts and (rival.stands or is_notable)):
            yield from _rival(rival, scored, design)
    if predicts and (unseen := finding.controls.get("unseen_stimuli")) is not None:
        model = finding.models_used["unseen_stimuli"]
        yield f"On unseen stimuli and people, {model} scores {headline(unseen)}."
    if predicts and (own := finding.inputs.get(WITHOUT_STIMULUS)) is not None:
        model = finding.models_used["inputs"]
        yield f"Without the inputs that describe the stimulus, {model} scores {headline(own)}."
    if predicts and not design.between_people and "time" not in design.confounds:
        yield (
            "The table does not give the order of the trials, so time could not be checked. To "
            "give it, number them in a column 'order'."
        )
    if predicts and design.moments and not design.moments.names_stimuli:
        yield NO_STIMULUS
    if not predicts:
        for name in design.inseparable():
            yield (
                f"Even a high score could not have ruled out {rival_words(name, design)}. To "
                f"settle that, {remedy(name, design)}."
            )


def _rival(rival: Rival, scored: Predictions, design: Design) -> Iterator[str]:
    alone, beyond = (score_text(one, scored) for one in (rival.alone, rival.held_equal))
    if rival.held_equal is not None and rival.held_equal < scored.chance:
        beyond = "nothing above chance"
    held = "" if rival.held_equal is None else f", and {beyond} is left with it held equal"
    yield f"Knowing only {rival_words(rival.name, design)} scores {alone}{held}."
    is_small = rival.p_value is not None and rival.p_value < SIGNIFICANT
    tested = "" if rival.p_value is None else f" ({p_value(rival.p_value)})"
    if rival.stands and is_small:
        yield "That is too little to count as a gain beyond it."
    elif rival.stands:
        yield f"The study cannot show a gain beyond it{tested}."
    elif tested:
        yield f"The study {'shows a' if is_small else 'shows no'} gain beyond it{tested}."


def _trace(finding: Finding, predicts: bool) -> Iterator[str]:
    if not isinstance(scored := finding.first, TracePredictions):
        return
    if isinstance(stimulus := finding.controls.get("stimulus_alone"), TracePredictions):
        pooled, alone = (score_text(one.pooled, scored) for one in (scored, stimulus))
        yield f"Over all windows, the model scores {pooled} and the stimulus alone {alone}."
        if stimulus.pooled >= scored.pooled > max(scored.headline, 0) + CLEARLY_MORE:
            yield f"So the stimulus explains that score; within trials, {headline(scored)} is left."
    low_s, delay_s, high_s = scored.delays_s.quantile([0, 0.5, 1])
    window_s = (scored.rows["end_s"] - scored.rows["start_s"]).median()
    yield f"In windows of {window_s:g} s, ratings were taken to lag {delay_s:g} s behind."
    if finding.delay_is_chosen:
        spread = f", from {low_s:g} to {high_s:g} s" * (low_s < high_s)
        yield f"Each fold chose that delay on its training side{spread}."
        if not predicts:
            yield "Without evidence of an effect, it means little."
        elif delay_s in (DELAYS_S[0], DELAYS_S[-1]):
            yield "It lies at an end of the range that was tried; --delay sets any other."


def _ratings(scored: Predictions) -> Iterator[str]:
    if scored.classes:
        return
    found, by_chance = scored.scores(), scored.chance_scores()
    if (
        not scored.between_people
        and (between := found.get("correlation_between_people")) is not None
    ):
        yield f"Between people's mean ratings, the correlation is {between:.2f}."
    yield (
        f"Concordance is {found['concordance']:.2f}. The root mean squared error is "
        f"{found['rmse']:.3g}, against {by_chance['rmse']:.3g} for always predicting the mean."
    )


def _people(finding: Finding) -> Iterator[str]:
    scored = finding.first
    if (count := scored.people.max() + 1) == 1:
        yield "There is one person, so nothing is known about others."
    elif count < FEWEST_PEOPLE:
        each = ", ".join(f"{person} {headline(own)}" for person, own in scored.by_person().items())
        yield f"{count} people are too few for an interval. Each of them: {each}."
    if (within := finding.controls.get("within_person")) is not None:
        model = finding.models_used["within_person"]
        yield f"Trained on each person's own other trials, {model} scores {headline(within)}."
    if (rate := finding.controls.get("base_rate")) is not None:
        yield f"Each person's base rate alone would get {headline(rate)}."
        if rate.headline >= (scored if within is None else within).headline > scored.chance:
            yield "So the model does no better than knowing the person."


def _audit(finding: Finding) -> Iterator[str]:
    fired = {check.name: check for check in finding.audit if check.fired}
    if check := fired.get("shuffled"):
        inflated, honest = (
            score_text(one, finding.first) for one in (check.value, check.reference)
        )
        yield (
            "Shuffling windows or trials across the split would have inflated a simple model's "
            f"score from {honest} to {inflated}."
        )
    if check := fired.get("calibration"):
        yield f"Its probabilities are off by {check.value:.2f} on average, so do not rely on them."


def _calibration(finding: Finding, calibration: Calibration) -> Iterator[str]:
    if calibration:
        yield calibration.assumption
    if (skewed := finding.controls.get(SKEWED_MIX)) is not None:
        yield f"Where a person's recordings are mostly of one class, it scores {headline(skewed)}."
