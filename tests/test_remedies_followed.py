"""Each row meets a refusal or a note, does what it advises, and gets the right value."""

import re
from functools import partial
from pathlib import Path

import edfio
import mne
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, KFold

import affectkit as ak
from affectkit.study.trace_targets import read_trace_target
from tests.studies import column_table
from tests.study.recordings import write_edf
from tests.test_remedies import ALPHA, FACE, FRAMES, SKIN, TIME_S, TONE

TOML, TRIALS = "study.toml", "trials.csv"


def follow(folder, given, advice, remedy):
    """A key with a dot is a file, and any other an option. None takes either away."""

    def attempt(parts):
        options = {key: one for key, one in parts.items() if "." not in key and one is not None}
        for name, content in parts.items():
            if "." in name:
                write(folder / name, content)
        del options["expect"]
        return options.pop("run")(folder, **options)

    try:
        _, said = attempt(given)
    except ak.InputError as error:
        said = error
    assert re.search(advice, str(said)), said
    found, _ = attempt(given | remedy)
    assert found == pytest.approx(given["expect"], rel=0.05)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        path.unlink(missing_ok=True)
    elif callable(content):
        content(path)
    elif isinstance(content, str):
        path.write_text(content)
    else:
        pd.DataFrame(content).to_csv(path, index=False)


def measure(folder, name, **options):
    features = ak.extract_features(folder, jobs=1, **options)
    return features.to_frame().get(name, [None])[0], features.notes


def of(modality, expected, toml="", file="a.csv", **columns):
    name, value = expected
    table = f"subject,{modality}\np1,{file}\n"
    return {"run": measure, "name": name, "expect": value, TRIALS: table, TOML: toml, file: columns}


eeg = partial(of, "eeg", ALPHA, time=TIME_S)
WAVE = np.sin(TIME_S)
GAZE = {"time": TIME_S, "x_px": 100 + WAVE, "y_px": 100 + WAVE}
AREA = "[areas.rectangles]\neyes = [0, 0, 200, 200]\n"
IN_AREA = "gaze_area_eyes", 1
SCREEN = "[gaze]\nscreen_px = [800, 600]\nscreen_mm = [400, 300]\ndistance_mm = 600\n"
AHEAD = {"time": TIME_S, "x_deg": WAVE - 14, "y_deg": WAVE - 9}
PUPIL = of("gaze", ("gaze_pupil_mean", 4), time=TIME_S, pupil_mm=4 + WAVE / 100)
SKIN_US = 5 + 0.01 * TIME_S
MATRICES = eeg("[eeg]\nrate_hz = 128\nchannels = ['Cz']\nunit = 'uV'\n", "a.mat") | {
    "a.mat": partial(savemat, mdict={"one": 9 * TONE[None], "two": TONE[None]})
}


def in_counts(path):
    edfio.Edf([edfio.EdfSignal(TONE, 128, label="Cz", physical_dimension="bits")]).write(path)


def two_epochs(path):
    info, events = mne.create_info(["Cz"], 128, "eeg"), np.array([[0, 0, 1], [600, 0, 2]])
    samples = 1e-6 * np.array([[3 * TONE[::-1]], [TONE]])
    epochs = mne.EpochsArray(samples, info, events, event_id={"wait": 1, "go": 2}, verbose="error")
    epochs.save(path, overwrite=True, verbose="error")


EPOCHS = eeg(file="a-epo.fif") | {"a-epo.fif": two_epochs}


def settings(given, more):
    return {TOML: given[TOML] + more}


FILES = [
    (MATRICES, "as `stream`", settings(MATRICES, "stream = 'two'")),
    (
        MATRICES | settings(MATRICES, "stream = 'two'\naxes = ['epochs', 'channels', 'samples']"),
        "Name each of them",
        settings(MATRICES, "stream = 'two'\naxes = ['channels', 'samples']"),
    ),
    (
        of("eeg", ("de_alpha_Cz", 4.07), time=TIME_S, EMG=TONE),
        "List those that are",
        {TOML: "[eeg]\nchannels = ['EMG']", "name": "de_alpha_EMG"},
    ),
    (
        eeg("[eeg.rename]\nFz = 'Cz'\nPz = 'Cz'", Fz=TONE, Pz=9 * TONE[::-1]),
        "Correct `rename`",
        {TOML: "[eeg.rename]\nFz = 'Cz'"},
    ),
    (eeg(Cz=TONE) | {"bands": "alpha,alpha"}, "its own name", {"bands": "alpha"}),
    (eeg("[cleaning]\nsmoothing = 'lds'", Cz=TONE), "Give `window`", {"window": 1}),
    (
        eeg(Cz=TONE) | {"reference": "Cz", "channels": "Cz"},
        "another `reference`",
        {"reference": None},
    ),
    (
        eeg(ch1=TONE, ch2=TONE[::-1]) | {"sets": "de,grid"},
        "standard names",
        {TOML: "[eeg.rename]\nch1 = 'Cz'\nch2 = 'Pz'"},
    ),
    (
        of("body", SKIN, time=TIME_S, EDA1=2 * SKIN_US, EDA2=SKIN_US),
        "set skin under",
        {TOML: "[body]\nskin = 'EDA2'"},
    ),
    (
        of(
            "body",
            ("body_motion_mean_g", 47 / 300 / 2**0.5),
            time=TIME_S,
            acc_x=0,
            acc_y=0,
            acc_z=300 + 47 * np.sin(4 * np.pi * TIME_S),
        ),
        "motion_units_per_g",
        {TOML: "[body]\nmotion_units_per_g = 300"},
    ),
    (
        of("face", FACE, "[face]\nface_id = 3", timestamp=FRAMES / 30, face_id=1, AU12=0.5),
        "Correct face_id",
        {TOML: "[face]\nface_id = 1"},
    ),
    (
        of("face", FACE, timestamp=FRAMES / 30, AU12=0.5) | {"sets": "face_embedding"},
        "another `sets`",
        {"sets": "face"},
    ),
    (of("gaze", IN_AREA, AREA, **AHEAD), "screen_px, screen_mm", {TOML: AREA + SCREEN}),
    (
        of("gaze", IN_AREA, AREA, **AHEAD),
        'unit = "deg"',
        {TOML: '[areas]\nunit = "deg"\nrectangles = {eyes = [-20, -20, 0, 0]}'},
    ),
    (
        of("gaze", ("gaze_fixation_share", 1), **GAZE)
        | {TRIALS: "subject,gaze\np1,a.csv\np2,b.csv", "b.csv": AHEAD},
        "the screen under",
        {TOML: SCREEN},
    ),
    (PUPIL | {TOML: "[pupil]\nbrightness = 'lux'"}, "leave the line out", {TOML: ""}),
    (
        eeg(Cz=TONE) | {TRIALS: "subject,eeg,onset,end\np1,a.csv,2,1"},
        "add a column 'duration'",
        {TRIALS: "subject,eeg,onset,end,duration\np1,a.csv,2,1,2"},
    ),
    (
        eeg(Cz=TONE)
        | {"sets": "de,raw", TRIALS: "subject,eeg,onset,duration\np1,a.csv,0,1\np1,a.csv,1,3"},
        "use `window`",
        {"window": 1},
    ),
    (eeg(file="a.edf") | {"a.edf": in_counts}, 'unit = "uV"', {TOML: "[eeg]\nunit = 'uV'"}),
    (
        eeg("[eeg]\nchannels = ['Cz']", ch1=TONE, ch2=9 * TONE[::-1]),
        "Name each one",
        {TOML: "[eeg]\nchannels = ['Cz', 'Pz']"},
    ),
    (
        eeg(ch1=TONE, ch2=TONE[::-1]) | {"sets": "de,dasm"},
        "no pair.*standard names",
        {TOML: "[eeg.rename]\nch1 = 'F3'\nch2 = 'F4'", "name": "de_alpha_F3"},
    ),
    (
        of("body", SKIN, time=1.7e9 + TIME_S, EDA=SKIN_US)
        | {
            TRIALS: "subject,body\np1,a.csv;b.csv",
            "b.csv": {"time": TIME_S, "temp": 33 + WAVE / 9},
        },
        "dates or Unix times",
        {"b.csv": {"time": 1.7e9 + TIME_S, "temp": 33 + WAVE / 9}},
    ),
    (
        EPOCHS | {TRIALS: "subject,eeg\np1,a-epo.fif\np1,a-epo.fif"},
        "column `epoch`",
        {TRIALS: "subject,eeg,epoch\np1,a-epo.fif,2\np1,a-epo.fif,1"},
    ),
    (
        EPOCHS | {TOML: "[markers]\ntrials = 'og'"},
        "Correct `trials`",
        {TOML: "[markers]\ntrials = 'go'"},
    ),
]


def onsets(folder, stream="eeg"):
    study = ak.read_study(folder)
    return study.spans(stream)[0].tolist(), study.notes


def drafted(folder, **options):
    draft = ak.init(folder, **options)
    return draft.trials["joy"].astype(int).tolist() if "joy" in draft.trials else len(
        draft.trials
    ), draft.notes


MARKED = partial(write_edf, markers=[(2, "go"), (5, "stop"), (12, "go"), (16, "stop")], length_s=20)
CUT = "[markers]\ntrials = 'go'\nduration_s = 2\n"
TRIGGERS = {"run": onsets, "expect": [2, 12], "a.edf": MARKED, TRIALS: "subject,eeg\np1,a.edf"}
WRIST = {"time": 1.7e9 + TIME_S, "EDA": SKIN_US}
WORN = {"run": onsets, "stream": "body", "expect": [1], "a.csv": {"time": TIME_S, "Cz": TONE}}
WORN |= {"b.csv": WRIST, TRIALS: "subject,eeg,body\np1,a.csv,b.csv"}
OWN_ONSET = {TRIALS: "subject,eeg,body,body_onset\np1,a.csv,b.csv,1"}
TWO = {"run": drafted, "expect": 2, "p1_a.edf": MARKED, "p2_a.edf": MARKED}
RATED = {"run": drafted, "expect": [3, 7], "p1_t1.edf": MARKED, "p1_t2.edf": MARKED}
RATED |= {"eeg": "{subject}_{trial}.edf", "ratings": "r/{subject}.csv"}

STUDIES = [
    (TRIGGERS | {TOML: CUT.replace("go", "og")}, "Correct `trials`", {TOML: CUT}),
    (TRIGGERS | {TOML: CUT + "rest = 'calm'"}, "Correct or remove", {TOML: CUT}),
    (TRIGGERS | {TOML: "[markers]\ntrials = 'go'"}, "`duration_s` or `end`", {TOML: CUT}),
    (TRIGGERS | {TOML: CUT + "start_s = 50"}, r"Check \[markers\]", {TOML: CUT}),
    (
        TRIGGERS
        | {"a.edf": partial(MARKED, markers=[(2, "BAD", 1), (12, "BAD", 1)])}
        | {TOML: CUT.replace("go", "BAD")},
        "never occurs",
        {TOML: CUT.replace("go", "BAD") + "[eeg]\nnot_marks = ['BAD']"},
    ),
    (WORN, "add a column body_onset", OWN_ONSET),
    (
        WORN
        | {
            "a.csv": {"time": 1.7e9 + TIME_S + 2, "Cz": TONE},
            TRIALS: "subject,eeg,body,onset,duration\np1,a.csv,b.csv,2.5,1",
        },
        "any trial.*add a column body_onset",
        {TRIALS: "subject,eeg,body,onset,duration,body_onset\np1,a.csv,b.csv,2.5,1,1"},
    ),
    (
        TWO
        | {
            "p1_a.edf": None,
            "p2_a.edf": None,
            "p1/a.edf": MARKED,
            "p1/b/a.edf": MARKED,
            "eeg": "{subject}/**/*.edf",
        },
        "tell them apart",
        {"eeg": "{subject}/{trial}/a.edf", "p1/a.edf": None, "p1/c/a.edf": MARKED},
    ),
    (
        RATED | {"r/p1.csv": "trial,joy\n0,3\n1,7"},
        "Add join='order'",
        {"join": "order"},
    ),
    (
        RATED
        | {
            "ratings": "r/{subject}_*.csv",
            "r/p1_old.csv": "trial,joy\n1,9",
            "r/p1_new.csv": "trial,joy\n1,3\n2,7",
        },
        "narrow `ratings`",
        {"ratings": "r/{subject}_new.csv"},
    ),
    (TWO | {TRIALS: "mine"}, "force=True", {"force": True}),
    (
        {"run": onsets, "expect": [0], "p1.dat": {"time": TIME_S, "Cz": TONE}, TOML: ""},
        r"under \[files\]",
        {
            "p1.dat": None,
            "raw/p1.txt": {"time": TIME_S, "Cz": TONE},
            TOML: "[files]\neeg = 'raw/{subject}.txt'",
        },
    ),
]

TABLE = column_table(people=6, trials=8, effect=20, columns=2)
TABLE = TABLE.assign(rating=np.where(TABLE["label"] == "b", 7, 3) + TABLE.index % 2, age=30)


def score(folder, also=None, **options):
    usual = {"target": "label", "inputs": "x*", "model": "logistic", "folds": 2}
    options = {key: one for key, one in (usual | options).items() if one != ""}
    study = [folder, folder / also] if also else folder
    if "test" in options:
        options["test"] = folder / options["test"]
    results = ak.evaluate(study, permutations=0, jobs=1, **options)
    return (results.predictions["true"] == results.predictions["predicted"]).mean(), ""


def scored(table=TABLE, **more):
    return {"run": score, "expect": 1, TRIALS: table, **more}


def beside(**columns):
    other = TABLE.assign(subject="q" + TABLE["subject"], x0=TABLE["x0"] + 0.1, x1=-TABLE["x1"])
    return {"other/trials.csv": other.assign(**columns), "also": "other"}


RENAMED = beside(label=TABLE["label"].replace("b", "zen"))
SESSIONS = TABLE.groupby(["subject", "label"]).cumcount() % 2
ONE_SESSION = TABLE.assign(session=SESSIONS.mask(TABLE["subject"] == "p0", 1), x1=TABLE["x0"])

OPTIONS = [
    (scored(inputs=""), "name columns with `inputs`", {"inputs": "x0"}),
    (scored(inputs="x0,trial"), "Leave it out", {"inputs": "x0"}),
    (scored(TABLE.assign(x2=TABLE["label"])), "Leave it out of `inputs`", {"inputs": "x0"}),
    (scored(hold_out="stimulus"), "another `hold_out`", {"hold_out": "subject"}),
    (
        scored(ONE_SESSION, hold_out="session"),
        "with `where`",
        {"where": "subject!=p0", "folds": ""},
    ),
    (scored(confound="age"), "such as the site", {TRIALS: TABLE.assign(age=TABLE.index // 24)}),
    (scored(calibration="labelled"), "labelled:2", {"calibration": "labelled:2"}),
    (scored(calibration="baseline"), "calibration='none'", {"calibration": "none"}),
    (scored(where="age"), "column=value", {"where": "age=30"}),
    (scored(where="age>40"), "Loosen", {"where": "age>20"}),
    (scored(where="subject>p0"), "Use = or !=", {"where": "subject!=p0"}),
    (scored(delay=1), "Leave it out", {"delay": None}),
    (scored(same_class="a=b"), "Leave it out", {"same_class": None}),
    (scored(target="rating:middle"), r"rating = \[1, 9\]", {TOML: "[scales]\nrating = [1, 9]"}),
    (scored(target="rating:half"), "median", {"target": "rating:median"}),
    (
        scored(TABLE.assign(valence=TABLE["rating"] * 1.5 - 2.5, arousal=8), target="states:5"),
        "states:3,6",
        {"target": "states:4,6"},
    ),
    (scored(target="rating:9"), "the cut", {"target": "rating:5"}),
    (scored(**RENAMED, same_class="zen"), "rest=relax", {"same_class": "zen=b"}),
    (
        scored(**beside(rating=10 * TABLE["rating"]), target="rating:continuous")
        | {TOML: "[scales]\nrating = [1, 9]", f"other/{TOML}": "[scales]\nrating = [0, 100]"},
        "rating:middle",
        {"target": "rating:middle"},
    ),
    (scored(**beside()) | {"also": None, "test": "other"}, "Leave `hold_out`", {"folds": ""}),
]


def fixations(folder, **options):
    table = ak.events(folder / "a.csv", **options).table
    return (table["kind"] == "fixation").sum(), ""


def effect(folder, target="label", **options):
    return ak.compare(folder, target, jobs=1, **options).contrasts["p_value"].lt(0.05).sum(), ""


STILL = {"run": fixations, "expect": 1, "a.csv": {"time": TIME_S, "x_deg": WAVE / 9, "y_deg": 1}}
COMPARED = {"run": effect, "expect": 1, TRIALS: TABLE, "inputs": "x0"}

COMMANDS = [
    (STILL | {"max_speed_deg_s": 40}, "ivt", {"detector": "ivt"}),
    (STILL | {"max_dispersion_deg": 2}, "idt", {"detector": "idt"}),
    (COMPARED | {"target": ["label", "rating:5"]}, "once for each", {"target": "label"}),
    (COMPARED | {"component": "N400=0.3-0.5@Cz"}, "leave the option out", {"component": None}),
    (COMPARED | {"inputs": None}, "`inputs`", {"inputs": "x0"}),
]


def predicted(folder, own=None, config=None, where=(), **options):
    model = ak.train(folder, "label", inputs="x*", model="logistic", jobs=1, **options)
    model = model.calibrate(folder, where=own) if own is not None else model
    table = model.predict(folder, where=where, config=config, jobs=1)
    return (table["predicted"] == TABLE["label"][: len(table)]).mean(), ""


TRAINED = {"run": predicted, "expect": 1, TRIALS: TABLE}
CENTRED, FIRST = TRAINED | {"calibration": "unlabelled"}, "subject=p0"

MODELS = [
    (CENTRED | {"own": (), "where": FIRST}, "Choose with where='subject=p0", {"own": FIRST}),
    (CENTRED | {"own": FIRST}, "is calibrated to one person", {"where": FIRST}),
    (
        TRAINED | {"config": {"scales": {}}},
        "write a study.toml",
        {"config": None, TOML: "[scales]"},
    ),
    (scored(model=LinearRegression()), "of the other kind", {"model": LogisticRegression()}),
    (
        scored(model=LogisticRegression(), hold_out=KFold(2, shuffle=True), folds=""),
        "such as GroupKFold",
        {"hold_out": GroupKFold(2)},
    ),
    (
        scored(TABLE.assign(label=TABLE["label"].mask(TABLE.index < 4, "c"))),
        "leave the class out",
        {"where": "label!=c"},
    ),
    (
        scored(**beside(age=50), where="age<40"),
        "Loosen",
        {"where": "age<60"},
    ),
]


def window_labels(folder, target, window=1.0):
    found = read_trace_target(ak.read_study(folder), target, window, 0.0)
    rows = pd.DataFrame({"subject": "p1", "trial_id": 0, "start_s": np.arange(0, 4, window)})
    (values,) = found.of_windows(rows, np.array([4.0])).values()
    return values.tolist(), ""


TRACED = {"run": window_labels, "expect": [0, 0, 1, 1], TRIALS: "subject,trace\np1,t.csv"}
TRACED["t.csv"] = {"time": TIME_S, "joy": TIME_S // 2, "fear": 3}

TRACES = [
    (TRACED | {"target": "trace.joy:continuous", "window": 2.0}, "a shorter", {"window": 1.0}),
    (TRACED | {"target": "trace:continuous"}, r"trace\.joy", {"target": "trace.joy:continuous"}),
    (TRACED | {"target": "trace.joy:ordinal"}, ":continuous", {"target": "trace.joy:continuous"}),
    (
        TRACED | {"target": "trace.joy", "t.csv": {"time": TIME_S[300:]}},
        "only times",
        {"target": "trace"},
    ),
    (
        TRACED | {"target": "trace.joy:continuous", TRIALS: "subject,age\np1,3"},
        "Add one",
        {TRIALS: TRACED[TRIALS]},
    ),
    (
        TRACED
        | {
            "target": "trace.joy:continuous",
            "t.csv": {"time": [0, 2], "joy": [*"ab"], "duration": 2},
        },
        "Write --target trace.joy",
        {"target": "trace.joy"},
    ),
]


def trials(folder, study, **options):
    found = ak.read_study(study(folder), **options)
    return len(found), found.notes


def raw(folder):
    return mne.io.read_raw(folder / "a.edf", verbose="error")


def epochs(folder):
    return mne.read_epochs(folder / "a-epo.fif", verbose="error")


LOADED = {"run": trials, "expect": 2, "a.edf": MARKED, "a-epo.fif": two_epochs}
MOODS, GO = {"subject": "p1", "mood": [*"ab"]}, {"markers": {"trials": "go", "duration_s": 2}}
LISTED = LOADED | {"study": Path, TRIALS: "subject,eeg\np1,a.edf", TOML: CUT}

IN_MEMORY = [
    (LOADED | {"study": lambda folder: folder / "a.edf"}, r"add \[markers\]", {TOML: CUT}),
    (LOADED | {"study": raw}, "`markers` in `config`", {"config": GO}),
    (
        LOADED | {"study": epochs, "metadata": {"mood": [*"abc"]}},
        "one for each",
        {"metadata": MOODS},
    ),
    (
        LISTED | {"metadata": {"mood": "a"}},
        "Add columns",
        {"metadata": None, TRIALS: "subject,eeg,mood\np1,a.edf,a"},
    ),
    (LISTED | {"config": GO, TOML: ""}, "write a study.toml", {"config": None, TOML: CUT}),
]

LIT = PUPIL | {TRIALS: "subject,gaze,brightness\np1,a.csv,0.8", "expect": 4.8}
VECTORS = {"gaze_direction_x": WAVE / 999, "gaze_direction_y": 0.6, "gaze_direction_z": 0.8}
LONG = column_table(people=2, trials=202, effect=20, columns=1)
LONG = LONG.assign(code=LONG.index % 101, x0=LONG.index % 101 + LONG["x0"] / 999)
OWN_CLASSES = TABLE["label"] + TABLE["subject"].map(lambda name: 4 * name)

OTHERS = [
    (LIT, "give brightness_slope", {TOML: "[pupil]\nbrightness_slope = -1"}),
    (
        of("gaze", ("gaze_y_mean", np.degrees(np.arcsin(0.6))), time=TIME_S, **VECTORS),
        "unless y_up",
        {TOML: "[gaze]\ny_up = false"},
    ),
    (scored(target=()), "Name the column", {"target": "label"}),
    (scored(LONG, target="code:classes"), "keep some with `where`", {"where": "code=1,9"}),
    (
        COMPARED | {TRIALS: TABLE.assign(own=OWN_CLASSES), "target": "own:classes"},
        "fewer classes",
        {"target": "label"},
    ),
]
ROWS = IN_MEMORY + FILES + STUDIES + OPTIONS + COMMANDS + MODELS + TRACES + OTHERS


@pytest.mark.parametrize(("given", "advice", "remedy"), ROWS)
def test_a_remedy_works(tmp_path, given, advice, remedy):
    follow(tmp_path, given, advice, remedy)
