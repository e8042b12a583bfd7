"""Weigh several predictors by how they did on training people whom they had not seen."""

import numpy as np
from scipy.special import log_softmax, softmax

# A small floor on the weights avoids ties between classes when no predictor is any good.
LEAST_WEIGHT = 1e-4
# The weights of class scores of one size have a firm prior. With few trials each weight then
# follows its predictor's own merit; with many, they are fitted to each other. The prior eases
# beyond `FIRM_UP_TO`, so that a clear effect still gets the probabilities that it deserves.
CLASS_PENALTY, FIRM_UP_TO = 20.0, 0.5
LEAST_SIZE = 0.03
# Noise alone often gains this much log-likelihood, so such weights go half the way to equal ones.
# They are halved too, since a fit is always surer of its own trials than it should be of new ones.
LUCKY_GAIN, LEAST_CONFIDENCE = 3.0, 0.2
CLEAR_T = 2.0
# For ratings, an L2 penalty averages the settings that did about equally well.
PENALTY = 0.25
# A step of a scale that training lacks stays possible.
PSEUDOCOUNT = 0.5


def stacking_weights(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Positive weights for `scores` (predictors, rows, outputs), whose sum best fits `targets`.

    Several outputs are logits for one-hot targets: the weights' total is then the temperature that
    calibrates the probabilities. One output is a standardised rating. `weights` say how many
    independent trials each row is worth.
    """
    from scipy.optimize import minimize

    is_rating = targets.shape[1] == 1
    sizes = np.sqrt(scores.var(axis=2).mean(axis=1) + LEAST_SIZE**2)
    sizes = np.ones(len(scores)) if is_rating else sizes
    # Sums over a few classes are far quicker with the rows last.
    flat = scores.mT.reshape(len(scores), -1) / sizes[:, None]
    wanted = np.ascontiguousarray(targets.T)

    def loss(mix: np.ndarray) -> tuple[float, np.ndarray]:
        total = (mix @ flat).reshape(wanted.shape)
        if is_rating:
            errors = total - wanted
            losses, prior, pull = errors**2 / 2, PENALTY * mix @ mix / 2, PENALTY
        else:
            logs, easing = log_softmax(total, axis=0), 1 + mix @ mix / FIRM_UP_TO**2
            errors, losses = np.exp(logs) - wanted, -wanted * logs
            prior, pull = CLASS_PENALTY * FIRM_UP_TO**2 * np.log(easing) / 2, CLASS_PENALTY / easing
        value = losses.sum(axis=0) @ weights + prior
        slope = flat @ (errors * weights).ravel() + pull * mix
        return value / weights.sum(), slope / weights.sum()

    start = sizes / len(scores)
    bounds = [(LEAST_WEIGHT, None)] * len(scores)
    fitted = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B")
    gain = weights.sum() * max(np.log(targets.shape[1]) - fitted.fun, 0)
    doubt = 0 if is_rating else LUCKY_GAIN / (LUCKY_GAIN + gain)
    mix = (1 - doubt) * fitted.x + doubt * fitted.x.mean()
    return max(1 - doubt, LEAST_CONFIDENCE) * mix / sizes


def worth_weighing(
    scores: np.ndarray, sources: np.ndarray, errors: np.ndarray, people: np.ndarray
) -> np.ndarray:
    """Mask the predictors of those `sources` that hold up across people, or rival the best.

    Among the many predictors of a source that is only noise, some always fit by luck. `errors` are
    the weighted targets less their mean.
    """
    names, source = np.unique(sources, return_inverse=True)
    if len(names) == 1 or people.max() < 2:
        return np.ones(len(scores), bool)
    agreement = (np.eye(len(names))[source].T @ np.sum(scores * errors, axis=2)).T
    by_person = np.eye(people.max() + 1)[people].T @ agreement
    t = by_person.mean(axis=0) / (by_person.std(axis=0, ddof=1) + 1e-12) * len(by_person) ** 0.5
    return (t >= min(CLEAR_T, t.max() / 2, t.max()))[source]


def bias_for_mix(logits: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """The shift of class-balanced logits under which these rows mix the classes as `mix` does.

    The shift is bounded, so that clear evidence of another mix still wins.
    """
    prior, bias = np.log(np.maximum(mix, 1e-9)), np.zeros(len(mix))
    for _ in range(50):
        found = softmax(logits + prior + bias, axis=1).mean(axis=0)
        bias = np.clip(bias + prior - np.log(np.maximum(found, 1e-12)), -1, 1)
    return bias


def ordinal_logits(
    ratings: np.ndarray, steps: np.ndarray, weights: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The slope and bias that turn a predicted rating into the logit of each of `count` steps.

    This is the adjacent-category logit model, fitted to held-out `ratings`.
    """
    from scipy.optimize import minimize

    seen, places = np.eye(count)[steps.astype(int)], np.arange(count) - (count - 1) / 2
    totals = weights @ seen + PSEUDOCOUNT
    start = np.log(totals / totals.sum())

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.outer(ratings, values[0] * places) + start + values[1:], axis=1)
        errors = weights[:, None] * (np.exp(logs) - seen)
        value = -weights @ (seen * logs).sum(axis=1) + PENALTY * values @ values / 2
        return value, np.r_[ratings @ errors @ places, errors.sum(axis=0)] + PENALTY * values

    bounds = [(LEAST_WEIGHT, None)] + [(None, None)] * count
    fitted = minimize(loss, np.zeros(count + 1), jac=True, bounds=bounds, method="L-BFGS-B").x
    return fitted[0] * places, start + fitted[1:]
