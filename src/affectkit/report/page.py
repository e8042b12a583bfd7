"""The report as one HTML file that needs no network."""

from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from affectkit.errors import listed
from affectkit.evaluation.results import Results
from affectkit.report.canvas import as_data_url
from affectkit.report.items import Chart, Section
from affectkit.report.methods import methods_paragraph
from affectkit.report.verdict import verdict
from affectkit.study.notes import group_notes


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
            verdicts=[verdict(finding, results) for finding in results.findings],
            sections=outline,
            images=images,
            notes=group_notes(results.notes),
            methods=methods_paragraph(results),
        )
    )
