"""Score your own PyTorch network beside a baseline, on the same folds, then save and reuse it.

python examples/own_network.py STUDY TARGET
affectkit evaluate STUDY --target TARGET --model examples/own_network.py:Net --set de --out DIR
"""

import math
import sys
import tempfile
from pathlib import Path

from torch import nn

import affectkit as ak


class Net(nn.Module):
    """Takes scaled features of shape (batch, *input_shape), and gives logits."""

    def __init__(self, input_shape, n_classes):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(math.prod(input_shape), 32),
            nn.BatchNorm1d(32),
            nn.ReLU(),
            nn.Dropout(0.3),
            nn.Linear(32, n_classes),
        )

    def forward(self, features):
        return self.layers(features)


def main(study, target, **options):
    options = {"inputs": "eeg", "sets": "de", "window": 1, **options}
    results = ak.evaluate(study, target, model=[Net, "logistic"], folds=3, **options)
    print(results)

    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "net.affectkit")
        ak.train(study, target, model=Net, out=saved, **options)
        # The file holds weights and no code, so opening it takes the class again.
        predictions = ak.load(saved, factory=Net).predict(study)
    print(predictions.head())
    return results, predictions


if __name__ == "__main__":
    main(*sys.argv[1:3])
