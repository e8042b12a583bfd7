import numpy as np
import pytest
import skops.io
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import affectkit as ak
from affectkit.models.base import Task
from affectkit.models.listing import describe_models, read_listing
from affectkit.models.registry import build_model
from affectkit.models.sklearn_io import estimator_from_bytes, estimator_to_bytes
from tests.studies import column_table, evaluate_columns

TASK = Task(("a", "b"))


def test_settings_follow_the_name():
    assert build_model("svm:c=0.5, kernel=rbf", TASK).build().C == 0.5


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("logistc", "Did you mean 'logistic'"),
        ("forest:tres=3", "Did you mean 'trees'"),
        ("knn:k=0", "greater than 0"),
        ("knn:5", "name=value"),
        ("absent.py:Net", "does not exist"),
    ],
)
def test_a_wrong_choice_is_explained(choice, message):
    with pytest.raises(ak.InputError, match=message):
        build_model(choice, TASK)


def test_an_own_estimator_is_scored_and_saved(tmp_path):
    table = column_table(effect=3)
    assert evaluate_columns(table, model=LinearDiscriminantAnalysis()).score > 0.85
    trained = ak.train(table, "label", LinearDiscriminantAnalysis(), tmp_path / "m", inputs="x*")
    assert ak.load(tmp_path / "m").predict(table).equals(trained.predict(table))


def test_an_estimator_that_holds_a_function_is_never_opened():
    data = skops.io.dumps(make_pipeline(FunctionTransformer(column_table)))
    with pytest.raises(ak.InputError, match="would run code"):
        estimator_from_bytes(np.frombuffer(data, np.uint8))


def test_a_tree_that_points_outside_itself_is_refused():
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    tree.tree_.children_left[0] = 10**6
    with pytest.raises(ak.InputError, match="damaged"):
        estimator_from_bytes(estimator_to_bytes(tree))


@pytest.mark.parametrize(
    ("estimator", "target", "message"),
    [
        (make_pipeline(Ridge()), "label", "is a regressor, and the target has classes"),
        (
            DecisionTreeClassifier(),
            "x3:continuous",
            "is a classifier, and the target is continuous",
        ),
    ],
)
def test_an_estimator_of_the_wrong_kind_is_refused(estimator, target, message):
    with pytest.raises(ak.InputError, match=message):
        evaluate_columns(column_table(), target=target, model=estimator)


def test_a_seed_too_large_for_scikit_learn_is_refused():
    with pytest.raises(ak.InputError, match="seed"):
        evaluate_columns(column_table(), model="tree", seed=2**32)


def test_the_stored_list_of_models_is_current():
    assert read_listing() == describe_models(), "Run: python -m affectkit.models.listing"
