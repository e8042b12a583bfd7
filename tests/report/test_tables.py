import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from affectkit.evaluation.scores import Predictions
from affectkit.evaluation.wording import score_text
from affectkit.report.latex import latex_table
from affectkit.report.tables import TextTable


def test_a_percentage_has_the_digits_of_its_decimal():
    scored = Predictions(pd.DataFrame(), np.zeros(0), np.zeros((0, 2)), ("a", "b"))
    for share in np.arange(40, 400) / 400:
        assert score_text(share, scored).replace(".", "") == f"{share:.3f}%"[2:]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("rows", [1, 90])
def test_latex_compiles_with_any_of_a_users_signs(rows, tmp_path):
    cells = ["[1] *a_b & 50% #2 $x^2$ {~}", r"\end <θ|Δ> ≥ -1 ± µV °C", "Größe − été “é”"]
    table = latex_table(TextTable(cells, [cells] * rows))
    packages = table.splitlines()[0].removeprefix("% Needs ")
    page = rf"\documentclass{{article}}{packages}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "a.tex").write_text(page, "utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout.decode(errors="replace")
    assert rb"Overfull \vbox" not in run.stdout
