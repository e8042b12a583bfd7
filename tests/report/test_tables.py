import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from affectkit.evaluation.scores import Predictions
from affectkit.evaluation.wording import score_text
from affectkit.report.latex import latex_table
from affectkit.report.tables import TextTable


def test_equal_scores_are_shown_alike_however_they_were_summed():
    scored = Predictions(pd.DataFrame(), np.zeros(0), np.zeros((0, 2)), ("a", "b"))
    for hits in range(201, 400, 2):
        balanced = {np.mean([one / 200, (hits - one) / 200]) for one in range(hits - 200, 200)}
        assert {score_text(one, scored).replace(".", "") for one in balanced} == {
            f"{hits / 400:.3f}%"[2:]
        }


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
