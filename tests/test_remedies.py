"""What a message advises exists, and following it gives the right values."""

import ast
import re
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import affectkit as ak
from affectkit.cli import app
from affectkit.modalities import MODALITIES
from affectkit.study.study import reserved_columns

SOURCE = Path(ak.__file__).parent
TABLES = {name: one.options for name, one in MODALITIES.items()} | {
    "cleaning": "affectkit.signals.eeg.preprocessing.settings:Cleaning",
    "markers": "affectkit.study.markers:MarkerOptions",
    "files": "affectkit.study.file_patterns:FileOptions",
    "dataset": "affectkit.datasets.reader:DatasetOptions",
    "study": "affectkit.study.config:About",
    "gaze.columns": "affectkit.io.gaze.options:GazeColumns",
    "pupil": "affectkit.signals.gaze.options:PupilOptions",
    "events": "affectkit.signals.gaze.options:EventOptions",
    "areas": "affectkit.signals.gaze.options:AreaOptions",
}
# The commands that show the messages of a part of the source. Other parts serve several.
COMMANDS = {
    "comparison": ["compare"],
    "explanation": ["explain"],
    "papers": ["reproduce"],
    "study/init": ["init"],
    "cli/events": ["events"],
    "evaluation": ["evaluate"],
    "models": ["evaluate"],
    "deploy/predict": ["predict"],
    "deploy/calibration": ["calibrate", "train"],
    "live/replay": ["replay"],
    "live/listener": ["live"],
    "live/calibration": ["calibrate"],
}
NOT_KEYS = {"x_deg", "y_deg", "pupil_mm", "x_0", "y_67", "clip_on", "epoch", "preprocessor_config"}


def sentences(node):
    """The texts in a syntax tree, less docstrings, with {} for what is filled in."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(one.value if isinstance(one, ast.Constant) else "{}" for one in node.values)
    elif isinstance(node, ast.Constant):
        yield from [node.value] if isinstance(node.value, str) and " " in node.value else []
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from sentences(child)


@pytest.fixture(scope="module")
def messages():
    texts = {path: path.read_text("utf-8") for path in SOURCE.rglob("*.py")}
    return [
        (path.relative_to(SOURCE).as_posix(), sentence)
        for path, text in texts.items()
        if re.search(r"--[a-z]|study\.toml|under \[|`affectkit", text)
        for sentence in sentences(ast.parse(text))
    ]


def test_every_command_and_option_that_a_message_names_exists(messages):
    flags = {
        name: {flag for param in command.params for flag in param.opts}
        for name, command in get_command(app).commands.items()
    }
    wrong = []
    for file, text in messages:
        named = re.findall(r"affectkit ([a-z]+)(?=`| [A-Z]+\b)", text)
        wrong += [(file, name) for name in named if name not in flags]
        showing = next((one for part, one in COMMANDS.items() if file.startswith(part)), flags)
        known = set().union(
            *(flags.get(name, ()) for name in (*showing, *named, *re.findall("`(\\w+)`", text)))
        )
        used = re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)
        wrong += [(file, flag) for flag in used if flag not in known and "pip" not in text]
    assert sum("--" in text for _, text in messages) > 100
    assert wrong == []


def test_every_key_that_a_message_names_is_in_the_table_that_it_names(messages):
    keys = {name: set(resolve_name(kind).model_fields) for name, kind in TABLES.items()}
    wrong, checked = [], 0
    for file, text in messages:
        tables = set(re.findall(r"(?:under|in) \[([a-z.]+)\]", text)) - {"scales", "missing"}
        if tables:
            tables |= {"areas"} if "the areas" in text else set()
            known = NOT_KEYS.union(reserved_columns(), *(keys[name] for name in tables))
            found = re.findall(r"`(\w+)`|\b([a-z]+_[a-z_0-9]+)\b|(?<![{\w])([a-z]+) = ", text)
            used = set(map("".join, found))
            wrong += [(file, key) for key in used - known]
            checked += len(used)
    assert checked > 50
    assert wrong == []


TIME_S = np.arange(512) / 128
TONE = 20 * np.sin(2 * np.pi * 10 * TIME_S) + np.random.default_rng(0).normal(0, 1, 512)
ALPHA = "de_alpha_Cz", 4.07
SKIN = "body_skin_level_us", 5
BEATS = np.cumsum(np.tile([790, 810], 20))
HEART = "body_ecg_rate_per_min", 75
FACE = "face_AU12_mean", 0.5
FRAMES = np.arange(90)


def eeg(**columns):
    return "eeg", columns, ALPHA


def body(expected=SKIN, **columns):
    return "body", columns, expected


def face(**columns):
    return "face", columns | {"AU12": 0.5}, FACE


# A file, the settings with which it is refused, words of the advice, and that advice followed.
SETTINGS = [
    (eeg(Cz=TONE), "", "rate_hz = 256", "[eeg]\nrate_hz = 128"),
    (eeg(Zeit=TIME_S, Cz=TONE), "", "`time_column`", '[eeg]\ntime_column = "Zeit"'),
    (eeg(time=TIME_S, Cz=TONE), "[eeg]\nunit = 'V'", 'unit = "uV"', '[eeg]\nunit = "uV"'),
    (
        eeg(time=TIME_S, Cz=TONE),
        "[eeg]\nchannels = ['Oz']",
        "Choose from",
        "[eeg]\nchannels = ['Cz']",
    ),
    (
        eeg(time=TIME_S, Cz=TONE),
        "[cleaning]\nlow_pass_hz = 70",
        "Lower",
        "[cleaning]\nlow_pass_hz = 40",
    ),
    (body(EDA=5 + 0.01 * TIME_S), "", "rate_hz", "[body]\nrate_hz = 128"),
    (body(Zeit=TIME_S, EDA=5 + 0.01 * TIME_S), "", "time_column", '[body]\ntime_column = "Zeit"'),
    (body(time=TIME_S, A1=5 + 0.01 * TIME_S), "", 'skin = "', '[body]\nskin = "A1"'),
    (body(time=TIME_S, EDA=5000 + 10 * TIME_S), "", '"nS"', '[body]\nskin_unit = "nS"'),
    (
        body(time=1.7e12 + 1e3 * FRAMES, EDA=5 + FRAMES / 1e3),
        "",
        "time_unit",
        '[body]\ntime_unit = "ms"',
    ),
    (body(HEART, peak=BEATS), "", 'time_unit = "ms"', '[body]\ntime_unit = "ms"'),
    (body(HEART, peak=BEATS / 2), "", "rate_hz", "[body]\nrate_hz = 500"),
    (eeg(time=np.arange(512), Cz=TONE), "", "may count samples", "[eeg]\nrate_hz = 128"),
    (body(time=FRAMES, EDA=5 + FRAMES / 1e3), "", "may count samples", "[body]\nrate_hz = 4"),
    (face(frame=FRAMES), "", "rate_hz", "[face]\nrate_hz = 30"),
]


@pytest.mark.parametrize(("file", "settings", "advice", "remedy"), SETTINGS)
def test_a_setting_that_a_refusal_advises_works(tmp_path, file, settings, advice, remedy):
    modality, columns, (measure, expected) = file
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "trials.csv").write_text(f"subject,{modality}\np1,a.csv\n")
    (tmp_path / "study.toml").write_text(settings)
    with pytest.raises(ak.InputError, match=re.escape(advice)):
        ak.extract_features(tmp_path, jobs=1)
    (tmp_path / "study.toml").write_text(remedy)
    found = ak.extract_features(tmp_path, jobs=1).to_frame()
    assert found[measure][0] == pytest.approx(expected, rel=0.03)


def write_streams(folder, eeg_markers, gaze_markers):
    """EEG and gaze of 60 s, with markers by their second."""

    def markers(labels, rate_hz):
        return pd.Series({at * rate_hz: label for at, label in labels.items()}, dtype=object)

    signal = pd.DataFrame({"time": np.arange(60 * 128) / 128, "Cz": np.resize(TONE, 60 * 128)})
    signal.assign(marker=markers(eeg_markers, 128)).to_csv(folder / "e.csv", index=False)
    gaze = pd.DataFrame({"time": 1.7e9 + np.arange(60 * 50) / 50, "x_deg": 1, "y_deg": 2})
    gaze.assign(marker=markers(gaze_markers, 50)).to_csv(folder / "g.csv", index=False)
    (folder / "trials.csv").write_text("subject,eeg,gaze\np1,e.csv,g.csv\n")


EVEN = {10: "go", 20: "go", 30: "go"}


@pytest.mark.parametrize(
    ("eeg_markers", "gaze_markers", "advice", "remedy"),
    [
        ({10: "go"}, {13: "clip_on"}, "same = ", 'same = {clip_on = "go"}'),
        ({10: "go"}, {}, "stream_starts_s = ", "stream_starts_s = {gaze = -3}"),
        (EVEN | {2: "a"}, {13: "go", 23: "go", 5: "b"}, "same = ", 'same = {b = "a"}'),
    ],
)
def test_advice_on_clocks_works(tmp_path, eeg_markers, gaze_markers, advice, remedy):
    write_streams(tmp_path, eeg_markers, gaze_markers)
    cut = '[markers]\ntrials = "go"\nduration_s = 4\n'
    (tmp_path / "study.toml").write_text(cut)
    with pytest.raises(ak.InputError, match=advice):
        ak.read_study(tmp_path)
    (tmp_path / "study.toml").write_text(cut + remedy)
    assert ak.read_study(tmp_path).spans("gaze")[0][0] == pytest.approx(13)


@pytest.mark.parametrize(
    ("table", "advice", "mended"),
    [
        (
            "marker\np1,e.csv,\np1,e.csv,",
            "an `onset` or a `marker`",
            "marker\np1,e.csv,b\np1,e.csv,a",
        ),
        ("marker\np1,e.csv,b\np1,e.csv,b", "counts match", "marker\np1,e.csv,b\np1,e.csv,a"),
    ],
)
def test_advice_on_the_rows_of_one_file_works(tmp_path, table, advice, mended):
    write_streams(tmp_path, {10: "a", 20: "b"}, {})
    (tmp_path / "study.toml").write_text('[markers]\ntrials = ["a", "b"]\nduration_s = 4')
    (tmp_path / "trials.csv").write_text(f"subject,eeg,{table}")
    with pytest.raises(ak.InputError, match=advice):
        ak.read_study(tmp_path)
    (tmp_path / "trials.csv").write_text(f"subject,eeg,{mended}")
    assert ak.read_study(tmp_path).spans("eeg")[0].tolist() == [20, 10]


@pytest.mark.parametrize(
    ("other", "options", "advice", "remedy"),
    [
        ({"Cz": TONE}, {}, "`channels`", {"channels": "Cz"}),
        ({"Cz": TONE, "Pz": -TONE}, {"bands": "alpha,70-80"}, "`bands`", {"bands": "alpha"}),
        ({"Cz": TONE, "Pz": -TONE}, {"window": 5}, "shorter `window`", {"window": 2}),
        ({"Cz": TONE, "Pz": -TONE}, {"window": 0.05}, "longer `window`", {"window": 2}),
        ({"Cz": TONE, "Pz": -TONE}, {"sets": "dasm"}, "another `sets`", {"sets": "de"}),
    ],
)
def test_an_option_that_a_refusal_advises_works(tmp_path, other, options, advice, remedy):
    for name, columns in ("a", {"Cz": TONE, "Pz": TONE[::-1]}), ("b", other):
        pd.DataFrame({"time": TIME_S, **columns}).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "trials.csv").write_text("subject,eeg\np1,a.csv\np2,b.csv\n")
    with pytest.raises(ak.InputError, match=advice):
        ak.extract_features(tmp_path, jobs=1, **options)
    found = ak.extract_features(tmp_path, jobs=1, **remedy).to_frame()
    np.testing.assert_allclose(found[ALPHA[0]], ALPHA[1], rtol=0.05)


def test_check_follows_the_hold_out_that_it_advises():
    table = pd.DataFrame(
        {"subject": np.repeat(["p1", "p2"], 8), "mood": list("ab" * 4 + "abcc" * 2)}
    )
    (problem,) = ak.check(table, "mood").problems
    assert str(problem).endswith("choose another `hold_out`.")
    assert not ak.check(table, "mood", hold_out="trial").problems


NINE, SHARES = [1, 4, 5, 7, 9], [0, 0.4, 0.5, 0.8, 1]


def rated(odd, usual):
    ratings = [*usual, *odd, *usual * 4]
    return pd.DataFrame({"subject": np.repeat(list("abcdef"), 5), "valence": ratings})


@pytest.mark.parametrize(
    ("odd", "usual", "cell"),
    [([22, 44, 55, 77, 89], NINE, 89), (SHARES, NINE, 0.4), (NINE, SHARES, 9)],
)
def test_a_person_on_another_scale_is_refused_until_the_scale_is_declared(odd, usual, cell):
    (problem,) = ak.check(rated(odd, usual), "valence:continuous").problems
    assert re.search(rf"{cell}\S*, and this person .* another scale", str(problem))
    declared = ak.read_study(rated(odd, usual), tomllib.loads(f"[scales]\n{advised(problem)}"))
    assert not ak.check(declared, "valence:continuous").problems


def advised(problem):
    return re.search(r"write (valence = \S+ \S+) under \[scales", str(problem))[1]


def test_a_person_who_keeps_to_the_foot_of_a_slider_is_on_the_same_scale():
    assert not ak.check(rated(SHARES, [0.5, 2.1, 5, 7.7, 10]), "valence:continuous").problems
