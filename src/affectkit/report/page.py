"""The report: its outline, and the one HTML file that needs no network."""

import re
from collections.abc import Iterable, Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from affectkit.errors import listed
from affectkit.evaluation.results import Finding, Results
from affectkit.report import explanation_items, model_items, score_items, trace_items
from affectkit.report.items import Chart, Item, Section
from affectkit.report.methods import methods_paragraph
from affectkit.report.plots import as_data_url
from affectkit.study.notes import group_notes


def sections(results: Results) -> list[Section]:
    """The sections with something to show."""
    several = len(results.findings) > 1
    outline = [
        (
            f"{title}: {finding.target.name}" if several else title,
            finding.target.name * several,
            items,
        )
        for finding in results.findings
        for title, items in _of_finding(finding, results).items()
    ]
    outline.append(("The ratings", "", explanation_items.ratings(results.views)))
    return named_sections(outline)


def named_sections(outline: Iterable[tuple[str, str, Iterable[Item]]]) -> list[Section]:
    """From titles, prefixes and items. Each chart gets a name that is safe for a file."""
    taken: set[str] = set()

    def named(item: Item, prefix: str) -> Item:
        if not isinstance(item, Chart):
            return item
        name = re.sub(r"[^a-z0-9]+", "_", f"{prefix} {item.name}".lower()).strip("_")[-80:]
        name += f"_{len(taken)}" if name in taken else ""
        taken.add(name)
        return item._replace(name=name)

    found = (
        Section(title, [named(item, prefix) for item in items]) for title, prefix, items in outline
    )
    return [section for section in found if section.items]


def charts(outline: Iterable[Section]) -> list[Chart]:
    return [item for section in outline for item in section.items if isinstance(item, Chart)]


def _of_finding(finding: Finding, results: Results) -> dict[str, Iterable[Item]]:
    return {
        "Scores": score_items.scores(finding),
        "Rating and prediction over time": trace_items.over_time(finding),
        "Rivals and design": score_items.rivals(finding),
        "People": score_items.people(finding),
        "Errors": score_items.errors(finding.first),
        "Audit": score_items.audit(finding),
        "What each input adds": score_items.inputs(finding),
        "What the model used": model_items.used(finding, results.shown),
        "Importance": explanation_items.importance(finding),
        "The score over time": explanation_items.over_time(finding),
        "Fewer electrodes and bands": explanation_items.fewer(finding),
        "More data, shorter windows": explanation_items.more(finding),
        "Training": model_items.training(finding.runs),
        "The EEG": explanation_items.eeg(finding.explanations),
        "The eyes": explanation_items.eyes(finding, results.shown),
        "Agreement": [
            *explanation_items.agreement(finding.explanations),
            *explanation_items.experts(finding),
        ],
    }


def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("affectkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"data_url": as_data_url, "listed": listed}
    environment.tests["chart"] = lambda item: isinstance(item, Chart)
    return environment


def render_page(results: Results, outline: Sequence[Section], images: Mapping[str, bytes]) -> str:
    """`images` holds each chart's SVG by its name."""
    return (
        templates()
        .get_template("report.html")
        .render(
            results=results,
            verdicts=[finding.verdict.text.split("\n\n") for finding in results.findings],
            sections=outline,
            images=images,
            notes=group_notes(results.notes),
            methods=methods_paragraph(results),
        )
    )
