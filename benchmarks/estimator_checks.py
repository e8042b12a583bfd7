"""Run scikit-learn's own checks on our estimators: `python -m benchmarks.estimator_checks`.

The checks make flat tables, and skip an estimator of epochs altogether. So each row of their tables
is turned into an epoch on its way in, with a channel for each column, as loud as the value.
"""

import warnings
from copy import copy

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.estimator_checks import estimator_checks_generator

import affectkit as ak

RATE_HZ = 64
NOISE = np.random.default_rng(0).normal(size=(100, RATE_HZ))
DO_NOT_APPLY = {
    "check_n_features_in_after_fitting": "it wants the refusal worded in features, not channels",
    "check_array_api_input": "only NumPy arrays are taken",
}
# These fit next to nothing, and run in the tests.
QUICK = {
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_get_params_invariance",
    "check_set_params",
    "check_mixin_order",
    "check_valid_tag_types",
    "check_estimators_unfitted",
    "check_requires_y_none",
    "check_supervised_y_no_nan",
}


def as_epochs(table):
    table = check_array(table, ensure_all_finite="allow-nan")
    loudness = 5 * np.exp(np.arcsinh(np.nan_to_num(table).astype(float)) / 3)
    return loudness[:, :, None] * NOISE[: table.shape[1]]


class OnTables:
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags

    def _study(self, X, groups=None):
        epochs, named = as_epochs(X), copy(self)
        named.channels = [f"E{number + 1}" for number in range(epochs.shape[1])]
        return super(OnTables, named)._study(epochs, groups)


class Classifier(OnTables, ak.AutoClassifier):
    pass


class Regressor(OnTables, ak.AutoRegressor):
    pass


class Transformer(OnTables, ak.EEGFeatures):
    pass


def checks():
    for kind in (Classifier, Regressor, Transformer):
        made = kind(RATE_HZ, sets="de", bands="alpha")
        for estimator, check in estimator_checks_generator(made):
            yield estimator, check.func.__name__, check


def main():
    warnings.simplefilter("ignore")
    outcomes = {}
    for estimator, name, check in checks():
        outcome = f"skipped, since {DO_NOT_APPLY[name]}:" if name in DO_NOT_APPLY else "passed"
        try:
            if outcome == "passed":
                check(estimator)
        except Exception as error:
            outcome = f"FAILED with {type(error).__name__}: {str(error).strip()[:150]}"
        outcomes.setdefault((type(estimator).__name__, outcome), []).append(name)
    for (estimator, outcome), names in outcomes.items():
        print(estimator, len(names), outcome, *(() if outcome == "passed" else names))


if __name__ == "__main__":
    main()
