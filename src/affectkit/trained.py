"""`TrainedModel`: what `train` and `load` give. Streams and ONNX are imported when asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Unpack

import numpy as np
import pandas as pd

from affectkit import keywords as k
from affectkit.datasets.reader import StudyLike, read_study
from affectkit.deploy import file
from affectkit.deploy.calibration import (
    calibrate,
    inspect_sittings,
    require_ready,
    require_uncalibrated,
)
from affectkit.deploy.card import card_lines
from affectkit.deploy.doubts import without
from affectkit.deploy.inputs import (
    PERSON,
    ConfigLike,
    files_of,
    knows_screen,
    lab_settings,
    refuse_other_screens,
    study_of_files,
    table_among,
    with_settings,
)
from affectkit.deploy.pipeline import Pipeline
from affectkit.deploy.predict import PredictionTables, PredictionWarning, predict
from affectkit.displays import Displayed
from affectkit.errors import InputError, listed
from affectkit.io.memory import is_epochs, is_raw
from affectkit.io.output import Content, guard_table, refuse_clashes, write_files
from affectkit.keywords import Location
from affectkit.options import CommonOptions, PredictOptions, as_tuple
from affectkit.public import in_keywords, public, warn, with_keywords
from affectkit.study.config import validate
from affectkit.study.memory import config_advice, is_in_memory, study_in_memory
from affectkit.study.notes import Note, group_notes
from affectkit.study.study import Study

if TYPE_CHECKING:
    from affectkit.live.estimates import Estimate

Recordings: TypeAlias = StudyLike | Sequence[Location] | Sequence[pd.DataFrame]


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel(Displayed):
    """A model that goes from raw recordings to predictions. `train` and `load` give one.

    Attributes
    ----------
    notes
        What was assumed or left out in its making.
    """

    pipeline: Pipeline
    notes: tuple[Note, ...] = ()

    def _display(self) -> list[str]:
        title = f"TrainedModel {self.pipeline.name} for {self.pipeline.target}"
        return [title, *card_lines(self.card)]

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes; none for a rating."""
        return self.pipeline.model.task.classes

    @property
    def card(self) -> Mapping[str, Any]:
        """What it learnt from, its held-out `score` if known, and its `limits`."""
        return self.pipeline.card

    @public()
    def save(self, path: Location) -> None:
        """Write the model as one file, which `load` opens.

        Parameters
        ----------
        path
            The file. It replaces only an earlier model.
        """
        file.save_model(self.pipeline, Path(path))

    @public(PredictOptions)
    def predict(
        self,
        recordings: Recordings,
        out: Location | None = None,
        **options: Unpack[k.PredictKeywords],
    ) -> pd.DataFrame:
        """Predict each trial or epoch.

        What the model cannot judge gets no prediction, and a `PredictionWarning`.

        Parameters
        ----------
        out
            A .csv, .tsv or .parquet file for the table.

        Returns
        -------
        DataFrame
            A row per trial: `predicted`, `p_<class>`, and the `reason` where there is none.
        """
        return self.predict_in_full(recordings, out, **options).trials

    @public(PredictOptions)
    def predict_in_full(
        self,
        recordings: Recordings,
        out: Location | None = None,
        **options: Unpack[k.PredictKeywords],
    ) -> PredictionTables:
        """Predict, and give the windows, the notes and the score too.

        Parameters
        ----------
        out
            A .csv, .tsv or .parquet file for the table of trials.

        Returns
        -------
        PredictionTables
            `trials`, `windows`, `notes`, `warnings` and `score`.
        """
        timeline, plot = options.pop("timeline", None), options.pop("plot", None)
        config, partial = options.pop("config", None), options.pop("partial", False)
        if timeline or plot:
            self.pipeline.require_windows("A time line")
        for option, path in {"--out": out, "--timeline": timeline}.items():
            if path:
                guard_table(Path(path), "predict", option)
        if plot:
            from affectkit.report.timeline import guard_timeline, timeline_image

            guard_timeline(Path(plot))
        settings = PredictOptions.parse(options)
        study, known = self._study(recordings, config)
        refuse_clashes([Path(path) for path in (out, timeline, plot) if path], files_of(study))
        study = study.where(*settings.where)
        predicted = with_keywords(predict(self.pipeline, study, settings, known, partial))
        for table in (one for one in (predicted.trials, predicted.windows) if one is not None):
            table["reason"] = table["reason"].map(in_keywords)
        files: dict[Path, Content] = {Path(out): predicted.trials} if out else {}
        if timeline and predicted.windows is not None:
            files[Path(timeline)] = predicted.windows
        if plot and predicted.windows is not None:
            files[Path(plot)] = timeline_image(predicted.windows, self.classes, Path(plot).suffix)
        if files:
            write_files(files, command="predict")
        for text, trials in group_notes(predicted.warnings).items():
            warn(f"{text} ({listed(trials, 3)})", PredictionWarning)
        return predicted

    @public(CommonOptions)
    def calibrate(
        self,
        recordings: Recordings,
        out: Location | None = None,
        **options: Unpack[k.CalibrateKeywords],
    ) -> Self:
        """Fit the model to one new person, the way it was scored.

        Under the calibration `baseline`, recordings without a table are their rest recordings.

        Parameters
        ----------
        out
            A file to save the person's model in.

        Returns
        -------
        TrainedModel
            A new model, for this person alone.
        """
        require_uncalibrated(self.pipeline)
        if out is not None:
            file.guard_model(Path(out), calibrated=True)
        config, settings = options.pop("config", None), CommonOptions.parse(options)
        at_rest = self.pipeline.model.task.calibration.uses_rest
        study, known = self._study(recordings, config, at_rest)
        pipeline, notes = calibrate(self.pipeline, study.where(*settings.where), settings, known)
        own = replace(self, pipeline=pipeline, notes=notes)
        if out is not None:
            own.save(out)
        return own

    @public()
    def calibrate_live(
        self, seconds: float, out: Location | None = None, **options: Unpack[k.StreamKeywords]
    ) -> Self:
        """Calibrate on what the streams send next.

        Parameters
        ----------
        seconds
            How long to record.
        out
            A file to save the person's model in.

        Returns
        -------
        TrainedModel
            A new model, for this person alone.
        """
        from affectkit.live.calibration import record_calibration
        from affectkit.live.sources import Sources

        if out is not None:
            file.guard_model(Path(out), calibrated=True)
        study = record_calibration(self.pipeline, validate(Sources, options, "Options"), seconds)
        return self.calibrate(study, out, cache=False)

    @public()
    def live(
        self, step: float = 0.25, *, outlet: str | None = None, **options: Unpack[k.LiveKeywords]
    ) -> Iterator["Estimate"]:
        """Estimate from LSL streams and a camera as they come.

        Returns
        -------
        iterator of Estimate
            An estimate for each step, or the `reason` why there is none. Close the iterator, or
            let its `seconds` run out, to release the streams and the camera.
        """
        from affectkit.live.estimates import LivePipeline, run_live
        from affectkit.live.sources import Sources

        seconds, drift = options.pop("seconds", None), options.pop("drift", None)
        partial, sources = options.pop("partial", False), validate(Sources, options, "Options")
        if seconds is not None and not seconds > 0:
            raise InputError(f"--seconds {seconds:g}: give a time above 0.")
        return run_live(LivePipeline(self.pipeline, sources, step, partial, drift), seconds, outlet)

    @public()
    def export(self, out: Location) -> Path:
        """Write the learnt part as ONNX.

        Parameters
        ----------
        out
            An .onnx file.

        Returns
        -------
        Path
            The file beside it that describes its inputs.
        """
        from affectkit.deploy.onnx import export

        return export(self.pipeline, Path(out))

    @public(PredictOptions)
    def onnx_inputs(
        self, recordings: Recordings, **options: Unpack[k.InputKeywords]
    ) -> dict[str, np.ndarray]:
        """Compute what the exported graph takes for these recordings.

        Returns
        -------
        dict
            Arrays with a row per trial or window. A row that the model cannot judge is NaN, for
            which the graph gives NaN.
        """
        from affectkit.deploy.onnx import graph_of

        config, partial = options.pop("config", None), options.pop("partial", False)
        pipeline, settings = self.pipeline, PredictOptions.parse(options)
        require_ready(pipeline)
        study, known = self._study(recordings, config)
        features = pipeline.features(study.where(*settings.where), settings, settings.step)
        doubts = inspect_sittings(pipeline, features, known)
        encoded = pipeline.model.encode(pipeline.averaged(features, doubts))
        outputs, doubts = pipeline.predict(encoded, doubts, partial)
        refused = np.isnan(outputs[:, 0])
        rows, blank = without(pipeline.normalise(encoded), doubts), pipeline.blank(len(features))
        whole = replace(rows, blocks={**blank.blocks, **rows.blocks})
        inputs = graph_of(pipeline.model, blank).arrange(whole)
        return {
            name: np.where(refused, np.float32(np.nan), one.T).T.copy()
            for name, one in inputs.items()
        }

    def _study(self, given: Any, config: ConfigLike, at_rest: bool = False) -> tuple[Study, bool]:
        """The study, and whether its gaze is placed by a known screen rather than training's."""
        given, stated = self._with_signal_named(given), with_settings({}, config)
        if (table := table_among(given, config)) is not None:
            return read_study(table), knows_screen(self.pipeline, stated, borrows=False)
        known = knows_screen(self.pipeline, stated, borrows=True)
        # The unit, rate and names of training's files say nothing of an object in memory.
        is_loose = is_in_memory(given) or _holds_mne_objects(given)
        settings = with_settings(
            lab_settings(self.pipeline) if is_loose else self.pipeline.reading, config
        )
        if isinstance(given, pd.DataFrame):
            return read_study(given, settings.tables), known
        if is_loose:
            with config_advice():
                return study_in_memory(given, settings, person=PERSON, at_rest=at_rest), known
        paths, is_whole = list(map(Path, as_tuple(given))), self.pipeline.recipe.window_s is None
        study = study_of_files(paths, self._signals(), settings, at_rest, is_whole)
        if not known:
            refuse_other_screens(study)
        return study, known

    def _with_signal_named(self, given: Any) -> Any:
        """For a model of gaze or of the body alone, bare samples are of that signal."""
        signals = list(self.pipeline.recipe.extractors)
        are_samples = [
            is_raw(one)
            or (isinstance(one, pd.DataFrame) and "subject" not in map(str.casefold, map(str, one)))
            for one in as_tuple(given)
        ]
        if (
            signals in (["gaze"], ["body"])
            and all(are_samples)
            and not self.pipeline.recipe.columns
        ):
            return [{signals[0]: one} for one in as_tuple(given)]
        return given

    def _signals(self) -> list[str]:
        if columns := [column.name for column in self.pipeline.recipe.columns]:
            raise InputError(
                f"The model takes the columns {listed(columns)}, which bare files lack. Give it a "
                "table with those and 'subject'."
            )
        return list(self.pipeline.recipe.extractors)


def _holds_mne_objects(table: Any) -> bool:
    cells = table.get("eeg", ()) if isinstance(table, pd.DataFrame) else ()
    return any(is_raw(one) or is_epochs(one) for one in cells)
