"""The baselines' plain arrays predict what scikit-learn does."""

import numpy as np
import pytest
from sklearn.datasets import make_classification

import affectkit as ak
from affectkit.models.base import Task
from affectkit.models.classical import _probabilities
from affectkit.models.frozen import Frozen, freeze
from affectkit.models.registry import build_model
from affectkit.models.sklearn_io import archived_attributes, estimator_to_bytes

BASELINES = "logistic svm svm:kernel=rbf knn tree forest:trees=3 boosting:trees=3"


def fitted(choice, classes):
    values, labels = make_classification(
        1200, 5, n_informative=3, n_classes=classes or 4, n_clusters_per_class=1, random_state=0
    )
    values = values.astype(np.float32)
    estimator = build_model(choice, Task(tuple("abcd"[:classes]))).build()
    return estimator.fit(values[:60], labels[:60] if classes else labels[:60] / 2), values[60:]


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("choice", [*BASELINES.split(), "mlp:layers=2,width=4"])
def test_arrays_and_archives_predict_what_scikit_learn_does(choice, classes):
    estimator, new = fitted(choice, classes)
    expected = _probabilities(estimator, new) if classes else estimator.predict(new)[:, None]
    for source in estimator, archived_attributes(estimator_to_bytes(estimator)):
        np.testing.assert_allclose(freeze(source).predict(new), expected, atol=1e-5)


def test_a_tree_that_would_never_end_is_refused():
    frozen = freeze(fitted("tree", 2)[0])
    frozen.arrays["left"][0] = 0
    with pytest.raises(ak.InputError, match="damaged"):
        Frozen.restore(vars(frozen))
