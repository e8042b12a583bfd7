import numpy as np
import pandas as pd
import pytest
from pytest import approx
from typer.testing import CliRunner

from affectkit.cli import app
from affectkit.errors import InputError
from affectkit.simulate.lab import GAZE_RATE_HZ, simulate_lab
from affectkit.study.folder import read_study
from affectkit.study.init.draft import draft_study
from affectkit.study.targets import read_target
from tests.study.recordings import texts, write_edf

RATINGS = [1, 2, 3, 4, 4.9, 5, 5, 5.1, 6, 7, 8, 9]


def bounded(labels):
    """A start and an end marker for each trial."""
    return [
        one for at, label in enumerate(labels) for one in ((4 * at + 1, label), (4 * at + 3, "off"))
    ]


def draft(tmp_path, labels, sheet, name="p01.csv", encoding="utf-8", **options):
    write_edf(tmp_path / "eeg/p01.edf", bounded(labels))
    (tmp_path / name).write_text(sheet, encoding=encoding)
    return draft_study(tmp_path, "{subject}." + name[-3:], overwrite=True, **options)


def test_a_lab_s_folder_goes_through_init_and_evaluate_to_the_planted_result(tmp_path):
    truth = simulate_lab(tmp_path, people=6, clips=16, clip_s=4)
    run = CliRunner().invoke
    drafted = run(app, ["init", str(tmp_path), "--ratings", "beh/{subject}_*.csv"])
    assert "2 practice rows were skipped" in drafted.output
    trials = pd.read_csv(tmp_path / "trials.csv")
    labels = ["subject", "stimulus", "valence"]
    assert trials[labels].to_numpy().tolist() == truth[labels].to_numpy().tolist()
    for onset in "onset", "gaze_onset":
        assert trials[onset].to_numpy() == approx(truth[onset].to_numpy(), abs=1 / GAZE_RATE_HZ)

    out = tmp_path / "results"
    evaluated = run(app, ["evaluate", str(tmp_path), "--target", "valence:5", "--out", str(out)])
    assert evaluated.exit_code == 0, evaluated.output
    predictions = pd.read_csv(out / "predictions.csv")
    assert len(predictions) == len(truth)
    assert (predictions["true"] == predictions["predicted"]).mean() > 0.68


@pytest.mark.parametrize("is_one_file", [True, False])
def test_a_shuffled_sheet_joins_on_subject_and_trial(tmp_path, is_one_file):
    if is_one_file:
        write_edf(tmp_path / "sub-01.edf", bounded(["on"] * 12))
    for trial in range(1, 13) if not is_one_file else ():
        write_edf(tmp_path / f"sub-01/trial{trial}.edf", length_s=1)
    sheet = pd.DataFrame({"Subject": 1, "Trial": range(1, 13), "valence": RATINGS})
    sheet = pd.concat([sheet, sheet.assign(Subject=2, valence=9)]).sample(frac=1, random_state=0)
    sheet.to_csv(tmp_path / "ratings.csv", index=False)
    draft_study(tmp_path, "ratings.csv")
    study = read_study(tmp_path)
    assert study.numbers("valence").tolist() == RATINGS
    assert [read_target(study, cut).counts["high"] for cut in ("valence:5", "valence:5+")] == [5, 7]

    sheet[sheet["Trial"] != 9].to_csv(tmp_path / "ratings.csv", index=False)
    settings = {"markers": {"trials": "on"}} if is_one_file else {}
    drafted = draft_study(tmp_path, "ratings.csv", settings=settings, overwrite=True)
    assert "no row of ratings. sub-01 trial" in texts(drafted)
    target = read_target(read_study(tmp_path), "valence:5")
    assert np.isnan(target.labels).nonzero()[0].tolist() == [8]
    assert target.counts == {"low": 7, "high": 4}


def test_a_sheet_of_numbered_trials_must_say_which_session_it_rates(tmp_path):
    for name in "day1/trial1", "day1/trial2", "day2/trial1", "day2/trial2":
        write_edf(tmp_path / f"p01/{name}.edf", length_s=1)
    sheet = pd.DataFrame({"trial": [1, 2], "valence": [3, 7]})
    sheet.to_csv(tmp_path / "p01.csv", index=False)
    with pytest.raises(InputError, match=r"several sessions.*column 'session'"):
        draft_study(tmp_path, "{subject}.csv")
    sheet.assign(session="day2").to_csv(tmp_path / "p01.csv", index=False)
    assert draft_study(tmp_path, "{subject}.csv").trials["valence"].tolist() == ["", "", "3", "7"]


def test_markers_that_name_stimuli_need_no_order(tmp_path):
    sheet = "video,valence\nclips/c.mp4,3\nclips/a.mp4,1\nclips/b.mp4,2\nclips/d.mp4,4\n"
    drafted = draft(tmp_path, "bac", sheet)
    assert drafted.trials[["stimulus", "valence", "onset", "duration"]].to_numpy().tolist() == [
        ["b", "2", "1", "2"],
        ["a", "1", "5", "2"],
        ["c", "3", "9", "2"],
    ]
    assert "no recorded trial. p01.csv, line 5" in texts(drafted)


PSYCHOPY = """clip,prac_loop.thisN,trials.thisN,mood_slider.response,mood_slider.rt,key.keys,date
,,,,,space,x
demo.mp4,0,,5,1.2,,x
b.mp4,,0,7,1.1,,x
a.mp4,,1,None,None,,x
c.mp4,,2,3,0.9,,x
"""


@pytest.mark.parametrize("n_markers", [3, 4])
def test_order_joins_only_when_asked_whether_or_not_practice_was_marked(tmp_path, n_markers):
    with pytest.raises(InputError, match="add --join order"):
        draft(tmp_path, ["on"] * n_markers, PSYCHOPY)
    trials = draft(tmp_path, ["on"] * n_markers, PSYCHOPY, join="order").trials
    assert trials[["stimulus", "mood", "mood_rt"]].to_numpy().tolist() == [
        ["b", "7", "1.1"],
        ["a", "", ""],
        ["c", "3", "0.9"],
    ]
    assert trials["onset"].iloc[-1] == str(4 * n_markers - 3)
    assert not {"date", "key", "trials.thisN"} & set(trials)


def test_counts_that_do_not_match_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"not clear which markers.*'on' \(5\)"):
        draft(tmp_path, ["on"] * 5, PSYCHOPY, join="order")
    with pytest.raises(
        InputError, match="5 trials were recorded, but it has 3 rows of trials and 1"
    ):
        draft(tmp_path, ["on"] * 5, PSYCHOPY, join="order", settings={"markers": {"trials": "on"}})
    assert not (tmp_path / "trials.csv").exists()


def e_prime_log():
    def frame(level, **fields):
        lines = [f"Level: {level}", "*** LogFrame Start ***"]
        lines += [*(f"{name}: {value}" for name, value in fields.items()), "*** LogFrame End ***"]
        return "".join("\t" * (level - 1) + line + "\n" for line in lines)

    def trial(picture, rating):
        return frame(3, Procedure="TrialProc", Picture=picture, **{"Valence.RESP": rating})

    return (
        "*** Header Start ***\nSubject: 1\n*** Header End ***\n"
        + (trial("x.bmp", 5) + frame(2, Procedure="PracProc"))
        + (trial("b.bmp", 7) + trial("a.bmp", 2) + frame(2, Procedure="MainProc"))
        + frame(1, Subject=1)
    )


E_PRIME_EXPORT = (
    "C:\\data\\clips-1-1.edat3\nExperimentName\tSubject\tBlock\tProcedure[Block]\tTrial\tPicture"
    "\tValence.OnsetTime\tValence.RESP\nclips\t1\t1\tPracProc\t1\tx.bmp\t100\t5\n"
    "clips\t1\t2\tMainProc\t1\tb.bmp\t200\t7\nclips\t1\t2\tMainProc\t2\ta.bmp\t300\t2\n"
)


@pytest.mark.parametrize("sheet", [E_PRIME_EXPORT, e_prime_log()], ids=["export", "log"])
def test_e_prime(tmp_path, sheet):
    trials = draft(tmp_path, ["on"] * 3, sheet, "p01.txt", "utf-16", join="order").trials
    assert trials[["stimulus", "Valence", "onset"]].to_numpy().tolist() == [
        ["b", "7", "5"],
        ["a", "2", "9"],
    ]


def test_files_are_paired_by_person_session_and_trial(tmp_path):
    gaze = "time,x_deg,y_deg\n" + "0.0,1.0,1.0\n" * 400
    (tmp_path / "et").mkdir()
    for person, name in (2, "sad"), (2, "glad"), (10, "sad"), (10, "glad"):
        write_edf(tmp_path / f"eeg/sub-{person:02}_ses-1_{name}_eeg.edf", length_s=1)
        (tmp_path / f"et/P{person}_session1_{name}.csv").write_text(gaze)
    (tmp_path / "et/P10_session1_sad.csv").unlink()
    (tmp_path / "welcome.mp4").touch()
    trials = draft_study(tmp_path).trials
    assert trials[["subject", "trial", "gaze"]].to_numpy().tolist() == [
        ["sub-02", "glad", "et/P2_session1_glad.csv"],
        ["sub-02", "sad", "et/P2_session1_sad.csv"],
        ["sub-10", "glad", "et/P10_session1_glad.csv"],
        ["sub-10", "sad", ""],
    ]
    assert "face" not in trials
    with pytest.raises(InputError, match="--force"):
        draft_study(tmp_path)


def test_a_pattern_makes_columns(tmp_path):
    for name in "ann/joy-1", "ann/fear-2", "bo/joy-1":
        write_edf(tmp_path / f"raw/{name}.edf", length_s=1)
    settings = {"files": {"eeg": "raw/{subject}/{mood}-{run}.edf"}}
    trials = draft_study(tmp_path, settings=settings).trials
    assert trials[["subject", "mood"]].to_numpy().tolist() == [
        ["ann", "fear"],
        ["ann", "joy"],
        ["bo", "joy"],
    ]
    with pytest.raises(InputError, match="No file in"):
        draft_study(tmp_path, "beh/{subject}.csv", settings=settings, overwrite=True)


def test_psychopy_s_order_is_that_of_its_loop_not_of_a_trial_column(tmp_path):
    sheet = "trial,trials.thisN,valence\n3,0,1\n1,1,2\n2,2,3\n"
    with pytest.raises(InputError, match="add --join order"):
        draft(tmp_path, ["on"] * 3, sheet)
    trials = draft(tmp_path, ["on"] * 3, sheet, join="order").trials
    assert trials["valence"].tolist() == ["1", "2", "3"]


def test_a_sheet_from_spss_finds_its_people(tmp_path):
    (tmp_path / "r.csv").write_text("subject;trial;valence\n1,00;1,00;2\n2,00;1,00;8\n")
    trials = drafted_from(tmp_path, "{p}", [""], ["p01", "p02"], ratings="r.csv")
    assert trials["valence"].tolist() == ["2", "8"]


def drafted_from(tmp_path, layout, groups, people, **options):
    for group in groups:
        for person in people:
            write_edf(tmp_path / f"{layout.format(g=group, p=person)}.edf", length_s=1)
    return draft_study(tmp_path, overwrite=True, **options).trials


@pytest.mark.parametrize("people", [["ann", "bo", "cy"], ["01", "02", "03"], ["p1", "p2", "p3"]])
@pytest.mark.parametrize(
    ("layout", "groups", "column"),
    [
        ("{g}/{p}", ["happy", "sad"], "condition"),
        ("raw/{g}/{p}_{g}_eeg", ["cond_A", "cond_B"], "condition"),
        ("{g}/{p}/eeg", ["relax", "stress"], "condition"),
        ("{g}/{p}", ["post", "pre"], "session"),
        ("{g}/{p}", ["T1", "T2"], "session"),
        ("{g}/{p}", ["Session 1", "Session 2"], "session"),
        ("{g}_{p}", ["happy", "sad"], "trial"),
        ("{p}/{g}", ["happy", "sad"], "trial"),
    ],
)
def test_folders_named_for_conditions_are_not_people(tmp_path, layout, groups, column, people):
    trials = drafted_from(tmp_path, layout, groups, people)
    expected = [[person, group] for person in people for group in groups]
    assert trials[["subject", column]].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("layout", "groups", "people"),
    [
        ("{g}/{p}", ["mozart", "verdi"], ["ann", "bo", "cy"]),
        ("data/{g}/{p}", ["S1", "S2"], ["p01", "p02", "p03"]),
        ("{g}_{p}", ["mozart", "verdi"], ["01", "02", "03"]),
    ],
)
def test_unclear_names_get_a_question_whose_answers_work(tmp_path, layout, groups, people):
    with pytest.raises(InputError, match="Who are the people") as asked:
        drafted_from(tmp_path, layout, groups, people)
    for pattern, meant in zip(str(asked.value).split("'")[1::2], (groups, people), strict=True):
        trials = drafted_from(
            tmp_path, layout, groups, people, settings={"files": {"eeg": pattern}}
        )
        assert trials["subject"].unique().tolist() == meant


def test_ratings_pair_with_conditions_by_name_not_by_the_alphabet(tmp_path):
    (tmp_path / "r.csv").write_text("subject,trial,condition,valence\nann,1,sad,2\nann,2,glad,8\n")
    options = {"ratings": "r.csv", "settings": {"files": {"eeg": "{condition}/{subject}.edf"}}}
    trials = drafted_from(tmp_path, "{g}/{p}", ["glad", "sad"], ["ann"], **options)
    assert trials[["eeg", "valence"]].to_numpy().tolist() == [
        ["glad/ann.edf", "8"],
        ["sad/ann.edf", "2"],
    ]
