"""The report's outline."""

import re
from collections.abc import Iterable

from affectkit.evaluation.results import Finding, Results
from affectkit.report import data_items, explanation_items, model_items, score_items
from affectkit.report.items import Chart, Item, Section


def sections(results: Results) -> list[Section]:
    """The sections with something to show. Each chart gets a name that is safe for a file."""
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
    outline.append(("The ratings", "", data_items.ratings(results.views)))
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
        "People": score_items.people(finding),
        "Errors": score_items.errors(finding),
        "Audit": score_items.audit(finding),
        "What each input adds": score_items.inputs(finding),
        "What the model used": model_items.used(finding, results.shown),
        "Importance": explanation_items.importance(finding),
        "Fewer electrodes and bands": explanation_items.fewer(finding),
        "More data, shorter windows": explanation_items.more(finding),
        "Training": model_items.training(finding),
        "The EEG": data_items.eeg(finding),
        "The eyes": data_items.eyes(finding, results.shown),
        "Agreement": [*data_items.agreement(finding), *explanation_items.experts(finding)],
    }
