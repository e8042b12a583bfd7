"""The keywords of the public functions, which are the commands' options too.

Each is typed and described here alone. A function takes a group as `**options: Unpack[...]`, from
which `public` completes its signature and docstring, and `cli.options.shared` makes its flags.
To add one, write it here and as a field in `options`, where it is parsed and has its default.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Protocol, TypedDict

Location = Path | str
Names = str | Sequence[str]
Tables = Mapping[str, Mapping[str, Any]]

SCORING, DATA, COMPUTING = "Scoring", "Data and features", "Computing"
PANELS = (None, SCORING, DATA, COMPUTING)
# The flags that are not their keyword with dashes.
FLAGS = {"sets": "--set", "streams": "--stream"}


class About(NamedTuple):
    """`text` serves the command and the function, and `python` the function alone."""

    text: str
    panel: str | None = None
    python: str = ""
    metavar: str | None = None


class Splitter(Protocol):
    """A scikit-learn splitter."""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterable[Any]: ...


# Those that several unrelated groups have.
Seed = Annotated[int, About("The same seed gives the same result.", COMPUTING)]
Device = Annotated[Literal["auto", "cpu", "cuda"], About("auto (default), cpu or cuda.", COMPUTING)]
Cluster = Annotated[
    str | Any,
    About("A Dask scheduler's address, such as tcp://host:8786.", COMPUTING, "Or a client."),
]
Window = Annotated[float | None, About("Cut trials into windows of this many seconds.", DATA)]
Step = Annotated[
    float | None, About("Seconds from one window to the next; no overlap by default.", DATA)
]
Inputs = Annotated[Names, About("Modalities and columns, such as eeg,'AU*'.", DATA)]
Confound = Annotated[Names, About("Also score and test with this column held equal.", SCORING)]
Folds = Annotated[int | None, About("Group what is held out into this many folds.", SCORING)]
HoldOut = Annotated[
    str | Splitter,
    About(
        "subject (default), subject+stimulus, stimulus, session, trial or a column.",
        SCORING,
        "Or a splitter, such as `GroupKFold(5)`, whose groups are the people.",
    ),
]
Partial = Annotated[bool, About("Predict while some of the signals are unusable.")]
Config = Annotated[
    Location | Tables | None,
    About(
        "A file like study.toml, for bare files and streams.",
        python='Or its tables, such as `{"eeg": {"unit": "uV"}}`.',
    ),
]


class LocalKeywords(TypedDict, total=False):
    jobs: Annotated[int | None, About("Cores to use; all by default.", COMPUTING)]
    cache: Annotated[
        Location | bool,
        About(
            "Where features and finished folds are kept between runs.",
            COMPUTING,
            "False keeps nothing.",
        ),
    ]
    progress: Annotated[
        Callable[[Iterable[Any], int, str], Iterable[Any]],
        About("Wraps each long loop, given its items, their number and a label.", COMPUTING),
    ]


class DemoKeywords(LocalKeywords, total=False):
    seed: Seed


class RowKeywords(LocalKeywords, total=False):
    where: Annotated[
        Names | Mapping[str, Any],
        About(
            "Keep some rows, such as task=relax,stroop or 'age>30'.",
            DATA,
            'Or `{"session": 1, "task": ["relax", "stroop"]}`.',
        ),
    ]


class SignalKeywords(RowKeywords, total=False):
    channels: Annotated[Names, About("Electrodes, such as F3,F4.", DATA)]
    bands: Annotated[
        Names | Mapping[str, tuple[float, float]],
        About("Bands, such as alpha,beta or mu=8-13.", DATA, 'Or `{"mu": (8, 13)}`, in Hz.'),
    ]


class CheckKeywords(SignalKeywords, total=False):
    inputs: Inputs
    window: Window
    hold_out: HoldOut
    confound: Confound


class CompareKeywords(SignalKeywords, total=False):
    inputs: Inputs
    confound: Confound
    component: Annotated[
        Names | Mapping[str, tuple[float, float, Names]],
        About(
            "Your own window of the evoked response, such as N400=0.3-0.5@Cz,Pz.",
            SCORING,
            'Or `{"N400": (0.3, 0.5, ["Cz", "Pz"])}`.',
        ),
    ]
    permutations: Annotated[int, About("Shuffles of each cluster test: 1000.", SCORING)]
    seed: Seed


class ReproduceKeywords(SignalKeywords, total=False):
    inputs: Annotated[
        Names | Mapping[str, Names],
        About("Your columns for one of the paper's inputs, such as traits='neo_*'.", DATA),
    ]
    window: Window
    folds: Folds
    seed: Seed
    device: Device
    cluster: Cluster


class FeatureKeywords(SignalKeywords, total=False):
    inputs: Inputs
    reference: Annotated[
        Names, About("The EEG's new reference: electrodes, or the average of those chosen.", DATA)
    ]
    sets: Annotated[Names, About("Feature sets, such as de,hjorth.", DATA)]
    window: Window
    step: Step
    cluster: Cluster


class TrainKeywords(FeatureKeywords, total=False):
    calibration: Annotated[
        str, About("none (default), baseline, unlabelled or labelled:K.", SCORING)
    ]
    memory: Annotated[
        float | None, About("Seconds of the past that each window is averaged with: 8, or 0.", DATA)
    ]
    delay: Annotated[
        float | None, About("Seconds by which a trace lags the signals; learnt by default.", DATA)
    ]
    seed: Seed
    device: Device


class ExplainKeywords(TrainKeywords, total=False):
    hold_out: HoldOut
    folds: Folds
    confound: Confound
    permutations: Annotated[
        int, About("Shuffles of the permutation test: 1000, or 0 to skip it.", SCORING)
    ]
    refit: Annotated[
        Literal["auto", "chosen"],
        About("The model for controls and explanations: auto (default), or chosen.", SCORING),
    ]


class EvaluateKeywords(ExplainKeywords, total=False):
    same_class: Annotated[
        Names | Mapping[str, str],
        About("Two studies' names for one class, such as rest=relax.", SCORING),
    ]


class CalibrateKeywords(RowKeywords, total=False):
    config: Config


class InputKeywords(CalibrateKeywords, total=False):
    step: Step
    partial: Partial


class PredictKeywords(InputKeywords, total=False):
    timeline: Annotated[Location | None, About("Write a table with a row per window.")]
    plot: Annotated[Location | None, About("Draw the time line as .png, .svg or .pdf.")]


class StreamKeywords(TypedDict, total=False):
    streams: Annotated[Names | Mapping[str, str], About("eeg=NAME, where several are in reach.")]
    camera: Annotated[Location | int | None, About("A camera's number, or a video file.")]
    config: Config
    network: Annotated[bool, About("Use the lab's network, not just this machine.")]
    wait: Annotated[float, About("Give up if no signal comes in this many seconds: 60.")]


class LiveKeywords(StreamKeywords, total=False):
    seconds: Annotated[float | None, About("Stop after this many seconds.")]
    partial: Partial
    drift: Annotated[float | None, About("Remove drift that is slower than this many seconds.")]


class InitKeywords(TypedDict, total=False):
    ratings: Annotated[str, About("Sheets, such as 'beh/{subject}.csv'.", metavar="PATTERN")]
    join: Annotated[
        Literal["auto", "stimulus", "trial", "order"],
        About("What pairs a sheet's rows with trials: auto (default), stimulus, trial or order."),
    ]
    stimulus_column: Annotated[str, About("The sheets' column of stimuli.", metavar="NAME")]
    start: Annotated[Names, About("Markers that start a trial.", metavar="MARKERS")]
    end: Annotated[Names, About("Markers that end a trial.", metavar="MARKERS")]
    duration: Annotated[float, About("The length of every trial, in seconds.")]
    rest: Annotated[Names, About("Markers that start a rest.", metavar="MARKERS")]
    eeg: Annotated[str, About("Files, such as 'raw/{subject}.vhdr'.", metavar="PATTERN")]
    gaze: Annotated[str, About("Eye-tracker files.", metavar="PATTERN")]
    face: Annotated[str, About("Face videos or tables.", metavar="PATTERN")]
    body: Annotated[str, About("Skin, heart and breathing files.", metavar="PATTERN")]
    force: Annotated[bool, About("Draft anew; your table is kept.")]


class EventKeywords(TypedDict, total=False):
    detector: Annotated[
        Literal["adaptive", "ivt", "idt", "device"],
        About("adaptive (default), ivt, idt or device."),
    ]
    plot: Annotated[Location, About("Draw the trace and scan path here (.png).")]
    study: Annotated[
        Location | Tables,
        About(
            "A study.toml or its folder; by default the one above the file.",
            python="Or its tables.",
        ),
    ]
    screen_px: Annotated[str | tuple[float, float], About("The screen's size, as 1920x1080.")]
    screen_mm: Annotated[str | tuple[float, float], About("The screen's size, as 530x300.")]
    distance_mm: Annotated[float, About("From the eyes to the screen.")]
    px_per_deg: Annotated[float, About("In place of size and distance.")]
    blink_margin_s: Annotated[float, About("Always cut this around a gap.")]
    min_fixation_s: Annotated[float, About("The shortest fixation.")]
    max_speed_deg_s: Annotated[float, About("The threshold of ivt.")]
    max_dispersion_deg: Annotated[float, About("The threshold of idt.")]


# Named parameters that several functions have. A function's own docstring overrules these.
PARAMETERS = {
    "study": "A table of trials, its folder, or anything else that `read_study` takes.",
    "target": "A column of classes, or ratings such as `valence:5` or `valence:continuous`.",
    "model": "A name from `list_models`, with settings as in `forest:trees=50`; a scikit-learn "
    "estimator; a subclass of `Model`; or a factory `(input_shape, n_classes) -> nn.Module`.",
    "recordings": "A study, or one person's files, `Raw` or `Epochs` objects, arrays, or "
    "DataFrames of gaze or body samples. An array needs `config` with its rate, channels and unit.",
    "step": "Seconds between estimates.",
    "outlet": "The name of an LSL outlet to send the estimates to.",
    "saved": "A trained model, or its file.",
    "factory": "Your own network or `Model` again, if the file is of one: a file holds no code.",
}


def described(group: Any) -> dict[str, tuple[Any, About]]:
    """The type and description of each keyword of a group, panel by panel."""
    hints = sorted(
        group.__annotations__.items(), key=lambda one: PANELS.index(one[1].__metadata__[0].panel)
    )
    return {name: (hint.__origin__, hint.__metadata__[0]) for name, hint in hints}


def flag_of(keyword: str) -> str:
    return FLAGS.get(keyword, f"--{keyword.replace('_', '-')}")
