import json

import numpy as np
import onnxruntime
import pytest

import affectkit as ak
from affectkit.simulate.study import simulate_study
from tests.studies import column_table

NETWORKS = ("attgraph", "ictd", "emfnn:size=small", "emotrans", "gazetrait")


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    effects = {"eeg": 1.0, "gaze": 0.6, "face": 1.0}
    folder = tmp_path_factory.mktemp("study")
    table = simulate_study(folder, people=2, clips=33, trial_s=2, effects=effects).trials
    table = table[~table["baseline"]].reset_index(drop=True)
    table.loc[3, "face"] = None
    return table


def assert_agrees(model, recordings, expected, path):
    description = json.loads(model.export(path).read_text())
    inputs, session = (
        model.onnx_inputs(recordings, partial=True),
        onnxruntime.InferenceSession(path),
    )
    shapes = {name: ["rows", *values.shape[1:]] for name, values in inputs.items()}
    assert {name: one["shape"] for name, one in description["inputs"].items()} == shapes
    assert np.nanstd(expected, axis=0).min() > 1e-3
    for rows in (1, 64):
        (found,) = session.run(None, {name: values[:rows] for name, values in inputs.items()})
        np.testing.assert_allclose(found, expected[:rows], atol=1e-4, rtol=0)
    assert b"affectkit/" not in path.read_bytes()
    return description


@pytest.mark.parametrize("name", ["auto", *NETWORKS])
def test_onnx_runtime_agrees_at_batch_sizes_1_and_64(name, trials, tmp_path):
    choice = name if name == "auto" else f"{name}{',' if ':' in name else ':'}epochs=2"
    choice += "" if name in ("auto", "gazetrait") else ",members=1"
    ak.train(trials, "valence:5", choice, tmp_path / "model", jobs=1)
    model = ak.load(tmp_path / "model")
    predicted = model.predict_in_full(trials, partial=True, jobs=1)
    rows = predicted.trials if predicted.windows is None else predicted.windows
    expected = rows[["p_" + name for name in model.classes]].to_numpy()
    description = assert_agrees(model, trials, expected, tmp_path / "model.onnx")
    assert description["output"] == {"name": "probabilities", "columns": list(model.classes)}


def test_a_calibrated_model_of_ratings_is_exported_with_its_reference(tmp_path):
    table = column_table(people=3, trials=64, offsets=2).assign(
        rating=lambda rows: 2 + 3 * (rows["label"] == "b")
    )
    model = ak.train(table, "rating:continuous", inputs="x[012]", calibration="unlabelled")
    with pytest.raises(ak.InputError, match=r"ak\.calibrate"):
        model.export(tmp_path / "m.onnx")
    own = table[:64]
    expected = model.predict(own)[["predicted"]].to_numpy()
    description = assert_agrees(model.calibrate(own), own, expected, tmp_path / "m.onnx")
    assert description["features"]["trial_columns"]["axes"] == {"column": ["x0", "x1", "x2"]}
    mean = description["reference"]["trial_columns"]["mean"]
    np.testing.assert_allclose(mean, own[["x0", "x1", "x2"]].mean(), atol=1e-5)


def test_export_refuses_other_models_and_other_files(saved, tmp_path, run):
    with pytest.raises(ak.InputError, match="Only `auto` and networks"):
        ak.train(column_table(), "label", "logistic", inputs="x*").export(tmp_path / "m.onnx")
    (tmp_path / "m.json").write_text("{}")
    assert "not an earlier output" in run("export", saved, "--out", tmp_path / "m.onnx")[1]
    assert [path.name for path in tmp_path.iterdir()] == ["m.json"]
