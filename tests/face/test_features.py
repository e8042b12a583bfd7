import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from affectkit.deploy.assets import supplied_recipe
from affectkit.errors import InputError
from affectkit.features.encoder import Encoder
from affectkit.features.extraction import extract
from affectkit.features.extractor import Selection
from affectkit.features.face import FaceExtractor
from affectkit.features.image import ImageExtractor
from affectkit.features.recipe import Recipe, choose_inputs
from affectkit.io.eeg import from_array
from affectkit.io.face import read_face
from affectkit.io.image import read_image
from affectkit.signals.image import colour_measures
from affectkit.simulate.face import write_openface
from affectkit.study.config import Config
from affectkit.study.table import build_study
from affectkit.workers import Workers
from tests.datasets.reading import features_of, noted
from tests.face.test_tables import openface, py_feat
from tests.face.videos import drawn_face, write_video


def study_of(folder, tables=None, **columns):
    return build_study(pd.DataFrame(columns).assign(subject="p1"), Config(tables or {}, folder))


def saved(path, table):
    table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A tiny network with random weights, saved as a model from the hub would be."""
    from transformers import ResNetConfig, ResNetModel

    folder = tmp_path_factory.mktemp("encoder")
    model = ResNetModel(ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])).eval()
    model.save_pretrained(folder)
    processor = {"size": {"shortest_edge": 32}, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return folder, model


def test_frames_that_vanish_do_not_move_a_smile(tmp_path):
    table = openface(600)
    table["AU12_r"] = 3.0 * table["timestamp"].between(12, 14, inclusive="left")
    path = saved(tmp_path / "face.csv", table.drop(range(150, 270)))
    noise = np.random.default_rng(0).normal(0, 10, (2, 20 * 128))
    eeg = from_array(noise, rate_hz=128, channels=["F3", "F4"], unit="uV")
    found = features_of(study_of(tmp_path, face=[path], eeg=[eeg]), "face", "de", window_s=1)
    smile = found.to_frame().set_index("start_s")["face_AU12_r_mean"]
    assert smile[smile > 0].to_dict() == {12: 3, 13: 3}
    assert smile.index[smile.isna()].tolist() == [5, 6, 7, 8]
    assert found["de"].present.all()
    assert noted(found, "No face data")
    quality = FaceExtractor(sets=("face",)).quality(read_face(path))
    assert (quality["longest_gap_s"], quality["lost_percent"]) == pytest.approx((4, 20), abs=0.01)


def test_summaries_are_those_of_the_trials_good_frames(tmp_path):
    write_openface(tmp_path / "a.csv", 10, [1, -1], seed=0, failed_share=0.2)
    table = pd.read_csv(tmp_path / "a.csv").query("success == 1 and 1 <= timestamp < 4")
    study = study_of(tmp_path, face=["a.csv"] * 2, onset=[1, 6], duration=3)
    found = features_of(study, "face", "face_regions", "face_crops")
    flat = found.to_frame()
    expected = table["AU12_r"].mean(), table["AU12_r"].std(ddof=0)
    assert (flat["face_AU12_r_mean"][0], flat["face_AU12_r_sd"][0]) == pytest.approx(
        expected, abs=1e-5
    )
    assert flat["face_regions_mouth_AU12_r_mean"].equals(flat["face_AU12_r_mean"])
    assert flat["face_regions_brows_AU12_r_mean"].isna().all()
    assert np.diff(flat["face_AU12_r_mean"]) < 0 < np.diff(flat["face_AU04_r_mean"])
    assert found["face_crops"].values.shape == (2, 0, 100, 100)


def test_measures_are_matched_by_name(tmp_path):
    full = openface(AU04_r=0.5)
    tables = {
        "a.csv": full.drop(columns="AU04_r"),
        "b.csv": full[full.columns[::-1]],
        "c.csv": py_feat(range(60)),
    }
    for name, table in tables.items():
        saved(tmp_path / name, table)
    found = features_of(study_of(tmp_path, face=["a.csv", "b.csv"]), "face")
    means = found.to_frame()[["face_AU12_r_mean", "face_AU04_r_mean"]]
    np.testing.assert_array_equal(means, [[1.5, np.nan], [1.5, 0.5]])
    assert noted(found, "AU04_r") == ["a.csv"]
    with pytest.raises(InputError, match=r"c\.csv.*one program"):
        features_of(study_of(tmp_path, face=["b.csv", "c.csv"]), "face")


def test_crops_and_their_embedding_come_from_each_rows_own_frames(tmp_path, encoder):
    blank = np.zeros((180, 240), np.uint8)
    write_video(
        tmp_path / "a.mp4", [drawn_face(0)] * 5 + [blank] * 5 + [drawn_face(1)] * 2, rate_hz=5
    )
    study = study_of(
        tmp_path,
        {"face": {"encoder": str(encoder[0])}},
        face="a.mp4",
        onset=[0, 1, 2],
        duration=[1, 1, 0.4],
    )
    found = features_of(study, "face_crops", "face_embedding", "face_regions")
    crops = found["face_crops"].values
    assert np.isfinite(crops).all(axis=(2, 3)).sum(axis=1).tolist() == [4, 0, 2]
    np.testing.assert_allclose(
        crops[2, :2] * 255, read_face(tmp_path / "a.mp4").crops[-2:], atol=1e-3
    )
    assert found["face_embedding"].present.tolist() == [True, False, True]
    assert np.isfinite(found["face_regions"].values[0]).all()


def test_colour_follows_its_formulas():
    half_red = np.array([[[255, 0, 0], [0, 0, 0]]], np.uint8)
    measures = colour_measures(half_red)
    assert [
        measures[name] for name in ("luminance", "contrast", "red", "hue_red", "hue_green")
    ] == pytest.approx([0.1063, 0.1063, 0.5, 0.5, 0])
    grey = colour_measures(np.full((1, 1, 3), 128, np.uint8))
    assert (grey["luminance"], grey["brightness"]) == pytest.approx((0.2159, 0.502), abs=1e-4)


@pytest.mark.parametrize(("mode", "colour"), [("I;16", 32896), ("RGBA", (9, 9, 9, 0)), ("L", 128)])
def test_pictures_of_any_kind_read_as_they_look(tmp_path, mode, colour):
    Image.new(mode, (3, 2), colour).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").rgb, np.full((2, 3, 3), 128))


def test_a_cut_off_picture_is_named(tmp_path):
    Image.fromarray(drawn_face()).save(tmp_path / "a.png")
    (tmp_path / "a.png").write_bytes((tmp_path / "a.png").read_bytes()[:900])
    with pytest.raises(InputError, match=r"a\.png: cannot be read"):
        read_image(tmp_path / "a.png")


def test_the_encoder_runs_once_per_picture(tmp_path, encoder, monkeypatch):
    import torch

    folder, model = encoder
    for name in ("red", "blue"):
        Image.new("RGB", (60, 40), name).save(tmp_path / f"{name}.png")
    red = torch.tensor([2.0, -2, -2])[None, :, None, None].expand(1, 3, 32, 32)
    expected = model(red).pooler_output.detach().ravel()
    calls, forward = [], type(model).forward
    monkeypatch.setattr(
        type(model), "forward", lambda *ours, **named: calls.append(1) or forward(*ours, **named)
    )
    study = study_of(
        tmp_path, {"image": {"encoder": str(folder)}}, image=["red.png", "blue.png"] * 3
    )
    found = features_of(study, "embedding", "pixels", "colour")
    np.testing.assert_allclose(found["embedding"].values[::2], [expected] * 3, atol=1e-5)
    assert found["pixels"].values[1, :, 100, 100].tolist() == [0, 0, 1]
    assert (len(calls), found["colour"].level) == (2, "stimulus")


@pytest.mark.parametrize(
    ("kind", "switches"),
    [
        ("ViT", {"do_normalize": False}),
        ("ViT", {"do_rescale": False, "image_mean": [120.0] * 3, "image_std": [60.0] * 3}),
        ("ViT", {"rescale_factor": 1 / 127.5, "resample": 0}),
        ("Beit", {"do_center_crop": False, "crop_size": {"height": 16, "width": 16}}),
        ("MobileViT", {"crop_size": {"height": 32, "width": 32}}),
        ("EfficientNet", {"rescale_offset": True}),
    ],
)
def test_pictures_are_prepared_as_the_library_does_it(tmp_path, encoder, kind, switches):
    import torch
    import transformers

    name = f"{kind}ImageProcessor"
    build = getattr(transformers, f"{name}Pil", None) or getattr(transformers, name)
    size = {"shortest_edge": 32} if kind == "MobileViT" else {"height": 32, "width": 32}
    processor = build(size=size, **switches)
    processor.save_pretrained(shutil.copytree(encoder[0], tmp_path / "model"))
    picture = np.random.default_rng(0).integers(0, (250, 150, 90), (48, 48, 3), np.uint8)
    pixels = torch.from_numpy(np.array(processor(picture)["pixel_values"], np.float32))
    expected = encoder[1](pixels).pooler_output.detach().reshape(1, -1)
    found = Encoder.find("model", tmp_path).describe(picture[None])
    np.testing.assert_allclose(found.values, expected, rtol=1e-4, atol=1e-5)


def test_an_older_saved_model_gets_pictures_as_it_learnt_them(tmp_path, encoder):
    path = shutil.copytree(encoder[0], tmp_path / "model") / "preprocessor_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"do_normalize": False}))
    stored = Encoder(name="", content=Encoder.find("model", tmp_path).content)
    recipe = Recipe({"image": ImageExtractor(sets=("embedding",), encoder=stored)})
    recipe = supplied_recipe(recipe, Config({"image": {"encoder": "model"}}, tmp_path))
    pictures = drawn_face()[None]
    normalised = Encoder.find(str(encoder[0]), tmp_path).describe(pictures)
    assert (recipe.extractors["image"].encoder.describe(pictures).values == normalised.values).all()


@pytest.mark.parametrize("fault", ["pickled weights", "own code", "other weights", "changed"])
def test_an_unusable_encoder_is_refused_and_its_code_never_runs(tmp_path, encoder, fault):
    import torch
    from safetensors.torch import save_file

    folder = shutil.copytree(encoder[0], tmp_path / "model")
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    message = "into a folder"
    if fault == "pickled weights":
        (folder / "model.safetensors").unlink()
        torch.save(encoder[1].state_dict(), folder / "pytorch_model.bin")
    elif fault == "own code":
        classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
        (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
        (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    elif fault == "other weights":
        save_file({"other": torch.zeros(1)}, folder / "model.safetensors", {"format": "pt"})
        message = "not a whole picture encoder"
    study = study_of(tmp_path, {"image": {"encoder": "model"}}, image=["a.png"])
    recipe = Recipe.plan(study, choose_inputs(study), ["embedding"], Selection())
    if fault == "changed":
        (folder / "preprocessor_config.json").write_text("{}")
        message = "has changed"
    with pytest.raises(InputError, match=message):
        extract(study, recipe, Workers(jobs=1))
    assert not (tmp_path / "ran").exists()


def test_an_absent_download_says_how_to_supply_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    study = study_of(tmp_path, {"image": {"encoder": "nobody/nothing"}}, image=["a.png"])
    with pytest.raises(InputError, match=r"nobody/nothing.*model\.safetensors into a folder"):
        features_of(study, "embedding")
    assert features_of(study, "colour")["colour"].present.all()


@pytest.mark.parametrize("slow_hz", [7, 2, 0.5])
@pytest.mark.parametrize("numbered", [True, False])
def test_means_are_over_time_when_the_frame_rate_varies(tmp_path, numbered, slow_hz):
    times_s = np.r_[np.arange(300) / 30, 10 + np.arange(10 * slow_hz) / slow_hz].round(3)
    table = openface(len(times_s), timestamp=times_s, AU12_r=1.0 * (times_s >= 5))
    path = saved(tmp_path / "face.csv", table if numbered else table.drop(columns="frame"))
    study = study_of(tmp_path, face=[path])
    assert features_of(study, "face").to_frame()["face_AU12_r_mean"][0] == pytest.approx(
        0.75, abs=0.002
    )
    windows = features_of(study, "face", window_s=1).to_frame()
    assert windows["face_AU12_r_mean"].tolist() == pytest.approx([0] * 5 + [1] * 15)
    assert FaceExtractor(sets=("face",)).quality(read_face(path))["lost_percent"] == 0


def test_a_video_whose_rate_varies_loses_nothing(tmp_path):
    times_s = np.r_[np.arange(30) / 30, 1 + np.arange(14) / 7]
    frames = [drawn_face(at=(100 + step, 90)) for step in range(44)]
    face = read_face(write_video(tmp_path / "a.mp4", frames, times_s=times_s))
    assert (len(face.gaps_s()), face.duration_s) == pytest.approx((0, 3), abs=0.005)


def test_unbelievable_stamps_give_a_whole_recording_but_no_part_of_it(tmp_path):
    path = saved(tmp_path / "face.csv", openface(3000, rate_hz=1000, AU12_r=np.arange(3000) % 2))
    assert features_of(study_of(tmp_path, face=[path]), "face")["face"].present.all()
    with pytest.raises(InputError, match=r"not believable.*rate_hz"):
        features_of(study_of(tmp_path, face=[path]), "face", window_s=1)
    study = study_of(tmp_path, {"face": {"rate_hz": 30}}, face=[path])
    assert len(features_of(study, "face", window_s=10).to_frame()) == 10
