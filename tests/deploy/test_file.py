import io
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import affectkit as ak
from affectkit.deploy import file
from affectkit.deploy.assets import portable_recipe, supplied_recipe
from affectkit.features.cache import digest
from affectkit.features.encoder import Encoder
from affectkit.features.image import ImageExtractor
from affectkit.features.recipe import Recipe
from affectkit.io.bundle import read_bundle, write_bundle
from affectkit.study.config import Config
from tests.studies import column_table, evaluate_columns


def rewritten(saved, path, **changes):
    """A copy with changes and a checksum to match."""
    content = read_bundle(saved) | changes
    del content["checksum"]
    write_bundle(content | {"checksum": digest(content)}, path)
    return path


def test_the_file_names_no_person_and_no_path(muse_study, tmp_path):
    table = ak.read_study(muse_study).trials
    study = ak.read_study(table, {"eeg": {"stream": "Muse of ada"}, "study": {"name": "ben's"}})
    model = ak.train(study, "state", window=2, calibration="baseline", where="subject=ada,ben")
    model.save(tmp_path / "all")
    model.calibrate(table, tmp_path / "own", where="subject=ada")
    for name in ("all", "own"):
        content = read_bundle(tmp_path / name)
        text = str(content | {"checksum": ""})
        assert not [word for word in ("ada'", "ada_", "ben", muse_study.name) if word in text]


def test_a_model_that_would_keep_raw_samples_is_not_saved(saved, tmp_path):
    with pytest.raises(ak.InputError, match="would hold people's recordings"):
        ak.train(saved.parent, "state", "knn", tmp_path / "m", sets="raw")


def test_an_encoder_is_only_ever_the_one_that_the_user_names(tmp_path):
    (tmp_path / "encoder").mkdir()
    (tmp_path / "encoder" / "config.json").write_text("{}")
    extractor = ImageExtractor(sets=("embedding",), encoder=Encoder.find("encoder", tmp_path))
    recipe = Recipe({"image": extractor})
    stored = portable_recipe(recipe)
    assert tmp_path.name not in str(stored.to_json())
    assert supplied_recipe(stored, Config({"image": {"encoder": "encoder"}}, tmp_path)) == recipe
    elsewhere = extractor.model_copy(update={"encoder": Encoder(name="someone/else")})
    for one in (stored, replace(recipe, extractors={"image": elsewhere})):
        with pytest.raises(ak.InputError, match=r"encoder = .* under \[image\]"):
            supplied_recipe(one, Config())


def test_reader_options_that_name_a_file_are_not_taken_from_a_model(saved, tmp_path):
    reading = {"eeg": {"unit": "uV", "landmark_model": "x.dat"}, "face": {"position": [0, 0]}}
    model = ak.load(rewritten(saved, tmp_path / "m", reading=reading))
    assert model.pipeline.reading == {"eeg": {"unit": "uV"}}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-9],
        lambda data: data[:-1] + bytes([data[-1] ^ 1]),
        lambda data: data.replace(b"alert", b"alarm"),
        lambda data: b"",
        pickle.dumps,
    ],
)
def test_a_damaged_file_is_refused(saved, tmp_path, damage):
    (tmp_path / "m").write_bytes(damage(saved.read_bytes()))
    with pytest.raises(ak.InputError, match="damaged"):
        ak.load(tmp_path / "m")


def test_a_file_from_a_newer_release_is_refused(saved, tmp_path):
    write_bundle({"kind": file.KIND, "format": 99}, tmp_path / "m")
    with pytest.raises(ak.InputError, match="Upgrade"):
        ak.load(tmp_path / "m")


def test_a_file_past_the_stated_size_is_refused(saved, monkeypatch):
    monkeypatch.setattr(file, "MOST_BYTES", 1000)
    with pytest.raises(ak.InputError, match="larger than a model may be"):
        ak.load(saved)


@pytest.mark.parametrize("depth", [1, 2])
def test_an_archive_that_would_unpack_too_large_is_refused(saved, tmp_path, monkeypatch, depth):
    monkeypatch.setattr(file, "MOST_BYTES", 2**20)
    data = bytes(2**21)
    for _ in range(depth):
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("part.npz", data)
        data = packed.getvalue()
    path = rewritten(saved, tmp_path / "m", state={"estimator": np.frombuffer(data, np.uint8)})
    with pytest.raises(ak.InputError, match="would unpack to over 1 MiB"):
        ak.load(path)


@pytest.mark.parametrize("change", [{"width": 10**5}, {"layers": 10**7}])
def test_a_file_that_asks_for_a_huge_network_is_refused_before_it_is_built(tmp_path, change):
    small = Path(__file__).with_name("released") / "format1_attgraph.model"
    state = read_bundle(small)["state"]
    state["settings"] |= change
    with pytest.raises(ak.InputError, match="far larger network"):
        ak.load(rewritten(small, tmp_path / "m", state=state))


def test_the_card_takes_its_score_from_the_same_evaluation_only(tmp_path, run):
    table, results = column_table(), tmp_path / "results"
    score = evaluate_columns(table, out=results).score
    assert ak.train(table, "label", inputs="x*").card["score"] is None
    ak.train(table, "label", out=tmp_path / "m", inputs="x*", results=results / "results.json")
    card = ak.load(tmp_path / "m").card
    assert (card["score"]["balanced_accuracy"], card["people"], card["trials"]) == (score, 8, 128)
    assert f"balanced accuracy {score:.2f} (95% interval" in run("card", tmp_path / "m")[1]
    for changes, message in [
        ({"calibration": "unlabelled"}, "another `calibration`"),
        ({"model": "logistic"}, "not logistic for label"),
        ({"inputs": "x0"}, "other features"),
        ({"where": "subject=p0,p1"}, "other trials"),
        ({"results": results / "predictions.csv"}, "is not the results.json"),
    ]:
        with pytest.raises(ak.InputError, match=message):
            ak.train(table, "label", **{"inputs": "x*", "results": results} | changes)


def test_the_card_of_a_rating_takes_no_score_from_other_trials(tmp_path):
    table, options = column_table(), {"target": "x3:continuous", "inputs": "x*"}
    score = evaluate_columns(table, out=tmp_path, **options).score
    assert ak.train(table, results=tmp_path, **options).card["score"]["correlation"] == score
    with pytest.raises(ak.InputError, match="other trials"):
        ak.train(table, results=tmp_path, where="subject=p0,p1", **options)
