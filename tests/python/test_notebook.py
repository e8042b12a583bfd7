"""The notebook's cells run here rather than in a kernel, which would take longer to start."""

import json
from pathlib import Path

NOTEBOOK = Path(__file__).parents[2] / "examples" / "epochs.ipynb"


def test_the_notebook_goes_from_epochs_to_a_verdict_a_figure_and_a_prediction():
    cells = json.loads(NOTEBOOK.read_text("utf-8"))["cells"]
    names = {}
    for cell in (one for one in cells if one["cell_type"] == "code"):
        assert not cell["outputs"]
        exec("".join(line for line in cell["source"] if not line.startswith("%")), names)
    assert names["results"].verdict.is_plain
    assert {"calm", "tense"} <= {
        one.get_text() for one in names["figure"].axes[0].get_yticklabels()
    }
    assert names["predictions"]["predicted"].tolist() == names["newcomer"].metadata["mood"].tolist()
