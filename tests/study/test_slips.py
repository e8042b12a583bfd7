"""Slips in a table give the clean table's result, or a refusal whose remedy works."""

import re
import tomllib
from datetime import time

import numpy as np
import pytest
from openpyxl import Workbook
from pytest import approx

from affectkit.errors import InputError
from affectkit.features.columns import column_blocks, describe_column
from affectkit.io.eprime import is_eprime_log
from affectkit.io.files import read_text
from affectkit.study.folder import read_study
from affectkit.study.notes import Note, group_notes
from affectkit.study.targets import labels_for, read_target
from tests.study.recordings import study_of

RATINGS = [*range(1, 10)] * 4
MOODS = ["happy", "sad"] * 12


def study_in(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return read_study(folder)


def remedies(refusal):
    """The settings that a message advises, each as the tables of a study.toml."""
    found = re.findall(r"write (.+? = \[.*?\]) under \[(\w+)\]", str(refusal.value))
    return [{table: tomllib.loads(line)} for line, table in found]


@pytest.mark.parametrize(
    ("column", "usual", "other"),
    [
        *(("subject", "001", other) for other in ("1", "1.0", "1,0", "sub-01", "P1")),
        *(("subject", "p01", other) for other in ("p1", "P 01", "p_01", "pO1", "p01.", "S01")),
        ("subject", "José", "Jose"),
        ("subject", "martin", "matrin"),
        ("session", "1", "01"),
        ("session", "ses-1", "Session 1"),
        ("stimulus", "clip3", "clip_03"),
        ("stimulus", "clip3", "3"),
        ("stimulus", "shark.mp4", "Shark"),
        ("video", "puppies", "pupies"),
    ],
)
def test_two_spellings_of_one_name_are_refused(column, usual, other):
    others = ["ann", "bo", "cy"]
    with pytest.raises(InputError, match=r"lines 2, 10: .* look like one"):
        study_of(**{column: [usual] * 8 + [other, *others]})


@pytest.mark.parametrize(
    ("column", "names"),
    [
        ("subject", ["p1", "p10", "p11", "c1", "1_1", "1_10"]),
        ("subject", ["anna", "anne", "NA", "Max"]),
        (
            "stimulus",
            ["CS+", "CS-", "CS", "a.wav", "a.mp4", "2055.1", "2055.01", "x/1.png", "y/1.png"],
        ),
    ],
)
def test_names_that_differ_stay_apart(column, names):
    assert study_of(**{column: names * 3}).trials[column].nunique() == len(names)


@pytest.mark.parametrize("cell", ["#REF!", "1.23E+11", "Mean", "p1 Total", '"', "NA"])
def test_a_cell_that_names_nobody_is_refused(cell):
    with pytest.raises(InputError, match="line 3"):
        study_of(subject=["p1", cell, "p2"])


def test_facts_join_across_spellings(tmp_path):
    study = study_in(
        tmp_path,
        trials="subject,stimulus\n001,clips/Shark.mp4\n010,clips/dog.mp4\np\u200b2,clips/dog.mp4\n",
        subjects="subject,age\n10,30\n1,20\n1,20\n2.0,40\n",
        stimuli="stimulus,genre\ndog,fun\nshark,fear\n",
    )
    assert study.trials[["age", "genre"]].to_numpy().tolist() == [
        ["20", "fear"],
        ["30", "fun"],
        ["40", "fun"],
    ]
    with pytest.raises(InputError, match=r"lines 2, 3: subject '1' has several rows"):
        study_in(tmp_path, subjects="subject,age\n1,20\n01,30\n")


def test_r_s_na_is_an_empty_cell(tmp_path):
    text = "subject,stimulus,baseline,eeg,gaze\np1,NA,TRUE,a.edf,NA\np1,x,NA,b.edf,b.asc\n"
    trials = study_in(tmp_path, trials=text).trials
    assert trials[["stimulus", "baseline"]].to_numpy().tolist() == [["", True], ["x", False]]
    assert trials["gaze"][0] is None


@pytest.mark.parametrize(
    ("ratings", "code"),
    [
        *((RATINGS, code) for code in (999, -99, 99, -9, -1, 88, 998, 999.9, 55, 45415)),
        ([*range(1, 6)] * 8, 9),
        ([*range(-3, 4)] * 5, -9),
        ([*range(0, 101, 3)], -1),
        ([*range(0, 101, 3)], 999),
    ],
)
def test_a_code_among_ratings_is_refused_and_both_remedies_work(ratings, code):
    column = {"my rating": [code, *ratings, code]}
    with pytest.raises(InputError, match=f"line 2: my rating is '{code}'") as refusal:
        read_target(study_of(**column), "my rating:continuous")
    for config, value in zip(remedies(refusal), (np.nan, code), strict=True):
        labels = read_target(study_of(config, **column), "my rating:continuous").labels
        assert labels == approx([value, *ratings, value], nan_ok=True)


@pytest.mark.parametrize("seed", range(10))
def test_sound_numbers_are_not_taken_for_codes(seed):
    random = np.random.default_rng(seed)
    columns = {
        "slider": random.integers(0, 101, 200),
        "nine": random.integers(1, 10, 200),
        "bipolar": random.integers(-2, 3, 200),
        "sign": random.integers(-1, 2, 200),
        "rt": random.lognormal(6.5, 0.5, 200).round(),
        "change": random.normal(0, 30, 200).round(),
    }
    study = study_of(**columns)
    for name, values in columns.items():
        assert read_target(study, f"{name}:continuous").labels == approx(values)


def test_a_rest_s_rating_and_an_older_person_are_no_codes():
    study = study_of(y=[999, 1, 9, 5], age=[20, 21, 22, 66], baseline=[1, 0, 0, 0])
    assert read_target(study, "y:5").counts == {"low": 2, "high": 1}
    assert input_values(study, "age").ravel().tolist() == [20, 21, 22, 66]


def test_a_typo_in_a_third_of_a_class_is_refused():
    with pytest.raises(InputError, match="slip for 'neutral'"):
        read_target(study_of(y=["neutral", "neutral", "nuetral", "sad"] * 9), "y")


def input_values(study, name):
    blocks, _ = column_blocks(study, [describe_column(study, name)])
    return next(iter(blocks.values())).values


def test_inputs_are_held_to_the_same_rules():
    with pytest.raises(InputError, match="line 2: age is '-99'") as refusal:
        input_values(study_of(age=[-99, 20, 31, 75]), "age")
    ages = input_values(study_of(remedies(refusal)[0], age=[-99, 20, 31, 75]), "age")
    assert ages.ravel() == approx([np.nan, 20, 31, 75], nan_ok=True)
    hands = input_values(study_of(hand=["left hand", "Left_hand", "right", "NULL"]), "hand")
    assert hands[:, 0] == approx([1, 1, 0, np.nan], nan_ok=True)
    with pytest.raises(InputError, match="slip for 'female'"):
        input_values(study_of(sex=["male", "female"] * 5 + ["femal"]), "sex")


@pytest.mark.parametrize("cell", ["missing", "NULL", "-", "NA", "#NULL!", "No response"])
def test_words_for_a_missing_label_are_no_class(cell):
    assert read_target(study_of(mood=[*MOODS, cell, cell]), "mood").counts == {
        "happy": 12,
        "sad": 12,
    }


@pytest.mark.parametrize(("cell", "count"), [("NA", 12), ("None", 12), ("none", 1)])
def test_a_class_that_may_mean_missing_is_asked_about(cell, count):
    moods = [*MOODS, *[cell] * count]
    with pytest.raises(InputError, match=f"line 26: mood is '{cell}', which may be") as refusal:
        read_target(study_of(mood=moods), "mood")
    missing, kept = (read_target(study_of(one, mood=moods), "mood") for one in remedies(refusal))
    assert missing.counts == {"happy": 12, "sad": 12}
    assert kept.counts == {"happy": 12, "sad": 12, cell: count}
    assert labels_for(study_of(mood=[cell, "sad"]), "mood", kept.classes).tolist() == [1, 2]


@pytest.mark.parametrize(
    "cell", ["hapy", "happpy", "hpapy", "happi", "sadness", "sad?", "H", "3", "-99"]
)
def test_a_mistyped_label_is_refused_unless_it_is_meant(cell):
    study = study_of(mood=[*MOODS, cell])
    with pytest.raises(InputError, match=r"line 26: mood is .* --target mood:classes"):
        read_target(study, "mood")
    assert read_target(study, "mood:classes").counts[cell] == 1


@pytest.mark.parametrize(
    ("common", "rare"),
    [("HVHA", "HVLA"), ("male", "female"), ("typical", "atypical"), ("sad", "mad"), ("+", "-")],
)
def test_a_rare_class_is_no_slip(common, rare):
    assert read_target(study_of(y=[common] * 20 + [rare]), "y").counts == {common: 20, rare: 1}


@pytest.mark.parametrize(
    ("cell", "spec", "message"),
    [
        ("#DIV/0!", "y", "spreadsheet's error"),
        ("#VALUE!", "y:5", "not a number"),
        ("03-May", "y:5", "is a date"),
        ("2024-05-03", "y:5", "is a date"),
    ],
)
def test_a_spreadsheet_s_damage_is_named(cell, spec, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_target(study_of(y=[cell, "1", "9"]), spec)


def test_an_input_that_is_mostly_dates_does_not_become_categories():
    with pytest.raises(InputError, match=r"line 2: .* is a date"):
        input_values(study_of(x=["03-May", "04-May", "2"]), "x")


def test_labels_that_were_merged_before_saving_as_csv_are_refused():
    moods = ["glad", "", "", "sad", "", ""]
    with pytest.raises(InputError, match=r"line 3: .* merged cells") as refusal:
        read_target(study_of(mood=moods), "mood")
    assert read_target(study_of(*remedies(refusal), mood=moods), "mood").counts["sad"] == 1


def test_a_copied_row_of_measurements_is_refused_and_equal_ratings_are_not():
    with pytest.raises(InputError, match="line 4: the row repeats"):
        study_of(a=[0.12, 0.5, 0.12], b=[1.37, 2, 1.37], c=[4.41, 3, 4.41])
    assert len(study_of(a=[1, 1], b=[2.5, 2.5], c=[3, 3])) == 2


def timed(columns, *rows):
    return f"subject,eeg,{columns}\n" + "".join(f"p1,a.edf,{row}\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        timed("start,length", "10,5", "70.5,20"),
        timed("Start Time,End Time", "10,15", "70.5,90.5"),
        timed("onset,offset", "10,15", "70.5,90.5"),
        timed("offset,length", "10,5", "70.5,20"),
        timed("onset_ms,Duration (ms)", "10000,5000", "70500,20000"),
        timed("onset,duration", "10000,5", "70500,20").replace("\n", "\n,,ms,s\n", 1),
        timed("onset_microseconds,duration", "10000000,5", "70500000,20"),
        timed("onset,duration", "0:10,0:05", "1:10.5,00:00:20"),
    ],
)
def test_times_are_read_under_other_names_and_in_other_units(tmp_path, text):
    onsets, durations = study_in(tmp_path, trials=text).spans("eeg")
    assert (onsets.tolist(), durations.tolist()) == ([10, 70.5], [5, 20])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (timed("onset", "10", "70"), "line 2, 3: the trial has an onset but no duration"),
        (timed("onset,duration", "10,5", "70,"), "line 3: the trial has an onset but no duration"),
        (timed("von,duration", "10,5", "70,5"), "no onset says"),
        (timed("onset,duration", "10,5", "70,5", "10,5"), "lines 2, 4: two trials are the same"),
        (timed("onset,duration", "10,15", "20,25", "30,35"), "Name the column 'end'"),
        (timed("onset,end", "10,15", "70,5"), "line 3: by 'end', the trial ends before"),
        (timed("onset,duration", "00:10:00,5", "01:30:00,5"), "line 3: .* ambiguous"),
        (timed("onset,duration", "0:10,5", "1.30,5"), "line 3: onset is '1.30'"),
        (timed("start,end", "10,15"), "name it 'logged_start'"),
        (timed("session", "1", "", "2", "").replace("a.edf", ""), "line 3, 5: 'session' is empty"),
    ],
)
def test_trials_without_a_place_of_their_own_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        study_in(tmp_path, trials=text)


@pytest.fixture
def sheet():
    sheet = Workbook().active
    sheet.append(["subject", "eeg", "onset", "mood", "duration"])
    for seconds in (10, 20, 30):
        sheet.append(["p1", "a.edf", time(0, 1, seconds), "calm", 5])
    return sheet


def study_from(sheet, folder):
    sheet.parent.save(folder / "trials.xlsx")
    return read_study(folder)


def test_merged_cells_hold_for_every_row_that_they_span(tmp_path, sheet):
    for cells in ("A2:A4", "D2:D3", "E2:E4"):
        sheet.merge_cells(cells)
    sheet["D4"] = None
    study = study_from(sheet, tmp_path)
    assert study.trials["mood"].tolist() == ["calm", "calm", ""]
    assert np.array(study.spans("eeg")).tolist() == [[70, 80, 90], [5, 5, 5]]


def test_hidden_rows_and_formulas_without_a_result_are_refused(tmp_path, sheet):
    sheet.row_dimensions[3].hidden = True
    with pytest.raises(InputError, match="line 3: the row is hidden"):
        study_from(sheet, tmp_path)
    sheet.row_dimensions[3].hidden = False
    assert len(study_from(sheet, tmp_path)) == 3
    sheet["D4"] = "=D3"
    with pytest.raises(InputError, match="cell D4: its formula has no saved result"):
        study_from(sheet, tmp_path)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-16"])
def test_utf_16_needs_no_byte_order_mark(tmp_path, encoding):
    log = tmp_path / "p1.txt"
    log.write_bytes("*** Header Start ***\r\nName: Zoë\r\n".encode(encoding))
    assert read_text(log) == "*** Header Start ***\nName: Zoë\n"
    assert is_eprime_log(log)


def test_a_study_s_folder_may_have_a_point_in_its_name(tmp_path):
    (folder := tmp_path / "study_v1.2").mkdir()
    assert study_in(folder, trials="subject,x\np1,1\n").name == "study_v1.2"


def test_notes_come_one_a_cause_and_the_gravest_first():
    losses = [Note(f"{count} of 60 seconds were left out.", f"p{count}") for count in (12, 3, 7)]
    names = [Note(f"The file lacks {name}.") for name in ("F3", "F4", "'clip 1'", "'clip 2'")]
    routine = [Note("Microvolts were assumed."), Note("These gaze columns were not used: z.")]
    groups = group_notes([Note("Simulated."), *routine, *losses, *names])
    assert list(groups) == [
        "3 to 12 of 60 seconds were left out.",
        *(note.text for note in names),
        *(note.text for note in routine),
        "Simulated.",
    ]
    assert groups["3 to 12 of 60 seconds were left out."] == ["p12", "p3", "p7"]


def test_a_point_among_whole_hundreds_may_mark_thousands():
    with pytest.raises(InputError, match=r"line 3: '1.200'.*four decimals"):
        study_of(rt=["850", "1.200", "940"]).numbers("rt")
    for cell, number in {"1200": 1200, "1.2000": 1.2, "1.2": 1.2}.items():
        assert study_of(rt=["850", cell, "940"]).numbers("rt")[1] == number
    assert study_of(rt=["0.850", "1.200", "999"]).numbers("rt")[1] == 1.2


def test_a_misspelt_column_under_missing_does_not_leave_its_code_in():
    def ratings(**missing):
        return study_of({"missing": missing}, valence=[3, 0, 5]).numbers("valence")

    with pytest.raises(InputError, match=r"line 3: valence is '0'.*add valence = \[\]"):
        ratings(valance=[0])
    assert np.isnan(ratings(valence=[0])[1])
    assert ratings(valance=[0], valence=[])[1] == ratings(arousal=[0])[1] == 0


def test_whole_numbers_that_pandas_saved_with_a_point_name_the_same_trials():
    trials = study_of(session=["1.0", "1.0"], trial=["9.0", "10.0"]).trials
    assert trials[["session", "trial"]].to_numpy().tolist() == [["1", "9"], ["1", "10"]]
