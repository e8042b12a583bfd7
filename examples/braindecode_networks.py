"""Two of Braindecode's networks as models. They need `pip install "braindecode[hub]"`.

affectkit evaluate STUDY --target TARGET --model examples/braindecode_networks.py:shallow --out DIR
"""

import math

from braindecode.models import CBraMod, ShallowFBCSPNet
from torch import nn

import affectkit as ak

WEIGHTS = "braindecode/cbramod-pretrained"  # A name on Hugging Face, or a folder.


@ak.takes_samples(rate_hz=250, window_s=2)
def shallow(eeg, n_classes):
    """Trained from scratch in each fold."""
    return ShallowFBCSPNet(
        chs_info=eeg.info["chs"], n_times=eeg.samples, sfreq=eeg.rate_hz, n_outputs=n_classes
    )


class Pretrained(nn.Module):
    """Gives CBraMod's 200 features of each channel, averaged over the seconds."""

    def __init__(self, eeg):
        super().__init__()
        self.network = CBraMod.from_pretrained(WEIGHTS, return_encoder_output=True)

    def forward(self, samples_uv):
        return self.network(samples_uv / 100).mean(dim=2)  # It learnt in units of 100 µV.


@ak.takes_samples(rate_hz=200, window_s=4, encoder=Pretrained)
def cbramod(input_shape, n_classes):
    """Only this layer is trained."""
    return nn.Sequential(nn.Flatten(), nn.Linear(math.prod(input_shape), n_classes))
