"""What the user asked for, read once, and the features that it needs, extracted once."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from affectkit.errors import InputError
from affectkit.evaluation.leakage import refuse_target_leakage
from affectkit.evaluation.pool import Pool
from affectkit.evaluation.pooled_features import extract_pooled
from affectkit.features.extraction import Extracted, extract
from affectkit.features.memory import AVERAGED_INSTEAD
from affectkit.features.recipe import Inputs, Needs, Recipe, choose_inputs
from affectkit.options import FeatureOptions, TrainOptions
from affectkit.study.channel_names import refuse_unknown_channels
from affectkit.study.notes import Note
from affectkit.study.study import Study
from affectkit.study.targets import Target, read_target
from affectkit.study.trace_targets import TraceTarget, names_a_trace, read_trace_target

Options = TypeVar("Options", bound=TrainOptions)
WHOLE_TRIALS = (
    "This command needs one label a trial, and a trace changes within trials. Give it a column "
    "with each trial's rating, or use `evaluate`."
)


@dataclass(frozen=True, eq=False)
class Request:
    """The trials that `--where` keeps, with their targets and inputs."""

    study: Study
    targets: tuple[Target, ...]
    inputs: Inputs

    @classmethod
    def read(cls, study: Study, targets: Sequence[str], options: FeatureOptions) -> Self:
        study = study.where(*options.where)
        same_class = getattr(options, "same_class", ())
        read: tuple[Target, ...]
        if any(names_a_trace(study, spec) for spec in targets):
            options = _for_traces(study, targets, options)
            study = study.with_located_traces() if isinstance(study, Pool) else study
            window_s, delay_s = options.window or 0, options.delay
            read = tuple(
                read_trace_target(study, spec, window_s, delay_s) for spec in dict.fromkeys(targets)
            )
        elif getattr(options, "delay", None) is not None:
            raise InputError("--delay goes with a trace, such as trace.valence:5. Leave it out.")
        elif isinstance(study, Pool):
            read = tuple(study.target(spec, same_class) for spec in dict.fromkeys(targets))
        elif same_class:
            raise InputError("--same-class goes with several studies, or --test. Leave it out.")
        else:
            read = tuple(read_target(study, spec) for spec in dict.fromkeys(targets))
        answers = [column for target in read for column in target.columns]
        inputs = choose_inputs(study, options.inputs, options.sets, skip=answers)
        if "eeg" in inputs.available:
            refuse_unknown_channels(study)
        if options.window and getattr(options, "memory", 0) != 0:
            inputs = replace(inputs, instead=AVERAGED_INSTEAD)
        for target in read:
            refuse_target_leakage(study, inputs.columns, target)
        return cls(study, read, inputs)

    @property
    def is_traced(self) -> bool:
        return any(isinstance(target, TraceTarget) for target in self.targets)

    def with_defaults(self, options: Options) -> Options:
        return options.for_traces() if self.is_traced else options

    def notes(self, extracted: Collection[Extracted], options: FeatureOptions) -> tuple[Note, ...]:
        """All that was assumed or left out on the way to these features."""
        of_targets = (note for target in self.targets for note in target.notes)
        of_features = (note for one in extracted for note in one.features.notes)
        notes = (*self.study.notes, *of_targets, *of_features, *_unused_options(extracted, options))
        return tuple(dict.fromkeys(notes))


def _for_traces(study: Study, targets: Sequence[str], options: FeatureOptions) -> TrainOptions:
    if not isinstance(options, TrainOptions):
        raise InputError(WHOLE_TRIALS)
    if not all(names_a_trace(study, spec) for spec in targets):
        raise InputError("A trace is scored by window, and a column by trial. Run them apart.")
    if getattr(options, "same_class", ()):
        raise InputError("--same-class does not rename a trace's labels. Rename them in the files.")
    if options.calibration.uses_labels:
        raise InputError(
            f"--calibration {options.calibration} needs one label a trial, which a trace does not "
            "give. Choose none, baseline or unlabelled."
        )
    return options.for_traces()


def extract_needs(
    request: Request, needs: Iterable[Needs], options: FeatureOptions, from_rest: bool = False
) -> dict[Needs, Extracted]:
    """Extract for several models at once, reading each file once for all that measure alike.

    With `from_rest`, the cleaning of windows is frozen from each person's rest recording.
    """
    alike: dict[Needs, list[Needs]] = {}
    for one in needs:
        alike.setdefault(one.extraction(options.window, options.bands), []).append(one)
    extracted: dict[Needs, Extracted] = {}
    for how, group in alike.items():
        window_s, study = how.window_s, _with_reference(request.study, options)
        study = replace(study, config=study.config.with_defaults("cleaning", **dict(how.cleaning)))
        study = _with_cleaning(study, resample_hz=how.rate_hz) if how.rate_hz else study
        sets = [name for one in group for name in one.sets]
        selection = options.selection._replace(window_s=window_s, bands=how.bands)
        recipe = replace(
            Recipe.plan(study, request.inputs, sets, selection),
            step_s=options.step if window_s else None,
            clean_from_rest=window_s is not None and from_rest,
        )
        if isinstance(request.study, Pool):
            together = extract_pooled(request.study, recipe, options)
        else:
            together = extract(request.study, recipe, options.workers, options.store)
        extracted |= {one: together.only(one.sets) for one in group}
    return extracted


def _with_reference(study: Study, options: FeatureOptions) -> Study:
    """`--reference` overrules study.toml. Its average needs no electrode beyond `--channels`."""
    if not options.reference:
        return study
    is_average = [name.casefold() for name in options.reference] == ["average"]
    reference = (options.channels or "average") if is_average else options.reference
    if len(options.channels) == 1 and reference == options.channels:
        raise InputError("One electrode against itself is flat. Name another --reference.")
    return _with_cleaning(study, reference=reference)


def _with_cleaning(study: Study, **changes: Any) -> Study:
    tables = study.config.tables
    cleaning = {**tables.get("cleaning", {}), **changes}
    return replace(study, config=replace(study.config, tables={**tables, "cleaning": cleaning}))


def _unused_options(extracted: Collection[Extracted], options: FeatureOptions) -> list[Note]:
    used = [extractor for one in extracted for extractor in one.recipe.extractors.values()]
    lacking: dict[str, str] = {}
    if not any(hasattr(one, "bands") for one in used):
        lacking |= dict.fromkeys(("channels", "reference", "bands"), "there is no EEG")
    if not any(one.window_s for one in used):
        lacking |= dict.fromkeys(("window", "step"), "no recording was cut into windows")
    if not any(one.recipe.memory_s for one in extracted):
        lacking["memory"] = "there are no features of windows that can be averaged"
    return [
        Note(f"--{name} had no effect: {why}.")
        for name, why in lacking.items()
        if getattr(options, name, None)
    ]
