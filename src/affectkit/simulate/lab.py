"""A lab's folder as the devices leave it: long recordings and PsychoPy's sheets, but no table."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from affectkit.errors import InputError
from affectkit.signals.gaze.recording import Screen
from affectkit.simulate.body import body_signals
from affectkit.simulate.eeg import CHANNELS, RATE_HZ, simulate_eeg
from affectkit.simulate.gaze import simulate_gaze

CONFIG = '[study]\nname = "Simulated lab"\nsimulated = true\n\n[scales]\nvalence = [1, 9]\n'
PRACTICE_TRIALS = 2
END_CODE, FIRST_PRACTICE_CODE, FIRST_CLIP_CODE = 20, 91, 101
# What one standard deviation of felt valence does to the log amplitude of alpha, and to the pupil.
ALPHA_EFFECT, PUPIL_EFFECT_MM = 0.4, 0.15
GAZE_RATE_HZ = 60
SCREEN = Screen((1920, 1080), (530, 298), 650)
STEP_UV = 0.1
WRIST_START_S = 1_715_680_000


def simulate_lab(
    folder: Path | str,
    *,
    devices: Collection[str] = ("eeg", "tobii"),
    people: int = 8,
    clips: int = 24,
    clip_s: float = 6.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Write beh/ and a folder for each of the `devices`: `eeg`, `tobii` or the wristband `e4`.

    Each person practises, then sees the clips in an order of their own. The eye tracker starts
    late and its clock drifts; it gets the EEG's trigger codes, and the wristband's button is
    pressed as each clip starts. Returns the true times and ratings of the real trials.
    """
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    for name in *devices, "beh":
        (folder / name).mkdir(parents=True)
    (folder / "study.toml").write_text(CONFIG, encoding="utf-8")
    truths = []
    for number in range(1, people + 1):
        random = np.random.default_rng([seed, number])
        subject, trials = f"p{number:02}", _plan(random, clips, clip_s)
        length_s = trials["end"].iloc[-1] + 3
        if "eeg" in devices:
            _write_eeg(folder / "eeg" / subject, trials, length_s, random)
        if "tobii" in devices:
            export = folder / "tobii" / f"{subject.upper()} Data Export.tsv"
            trials["gaze_onset"] = _write_tobii(export, trials, length_s, random)
        if "e4" in devices:
            _write_e4(folder / "e4" / subject, trials, length_s, random)
        _write_psychopy(folder / "beh" / f"{subject}_clips_2024-05-14.csv", trials, subject)
        truths.append(trials.assign(subject=subject)[PRACTICE_TRIALS:])
    columns = ["subject", "stimulus", "onset", "gaze_onset", "valence"]
    return pd.concat(truths, ignore_index=True).filter(columns)


def _plan(random: np.random.Generator, clips: int, clip_s: float) -> pd.DataFrame:
    practice, order = np.arange(PRACTICE_TRIALS), random.permutation(clips)
    count = PRACTICE_TRIALS + clips
    onsets_s = 8 + np.cumsum(clip_s + random.uniform(1.5, 3.5, count)) - clip_s
    felt = random.standard_normal(count)
    return pd.DataFrame(
        {
            "stimulus": [f"demo{one + 1}" for one in practice]
            + [f"clip{one + 1:02}" for one in order],
            "code": np.r_[FIRST_PRACTICE_CODE + practice, FIRST_CLIP_CODE + order],
            "onset": onsets_s,
            "end": onsets_s + clip_s,
            "felt": felt,
            "valence": (5 + 1.6 * felt + random.normal(0, 0.5, count)).clip(1, 9).round(1),
        }
    )


def _feeling(trials: pd.DataFrame, times_s: np.ndarray) -> np.ndarray:
    """What is felt at each time: nothing between the clips."""
    latest = np.searchsorted(trials["onset"], times_s, side="right") - 1
    during = (latest >= 0) & (times_s < trials["end"].to_numpy()[latest])
    return np.where(during, trials["felt"].to_numpy()[latest], 0)


def _triggers(trials: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    codes = np.column_stack([trials["code"], np.full(len(trials), END_CODE)])
    return trials[["onset", "end"]].to_numpy().ravel(), codes.ravel()


def _write_eeg(
    stem: Path, trials: pd.DataFrame, length_s: float, random: np.random.Generator
) -> None:
    times_s = np.arange(int(length_s) * RATE_HZ) / RATE_HZ
    samples_uv = simulate_eeg(random, ALPHA_EFFECT * _feeling(trials, times_s), 1 / RATE_HZ)
    (samples_uv.T / STEP_UV).round().astype("<i2").tofile(stem.with_suffix(".eeg"))
    common = ["[Common Infos]", "Codepage=UTF-8", f"DataFile={stem.name}.eeg"]
    header = [
        *("Brain Vision Data Exchange Header File Version 1.0", *common),
        *(f"MarkerFile={stem.name}.vmrk", "DataFormat=BINARY", "DataOrientation=MULTIPLEXED"),
        *(f"NumberOfChannels={len(CHANNELS)}", f"SamplingInterval={1e6 / RATE_HZ}"),
        *("[Binary Infos]", "BinaryFormat=INT_16", "[Channel Infos]"),
        *(f"Ch{number}={name},,{STEP_UV},µV" for number, name in enumerate(CHANNELS, start=1)),
    ]
    markers = [
        *("Brain Vision Data Exchange Marker File, Version 1.0", *common),
        *("[Marker Infos]", "Mk1=New Segment,,1,1,0"),
        *(
            f"Mk{number}=Stimulus,S{code:3},{round(time_s * RATE_HZ) + 1},1,0"
            for number, (time_s, code) in enumerate(zip(*_triggers(trials), strict=True), start=2)
        ),
    ]
    for suffix, lines in (".vhdr", header), (".vmrk", markers):
        stem.with_suffix(suffix).write_text("\n".join(lines) + "\n", encoding="utf-8")


def _write_tobii(
    path: Path, trials: pd.DataFrame, length_s: float, random: np.random.Generator
) -> np.ndarray:
    """Write a Pro Lab export, and return the trials' onsets on its clock."""
    late_s, ratio = random.uniform(1, 6), 1 + random.choice([-1, 1]) * random.uniform(2e-4, 5e-4)
    gaze = simulate_gaze(
        length_s - late_s, GAZE_RATE_HZ, seed=random, pupil_mm=random.uniform(3, 4)
    )
    true_s = late_s + gaze.time_s / ratio
    second = np.hanning(GAZE_RATE_HZ)
    widening_mm = PUPIL_EFFECT_MM * np.convolve(_feeling(trials, true_s), second / second.sum())
    codes = np.zeros(len(true_s), dtype=int)
    trigger_s, trigger_codes = _triggers(trials)
    codes[np.searchsorted(true_s, trigger_s)] = trigger_codes  # Logged with the next sample.
    columns = {
        "Recording timestamp [μs]": (gaze.time_s * 1e6).round().astype(int),
        "Sensor": "Eye Tracker",
        "Recording resolution width": 1920,
        "Recording resolution height": 1080,
        "Event marker value": codes,
    }
    for eye, degrees in gaze.positions.items():
        pixels = np.asarray(SCREEN.convert(degrees, "deg", "px"))
        millimetres = pixels * np.asarray(SCREEN.size_mm) / np.asarray(SCREEN.size_px)
        for axis, name in enumerate("XY"):
            columns[f"Gaze point {eye} {name}"] = pixels[:, axis].round()
            columns[f"Gaze point {eye} {name} (DACSmm)"] = millimetres[:, axis].round(1)
        columns[f"Eye position {eye} Z (DACSmm)"] = SCREEN.distance_mm
        columns[f"Pupil diameter {eye}"] = (gaze.pupils[eye] + widening_mm[: len(codes)]).round(3)
        columns[f"Validity {eye}"] = np.where(np.isnan(degrees[:, 0]), "Invalid", "Valid")
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False)
    return (trials["onset"].to_numpy() - late_s) * ratio


def _write_e4(
    folder: Path, trials: pd.DataFrame, length_s: float, random: np.random.Generator
) -> None:
    """An Empatica E4's export, in which unpleasant clips are the arousing ones."""
    seed, arousal = int(random.integers(2**31)), -_feeling(trials, np.arange(int(length_s)))
    table = body_signals(len(arousal), arousal, seed=seed, person=seed, rate_hz=64)
    gravity = random.normal((-19, 0, 61), 0.4, (32 * len(arousal), 3)).round()  # in 1/64 g
    # Each file opens with its start and its rate.
    columns = {
        "EDA": [WRIST_START_S, 4, *table["EDA (uS)"][::16]],
        "BVP": [WRIST_START_S, 64, *(50 * table["PPG"])],
        "TEMP": [WRIST_START_S, 4, *random.normal(33, 0.02, 4 * len(arousal))],
        "ACC": [[WRIST_START_S] * 3, [32] * 3, *gravity],
        "tags": WRIST_START_S + trials["onset"],
    }
    folder.mkdir()
    for name, values in columns.items():
        np.savetxt(folder / f"{name}.csv", values, "%.4f", delimiter=",")


def _write_psychopy(path: Path, trials: pd.DataFrame, subject: str) -> None:
    """A row for the instructions, one for each trial of two loops, and one for the farewell."""
    rows = pd.DataFrame(
        {
            "clip": "stimuli/" + trials["stimulus"] + ".mp4",
            "trigger": trials["code"],
            "practice.thisN": pd.Series(range(PRACTICE_TRIALS)),
            "trials.thisN": pd.Series(
                range(len(trials) - PRACTICE_TRIALS), trials.index[PRACTICE_TRIALS:]
            ),
            "movie.started": trials["onset"] + 31.4,
            "valence_slider.response": trials["valence"],
        }
    ).convert_dtypes()
    sheet = rows.reindex(range(-1, len(rows) + 1))
    sheet = sheet.assign(
        participant=subject, session="001", expName="clips", psychopyVersion="2024.1.4"
    )
    sheet.to_csv(path, index=False, encoding="utf-8-sig")
