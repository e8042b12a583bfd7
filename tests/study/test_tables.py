from pathlib import Path

import numpy as np
import pytest
from pydantic import BaseModel
from pytest import approx

from affectkit.errors import InputError
from affectkit.study.config import Config
from affectkit.study.folder import read_study
from tests.study.recordings import study_of, texts


def folder_with(tmp_path, **files):
    for name, text in files.items():
        (tmp_path / name.replace("_", ".")).write_text(text, encoding="utf-8")
    return tmp_path


def test_tables_join_on_their_keys_and_subjects_stay_text(tmp_path):
    study = read_study(
        folder_with(
            tmp_path,
            trials_csv="My study\n\nSubject;Stimulus;EEG;valence\n"
            "01;a;x\\1.edf;2,5\n02;b;;7\n03;a;;\n",
            subjects_csv="subject,age\n02,31\n01,25\n",
            stimuli_tsv="stimulus\timage\nb\tb.png\na\ta.png\n",
        )
    )
    assert study.trials["subject"].tolist() == ["01", "02", "03"]
    assert study.trials["age"].tolist() == ["25", "31", ""]
    assert study.numbers("valence") == approx([2.5, 7, np.nan], nan_ok=True)
    assert (study.trials["eeg"][0].path, study.trials["eeg"][1]) == (tmp_path / "x/1.edf", None)
    assert study.trials["image"][1].path.name == "b.png"
    assert "No row in subjects.csv. 03" in texts(study)
    assert study.place(1).endswith("line 5")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"trials_csv": "subjcet,x\np1,1\n"}, "Did you mean 'subjcet'"),
        ({"trials_csv": "subject,x\n"}, "no trials"),
        ({"trials_csv": "subject,x\np1,1\n,2\n"}, "line 3: 'subject' is empty"),
        ({"trials_csv": "subject,trial\np1,1\np1,1\n"}, "lines 2, 3: trials repeat"),
        ({"trials_csv": "subject,x\np1,1\nP1,2\n"}, "look like one subject"),
        ({"trials_csv": "subject,baseline\np1,maybe\n"}, "baseline is 'maybe'"),
        (
            {"trials_csv": "subject,x\n01,1\n", "subjects_csv": "subject,a\n2,2\n"},
            "Spell them alike",
        ),
        ({"study_toml": "[marker]\n"}, "Did you mean 'markers'"),
        ({"study_toml": "[eeg]\nunit = uV\n"}, "Put text in quotes"),
        ({}, "affectkit init"),
    ],
)
def test_mistakes_are_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_study(folder_with(tmp_path, **files))


def test_where_keeps_rest_recordings():
    study = study_of(task=["", "a", "b", "c"], n=[None, 1, 2, 2], baseline=[True, *[False] * 3])
    assert study.where("task=A,b", "n=2.0").trials["task"].tolist() == ["", "b"]
    with pytest.raises(InputError, match="no trial has task = 'z'"):
        study.where("task=z")


def test_a_stream_s_own_onset_beats_the_common_one():
    study = study_of(onset=[1, 2], gaze_onset=[5, None], duration=[3, None])
    assert study.spans("gaze")[0].tolist() == [5, 2]
    assert study.spans("eeg")[1] == approx([3, np.nan], nan_ok=True)


def test_paths_in_the_settings_are_relative_to_the_study(tmp_path):
    class Options(BaseModel):
        model: Path

    config = Config({"face": {"model": "models\\a.dat"}}, tmp_path)
    assert config.table("face", Options).model == tmp_path / "models" / "a.dat"


def test_a_rating_outside_its_scale_is_refused():
    with pytest.raises(InputError, match="line 3: felt_v is 99, outside its scale of 1 to 9"):
        study_of({"scales": {"felt_*": [1, 9]}}, felt_v=[3, 99])
    with pytest.raises(InputError, match="lowest and the highest"):
        study_of({"scales": {"v": "1-9"}}, v=[3, 4])
    assert "Did you mean 'valence'" in texts(study_of({"scales": {"valance": [1, 9]}}, valence=[3]))


REVERSED_ITEMS = {2, 6, 8, 9, 12, 18, 21, 23, 24, 27, 31, 34, 35, 37, 41, 43}
TRAITS = ["extraversion", "agreeableness", "conscientiousness", "neuroticism", "openness"]


def test_the_big_five_are_means_with_reversed_items():
    answers = {f"BFI_{item}": [1 if item in REVERSED_ITEMS else 5, 5, 3] for item in range(1, 45)}
    for item in 1, 6, 11, 4:
        answers[f"BFI_{item}"][2] = None
    study = study_of(subject=["keyed", "agrees", "gaps"], **answers)
    scores = np.column_stack([study.numbers(trait) for trait in TRAITS])
    assert scores[0].tolist() == [5] * 5
    assert scores[1] == approx([28 / 8, 29 / 9, 29 / 9, 28 / 8, 42 / 10])
    assert scores[2] == approx([np.nan, 3, 3, 3, 3], nan_ok=True)
    with pytest.raises(InputError, match="BFI_1 is 7"):
        study_of(subject=["a", "b", "c"], **answers | {"BFI_1": [1, 7, 1]})


def test_another_inventory_is_not_scored_as_the_bfi_44():
    study = study_of(**{f"bfi{item}": [3] for item in range(1, 11)})
    assert "openness" not in study.trials
    assert "10 BFI items" in texts(study)


HEADER, TRIALS = "subject,stimulus,rt,valence\n", "p1,a,0.5,7\np1,b,0.6,2\np2,a,0.4,6\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (HEADER + "id,file name,seconds,1 to 9\n" + TRIALS, 2),
        (HEADER + "---,---,---,---\n" + TRIALS, 2),
        (HEADER + TRIALS + "Exported 2024\n", 5),
        (HEADER + TRIALS + "\nNote: p2 moved, so we stopped\n", 6),
        ("```csv\n" + HEADER + TRIALS + "```\n", None),
    ],
)
def test_units_and_remarks_are_no_trials(tmp_path, text, line):
    study = read_study(folder_with(tmp_path, trials_csv=text))
    assert study.trials["subject"].tolist() == ["p1", "p1", "p2"]
    assert [note.place for note in study.notes] == ([f"trials.csv, line {line}"] if line else [])


@pytest.mark.parametrize(
    "rows",
    [
        "ann,a,,\n" + TRIALS,
        "ann,a,0.3,none given\n" + TRIALS,
        TRIALS + "Ann de Wit,a,,3\n",
        TRIALS + "p2\n",
    ],
)
def test_incomplete_trials_are_kept(tmp_path, rows):
    assert len(read_study(folder_with(tmp_path, trials_csv=HEADER + rows))) == 4


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"trials_csv": "subject\np1\n", "stimuli_csv": "stimulus,genre\n"}, "header but no rows"),
        ({"study_toml": "", "p1_csv_gz": "a" * 5000}, "p1.csv.gz: cannot be read"),
        ({"study_toml": '[files]\neeg = "**.edf"'}, "no pattern of files"),
        ({"study_toml": '[files]\neeg = "{1}.edf"'}, "no pattern of files"),
        ({"study_toml": '[files]\neeg = "C:\\Users"'}, "forward slashes"),
    ],
)
def test_a_broken_folder_is_refused_with_its_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_study(folder_with(tmp_path, **files))


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("age>30", "rc"),
        ("age >= 30", "rbc"),
        ("age<30", "ra"),
        ("age<=30", "rab"),
        ("id!=A,d", "rbc"),
    ],
)
def test_where_compares(condition, kept):
    study = study_of(id=list("rabcd"), age=[None, 9, 30, 100, None], baseline=[1, 0, 0, 0, 0])
    assert "".join(study.where(condition).trials["id"]) == kept


@pytest.mark.parametrize(
    "name",
    [
        "video",
        "Clip_ID",
        "Image Name",
        "StimFile",
        "song.no",
        "Image",
        "Presented Stimulus name",
        "SourceStimuliName",
        "music_excerpt",
        "scene",
    ],
)
@pytest.mark.parametrize("key", ["stimulus", None])
def test_the_stimulus_is_found_under_its_usual_names(tmp_path, name, key):
    trials = f"subject,{name}\np1,a1\np1,b2\np2,b2\n"
    stimuli = f"{key or name},genre\nb2,sad\na1,fun\n"
    study = read_study(folder_with(tmp_path, trials_csv=trials, stimuli_csv=stimuli))
    assert study.trials["stimulus"].tolist() == ["a1", "b2", "b2"]
    assert study.where(f"{name}=b2").trials["genre"].tolist() == ["sad", "sad"]
    assert "taken as the stimulus" in texts(study)


def test_picture_files_name_the_stimulus_and_conditions_do_not():
    study = study_of(image=["x/a.png", "x/b.png", "x/a.png"])
    assert (study.trials["stimulus"].tolist(), study.modalities) == (["a", "b", "a"], ("image",))
    assert not any(study_of(picture=["match", "nomatch"] * 5).trials["stimulus"])


def test_a_study_knows_whether_its_trials_were_numbered_by_place():
    assert study_of(x=[1, 2]).numbered_by_place
    assert not study_of(trial=[2, 1]).where("trial=2").numbered_by_place
