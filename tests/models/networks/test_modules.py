"""What every module promises about masks, batches and attention."""

from itertools import combinations

import pytest
import torch
from torch.testing import assert_close

from affectkit.models.networks.emfnn import EMFNN
from affectkit.models.networks.emotrans import EmoTrans
from affectkit.models.networks.gazetrait import GazeTrait
from affectkit.models.networks.ictd import ICTD

PUPIL, GAZE = {"size": (40, 2), "size_statistics": (3,)}, {"path": (40, 5)}
EEG, FACE = {"time": (4, 3), "bands": (4, 2)}, {"units": (3, 5), "crops": (2, 20, 36)}
FUSED = {"eeg": (3, 2, 5, 5), "eyes": (1, 6, 2), "picture": (3, 32, 32), "behaviour": (2,)}
TRAITS = {"gaze": (15, 12), "traits": (5,)}
NETWORKS = {
    "ictd": (lambda: ICTD({"pupil": PUPIL, "gaze": GAZE}, 3, width=16), PUPIL | GAZE),
    "plain ictd": (lambda: ICTD({"gaze": GAZE}, 3, width=16, iffn=False), GAZE),
    "emotrans": (lambda: EmoTrans(EEG, FACE, 3, width=8), EEG | FACE),
    "plain emotrans": (
        lambda: EmoTrans(EEG, FACE, 3, spatial_attention=False, feature_attention=False),
        EEG | FACE,
    ),
    "emfnn": (lambda: EMFNN(FUSED, 3, narrowing=16), FUSED),
    "gazetrait": (lambda: GazeTrait(TRAITS, 3), TRAITS),
}
UNMASKED = {"eyes", "picture", "behaviour", "traits"}


def examples(shapes, rows=5):
    """Random inputs with gaps. Row 0 lacks the first input, and row 1 all that can be masked."""
    inputs = {}
    for place, (name, shape) in enumerate(shapes.items()):
        inputs[name] = torch.randn(rows, *shape)
        if name not in UNMASKED:
            mask = (torch.rand(rows, *shape[: 1 if name == "crops" else None]) > 0.3).float()
            mask[:, 1:2] = mask[1] = mask[int(place > 0)] = 0
            inputs[f"{name}_mask"] = mask
    return inputs


def prepared(name):
    torch.manual_seed(0)
    build, shapes = NETWORKS[name]
    return build().eval(), examples(shapes)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("filler", [1e6, torch.nan])
def test_what_stands_under_the_mask_never_changes_the_output(name, filler):
    network, inputs = prepared(name)
    spoilt = {key: values.clone() for key, values in inputs.items()}
    for key in inputs:
        if f"{key}_mask" in inputs:
            spoilt[key][inputs[f"{key}_mask"] == 0] = filler
    assert_close(network(**spoilt), network(**inputs), rtol=0, atol=0)


@pytest.mark.parametrize("name", NETWORKS)
def test_every_input_counts_and_gaps_give_finite_gradients(name):
    network, inputs = prepared(name)
    values = [inputs[key].requires_grad_() for key in NETWORKS[name][1]]
    network.train()(**inputs).square().sum().backward()
    assert all(one.grad.abs().sum() > 0 for one in values)
    assert all(one.grad.isfinite().all() for one in network.parameters() if one.grad is not None)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_row_is_predicted_the_same_alone_as_in_a_batch(name):
    network, inputs = prepared(name)
    network.train()(**inputs)
    network.eval()
    alone = [network(**{key: one[[row]] for key, one in inputs.items()}) for row in range(5)]
    assert_close(torch.cat(alone), network(**inputs))


@pytest.mark.parametrize("name", ["ictd", "emotrans"])
def test_attention_weights_sum_to_one_over_what_was_measured(name):
    network, inputs = prepared(name)
    weights = network.attention(**inputs)
    assert len(weights) == {"ictd": 4, "emotrans": 8}[name]
    for layer, one in weights.items():
        sums = (one.flatten(1) if layer.endswith("select") else one).sum(dim=-1)
        assert not sums[1].any()
        assert ((sums - 1).abs() < 1e-5).logical_or(sums == 0).all()
        assert sums[2:].any()


def test_cross_attention_is_how_one_modality_changes_the_other():
    for cross_attention in (True, False):
        torch.manual_seed(0)
        network = EmoTrans(EEG, FACE, 3, cross_attention=cross_attention).eval()
        network.classifier[1].weight.data[:, 32:] = 0  # Only the EEG's half is read.
        inputs = examples(EEG | FACE)
        changed = network(**inputs | {"units": inputs["units"] + 1}) != network(**inputs)
        assert changed.any() == cross_attention


@pytest.mark.parametrize("names", [one for n in (1, 2, 3) for one in combinations(FUSED, n)])
def test_emfnn_uses_every_subset_of_its_inputs(names):
    torch.manual_seed(0)
    shapes = {name: FUSED[name] for name in names}
    network, inputs = EMFNN(shapes, 2, narrowing=16), examples(shapes)
    for name in names:
        assert (network(**inputs | {name: inputs[name] + 1}) != network(**inputs)).any()


def test_emfnn_names_an_input_that_it_does_not_know():
    with pytest.raises(ValueError, match="no input 'voice'"):
        EMFNN({"voice": (3,)}, 2)
