"""The report as one HTML file that needs no network."""

import matplotlib as mpl
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from affectkit.errors import listed
from affectkit.evaluation.results import Results
from affectkit.report.canvas import STYLE, as_data_url, as_svg
from affectkit.report.sections import sections
from affectkit.report.verdict import verdict
from affectkit.study.notes import group_notes


def render_page(results: Results) -> str:
    environment = Environment(
        loader=PackageLoader("affectkit.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"image": lambda figure: as_data_url(as_svg(figure)), "listed": listed}
    environment.tests["figure"] = lambda content: isinstance(content, Figure)
    with mpl.rc_context(STYLE):
        targets = [
            (finding.target.name, verdict(finding, results), sections(finding, results))
            for finding in results.findings
        ]
    page = environment.get_template("page.html")
    return page.render(results=results, targets=targets, notes=group_notes(results.notes))
