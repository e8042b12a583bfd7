"""Text and tables as LaTeX that pdflatex compiles."""

import re
from collections.abc import Iterable

from affectkit.report.tables import TextTable

GREEK = (
    "αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi "
    "ρrho σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma "
    "ΦPhi ΨPsi ΩOmega"
)
SIGNS = "±pm ≤leq ≥geq ≠neq ≈approx"
ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # At the start of a row, these would be read as a part of the last row's end.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {one[0]: f"$\\{one[1:]}$" for one in f"{GREEK} {SIGNS}".split()}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"−": "$-$", "\n": " "}
)
MINUS = re.compile(r"(?<![^\s\[(])-(?=\d)")
ROWS_A_PAGE = 40


def latex_text(text: str) -> str:
    r"""
    >>> print(latex_text("α_1 > -0.5% in 2-back"))
    $\alpha$\_1 $>$ $-$0.5\% in 2-back
    """
    return MINUS.sub("−", text).translate(ESCAPES)


def latex_row(cells: Iterable[str]) -> str:
    return " & ".join(map(latex_text, cells)) + r" \\"


def latex_table(table: TextTable) -> str:
    """It needs the package booktabs, and longtable too if it is longer than a page."""
    is_long = len(table.rows) > ROWS_A_PAGE
    kind = "longtable" if is_long else "tabular"
    lines = [
        r"% Needs \usepackage{booktabs" + ",longtable" * is_long + "}",
        r"{\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\begin{{{kind}}}{{{'l' * len(table.header)}}}",
        *(r"\toprule", latex_row(table.header), r"\midrule" + r"\endhead" * is_long),
        *map(latex_row, table.rows),
        *(r"\bottomrule", rf"\end{{{kind}}}}}", ""),
    ]
    return "\n".join(lines)
