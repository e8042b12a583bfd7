import numpy as np
import pandas as pd

from affectkit.evaluation.scores import Predictions
from affectkit.evaluation.wording import score_text


def test_a_percentage_has_the_digits_of_its_decimal():
    scored = Predictions(pd.DataFrame(), np.zeros(0), np.zeros((0, 2)), ("a", "b"))
    for share in np.arange(40, 400) / 400:
        assert score_text(share, scored).replace(".", "") == f"{share:.3f}%"[2:]
