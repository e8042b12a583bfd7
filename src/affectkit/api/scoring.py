"""The functions that score models and compare conditions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from affectkit import keywords as k
from affectkit.comparison.options import CompareOptions
from affectkit.datasets.reader import StudyLike, read_study
from affectkit.deploy.inputs import files_of
from affectkit.errors import InputError
from affectkit.evaluation import evaluate as evaluation
from affectkit.evaluation.pool import Pool
from affectkit.evaluation.request import Request
from affectkit.evaluation.results import Results, read_results
from affectkit.io.output import refuse_clashes
from affectkit.keywords import Location, Names
from affectkit.options import EvaluateOptions, as_tuple, targets_of
from affectkit.public import in_keywords, public, with_keywords
from affectkit.report import folder
from affectkit.study.memory import is_in_memory
from affectkit.study.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from affectkit.comparison.results import Differences
    from affectkit.papers.reproduce import Reproduction


@public(EvaluateOptions)
def evaluate(
    study: StudyLike | Sequence[StudyLike],
    target: Names,
    model: Any = "auto",
    out: Location | None = None,
    test: StudyLike | None = None,
    **options: Unpack[k.EvaluateKeywords],
) -> Results:
    """Score models on people they never saw, and judge what the score shows.

    `target` and `model` may be lists, and a list of studies is pooled.

    Parameters
    ----------
    out
        A folder for the report. Without it nothing is written.
    test
        Learn from all of `study`, and score on this other study.

    Returns
    -------
    Results
        The `verdict`, the `scores` and the held-out `predictions`.

    Examples
    --------
    >>> results = ak.evaluate(ak.example_epochs(), "mood", bands={"alpha": (8, 13)})
    >>> results.verdict.predicts, results.score > 0.8
    (True, True)
    """
    chosen = EvaluateOptions.parse(options)
    is_split = chosen.folds or chosen.splitter or chosen.hold_out not in ("subject", "study")
    if test is not None and is_split:
        raise InputError("--test holds out that whole study. Leave --hold-out and --folds out.")
    sources = [study] if is_in_memory(study) else as_tuple(study)
    if not (studies := [_study_for_results(one, out) for one in sources]):
        raise InputError("Name a study to evaluate.")
    tested = None if test is None else _study_for_results(test, out)
    pooled = studies[0] if len(studies) == 1 and tested is None else Pool.of(studies, tested)
    request = Request.read(pooled, targets_of(target), chosen)
    return _reported(evaluation.evaluate(request, as_tuple(model) or ("auto",), chosen), out)


@public(EvaluateOptions)
def explain(
    study: StudyLike,
    target: Names,
    model: Any = "auto",
    out: Location | None = None,
    outcome: str | None = None,
    experts: Location | None = None,
    **options: Unpack[k.ExplainKeywords],
) -> Results:
    """Evaluate, and find which electrodes, bands, features and inputs carry the score.

    Parameters
    ----------
    out
        A folder for the report. Without it nothing is written.
    outcome
        A column for the behaviour score.
    experts
        A table of experts' ratings.

    Returns
    -------
    Results
        As from `evaluate`, with more tables in `findings[0].explanations`.

    Examples
    --------
    >>> results = ak.explain(ak.example_epochs(), "mood", out="explained")  # doctest: +SKIP
    """
    from affectkit.explanation import explain as explanation

    chosen, models = EvaluateOptions.parse(options), as_tuple(model) or ("auto",)
    request = Request.read(_study_for_results(study, out), targets_of(target), chosen)
    results = explanation.explain(
        request, models, chosen, outcome, Path(experts) if experts else None
    )
    return _reported(results, out)


@public(CompareOptions)
def compare(
    study: StudyLike,
    target: Names,
    out: Location | None = None,
    **options: Unpack[k.CompareKeywords],
) -> "Differences":
    """Test how the signals differ between classes, or with a rating, over people.

    Parameters
    ----------
    out
        A folder for the report. Without it nothing is written.

    Returns
    -------
    Differences
        The tables `contrasts` and `clusters`, and the words `summary` and `paragraph`.

    Examples
    --------
    >>> found = ak.compare(ak.example_epochs(), "mood", bands="alpha", permutations=100)
    >>> {"measure", "effect_size", "p_adjusted"} <= set(found.contrasts)
    True
    """
    from affectkit.comparison import compare as comparison
    from affectkit.report.comparison import guard_comparison, write_comparison

    chosen = CompareOptions.parse(options)
    earlier = [] if out is None else guard_comparison(Path(out))
    study = read_study(study)
    refuse_clashes(earlier, files_of(study))
    found = comparison.compare(Request.read(study, targets_of(target), chosen), chosen)
    found = replace(with_keywords(found), summary=in_keywords(found.summary))
    if out is not None:
        write_comparison(found, Path(out))
    return found


@public(EvaluateOptions)
def reproduce(
    paper: str,
    data: StudyLike,
    out: Location | None = None,
    model: Any = (),
    quick: bool = False,
    target: Names = (),
    table: Names = (),
    **options: Unpack[k.ReproduceKeywords],
) -> "Reproduction":
    """Run a paper's experiments, under its own protocol and with people held out.

    Parameters
    ----------
    paper
        attgraph, ictd, emfnn, emotrans, gazetrait or libeer.
    data
        A benchmark's folder, or any study.
    out
        A folder for the report. Without it nothing is written.
    model
        Your own models, to add to the comparisons.
    quick
        Make a cut-down run, to see that everything works.
    target
        Some of the paper's targets, or your own.
    table
        Run only these of the paper's tables.

    Returns
    -------
    Reproduction
        Its `scores` stand beside the published ones. It also has `tests`, `timings`, `confusions`.

    Examples
    --------
    >>> ak.reproduce("ictd", "SEED-IV", out="seed-iv", quick=True)  # doctest: +SKIP
    """
    from affectkit.papers.plan import plan
    from affectkit.papers.reproduce import run
    from affectkit.report import reproduction

    if out is not None:
        reproduction.guard_reproduction(Path(out))
    targets = targets_of(target, needed=False)
    planned = plan(paper, read_study(data), EvaluateOptions.parse(options), targets, quick)
    result = run(planned, as_tuple(model), as_tuple(table))
    if out is not None:
        reproduction.write_reproduction(result, Path(out))
    return result


@public(EvaluateOptions)
def demo(out: Location = "demo", **options: Unpack[k.DemoKeywords]) -> Results:
    """Simulate a study of EEG, gaze, faces, pictures and body signals, and evaluate it.

    Parameters
    ----------
    out
        The folder for the study's files and the report.

    Returns
    -------
    Results
        As from `evaluate`.

    Examples
    --------
    >>> print(ak.demo("demo").verdict)  # doctest: +SKIP
    """
    from affectkit.simulate.study import TARGET, simulate_study

    folder.guard_results(Path(out))
    study = simulate_study(Path(out), seed=EvaluateOptions.parse(options).seed)
    return evaluate(study, TARGET, out=out, **options)


@public()
def figures(results: "Results | Differences") -> dict[str, "Figure"]:
    """Draw every figure of the report.

    Parameters
    ----------
    results
        What `evaluate`, `explain`, `compare` or `load_results` gave.

    Returns
    -------
    dict
        Matplotlib figures, by the names of their files.

    Examples
    --------
    >>> results = ak.evaluate(ak.example_epochs(), "mood", bands={"alpha": (8, 13)})
    >>> ak.figures(results)["confusion"].savefig("confusion.pdf")
    """
    from affectkit.report import comparison, page

    _require_results(results)
    outline = (
        page.sections(results) if isinstance(results, Results) else comparison.sections(results)
    )
    return {chart.name: chart.figure() for chart in page.charts(outline)}


@public()
def write_report(results: "Results | Differences", out: Location) -> Path:
    """Write the report that `out` would have given.

    Parameters
    ----------
    results
        What `evaluate`, `explain`, `compare` or `load_results` gave.
    out
        A folder for the report, its tables and its figures.

    Returns
    -------
    Path
        The page to open.

    Examples
    --------
    >>> results = ak.evaluate(ak.example_epochs(), "mood", bands={"alpha": (8, 13)})
    >>> ak.write_report(results, "report").name
    'report.html'
    """
    from affectkit.report.comparison import write_comparison

    _require_results(results)
    if isinstance(results, Results):
        folder.write_results(results, Path(out))
    else:
        write_comparison(results, Path(out))
    return Path(out) / "report.html"


@public()
def load_results(path: Location) -> Results:
    """Open saved results. That runs no code from the file.

    Parameters
    ----------
    path
        A file that `Results.save` wrote.

    Returns
    -------
    Results
        As they were saved.

    Examples
    --------
    >>> ak.evaluate(ak.example_epochs(), "mood", bands={"alpha": (8, 13)}).save("mood.results")
    >>> ak.load_results("mood.results").verdict.predicts
    True
    """
    return read_results(Path(path))


def _require_results(results: Any) -> None:
    from affectkit.comparison.results import Differences

    if not isinstance(results, Results | Differences):
        raise InputError(
            f"This {type(results).__name__} has no report. Give what `evaluate`, `explain` or "
            "`compare` gave; `load_results` opens a file."
        )


def _reported(results: Results, out: Location | None) -> Results:
    findings = [
        replace(one, verdict=replace(one.verdict, text=in_keywords(one.verdict.text)))
        for one in results.findings
    ]
    results = replace(with_keywords(results), findings=findings)
    if out is not None:
        folder.write_results(results, Path(out))
    return results


def _study_for_results(source: StudyLike, out: Location | None) -> Study:
    """Read the study, unless the results would replace one of its files or of the user's."""
    earlier = [] if out is None else folder.guard_results(Path(out))
    study = read_study(source)
    refuse_clashes(earlier, files_of(study))
    return study
