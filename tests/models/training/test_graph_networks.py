from dataclasses import replace
from math import log

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from affectkit.errors import InputError
from affectkit.features.blocks import Block
from affectkit.features.recipe import Inputs, Needs
from affectkit.models.networks.attgraph import (
    AttentionConvolution,
    AttGraph,
    AttGraphModel,
    FixedConvolution,
    Whitening,
)
from affectkit.models.networks.graphs import DGCNN, RGNN, DGCNNModel, RGNNModel, scalp_graph
from affectkit.models.networks.mixing import mix_both_ways
from affectkit.models.training.data import validation_rows


def assign(weights, values):
    weights.data = torch.tensor(values, dtype=torch.float32)


def test_attention_convolution_by_hand():
    """H = (0, 1)ᵀ, so H A Hᵀ = [[0, 0], [0, ln 3]], whose softmax is [[½, ½], [¼, ¾]]."""
    layer, nodes = AttentionConvolution(2, 1), torch.tensor([[[1.0, 2.0], [1.0, 1.0]]])
    assign(layer.project.weight, [[2, -1]])
    assign(layer.kernel, [[log(3)]])
    assert_close(layer.graph(nodes), torch.tensor([[[1 / 2, 3 / 8], [3 / 8, 3 / 4]]]))
    assert_close(layer(nodes), torch.tensor([[[3 / 8], [3 / 4]]]))


def test_an_asymmetric_kernel_follows_the_equations():
    torch.manual_seed(0)
    layer, nodes = AttentionConvolution(5, 3), torch.randn(4, 5)
    layer.kernel.data = torch.randn(3, 3)
    hidden = nodes @ layer.project.weight.T
    raised = torch.einsum("if,fg,jg->ij", hidden, layer.kernel, hidden).exp()
    rows = raised / raised.sum(dim=1, keepdim=True)
    assert_close(layer(nodes[None])[0], (rows + rows.T) / 2 @ hidden)


def test_global_attention_and_its_ablation_by_hand():
    """The nodes 1 and 2 score ln 3 and 2 ln 3, so β = (¼, ¾)."""
    nodes = torch.tensor([[[1.0], [2.0]]])
    settings = {"width": 1, "layers": 1, "fixed_graph": torch.eye(2)}
    weighing = AttGraph(2, 1, 2, **settings)
    summing = AttGraph(2, 1, 2, global_attention=False, **settings)
    for network in (weighing, summing):
        assign(network.convolutions[0].project.weight, [[1]])
    assign(weighing.global_attention.by_features, [log(3)])
    assert_close(weighing.attention(nodes)["nodes"], torch.tensor([[1 / 4, 3 / 4]]))
    assert_close(weighing.embed(nodes), torch.tensor([[1 / 4, 3 / 2]]))
    assert summing.embed(nodes).tolist() == [[3]]


def test_whitening_takes_out_what_electrodes_share_and_keeps_the_classes_apart():
    torch.manual_seed(0)
    classes = torch.arange(4000) % 2
    eeg = torch.randn(4000, 3, 1) + 3 * torch.randn(4000, 1, 1)
    eeg[:, 0, 0] += 10 * classes
    whiten = Whitening(3)
    whiten.fit(eeg, classes)
    first, second = (whiten(eeg)[classes == one, :, 0] for one in (0, 1))
    assert_close(first.T.corrcoef(), torch.eye(3), atol=0.1, rtol=0)
    assert (second - first)[:, 0].mean() > 6 * first[:, 0].std()
    assert whiten(eeg).square().mean() == pytest.approx(1)


def test_fixed_convolution_by_hand():
    layer = FixedConvolution(1, 1, torch.tensor([[3.0, 1.0], [1.0, 0.0]]))
    assign(layer.project.weight, [[1]])
    assert_close(layer(torch.tensor([[[4.0], [2.0]]])), torch.tensor([[[4.0], [2.0]]]))


def test_attgraph_has_the_papers_size_and_four_dense_layers():
    network = AttGraph(nodes=62, bands=5, outputs=3)
    assert sum(one.numel() for one in network.parameters()) == pytest.approx(77_000, rel=0.02)
    assert sum(isinstance(layer, torch.nn.Linear) for layer in network.dense) == 4


def test_chebyshev_terms_by_hand():
    """The graph is [[½, ½], [½, ½]] for two nodes; the third has only negative edges."""
    network = DGCNN(nodes=3, bands=1, outputs=2, order=3)
    assign(network.adjacency, [[2, 2, -1], [2, 2, -1], [-1, -1, -1]])
    terms = network.chebyshev_terms(torch.tensor([[[1.0], [3.0], [5.0]]]))
    assert_close(terms, torch.tensor([[[1.0, -2, 3], [3, -2, 1], [5, 0, -5]]]))


def test_rgnn_by_hand():
    """S = [[¾, −¼], [−¼, ¾]] takes (8, 0) to (6, −2), and then to (5, −3)."""
    network = RGNN(torch.tensor([[3.0, -1.0], [-1.0, 3.0]]), bands=1, outputs=2, width=1)
    assign(network.project.weight, [[1]])
    assign(network.project.bias, [4])
    assert_close(network.embed(torch.tensor([[[8.0], [0.0]]])), torch.tensor([[[9.0], [1.0]]]))


def test_the_scalp_graph_joins_neighbours_and_opposes_mirror_images():
    graph = scalp_graph(["F3", "FC3", "O2", "F4", "unplaced"], opposites=True)
    assert graph[0, 1] > 0.3 > 0.05 > graph[0, 2] > 0 > graph[0, 3]
    assert graph[4].tolist() == [0, 0, 0, 0, 1]
    assert_close(graph, graph.T)


def test_attention_finds_the_planted_electrodes(simulate, fitted):
    new = simulate(seed=1)
    model = fitted(AttGraphModel, simulate(people=8, windows=12), epochs=10)
    details = model.details(new.features)
    for scalp in (details["maps"]["Graph attention"], details["maps"]["Global attention"]):
        assert set(sorted(scalp, key=scalp.get)[-2:]) == {"F3", "T8"}
        assert sum(scalp.values()) == pytest.approx(1, abs=1e-4)
    strengths = [weight for _, _, weight in details["connections"]]
    assert strengths == sorted(strengths, reverse=True)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (AttGraphModel, {}),
        (AttGraphModel, {"graph": "fixed"}),
        (AttGraphModel, {"global_attention": False}),
        (AttGraphModel, {"reversal": False}),
        (DGCNNModel, {}),
        (RGNNModel, {}),
    ],
)
def test_a_planted_effect_is_learnt(kind, settings, simulate, fitted):
    # A plain sum cannot tell electrodes apart, so the effect covers half of them.
    fold, new = (simulate(electrodes=range(6), seed=seed) for seed in (0, 1))
    model = fitted(kind, fold, epochs=12, batch_size=32, **settings)
    assert (model.predict(new.features).argmax(axis=1) == new.labels).mean() > 0.85


def test_alpha_scales_what_the_adversary_teaches(simulate, fitted):
    fold = simulate()
    without, silent, active = (
        fitted(AttGraphModel, fold, epochs=1, **settings).predict(fold.features)
        for settings in ({"reversal": False}, {"alpha": 0}, {"alpha": 1})
    )
    np.testing.assert_allclose(silent, without, atol=1e-5)
    assert not np.allclose(active, without, atol=1e-4)


def test_sets_of_electrodes_and_of_pairs_combine(simulate, fitted):
    fold = simulate()
    de = fold.features["de"]
    axes = {"band": de.axes["band"], "pair": ("F3-F4",)}
    blocks = {"de": de, "dasm": Block(de.values[..., [2]] - de.values[..., [3]], axes, "eeg")}
    features = replace(fold.features, blocks=blocks)
    model = fitted(AttGraphModel, replace(fold, features=features), epochs=1)
    values = model.inputs(features)["eeg"].values
    assert model.nodes == [*de.axes["channel"], "F3-F4"]
    np.testing.assert_array_equal(values[:, 2, :3], de.values[..., 2])
    np.testing.assert_array_equal(values[:, -1, 3:], blocks["dasm"].values[..., 0])


def test_a_set_without_nodes_is_refused(simulate, fitted):
    fold = simulate()
    block = Block(fold.features["de"].values[:, :, 0], {"band": ("a", "b", "c")}, "eeg")
    with pytest.raises(InputError, match=r"--set mean: .* each electrode"):
        fitted(DGCNNModel, replace(fold, features=replace(fold.features, blocks={"mean": block})))


def test_graph_networks_ask_for_their_own_features(configure):
    model, gaze = configure(AttGraphModel), {"gaze": ("gaze",)}
    offered = Inputs({"eeg": ("psd", "de", "dcau"), **gaze}, {"eeg": ("psd",), **gaze})
    assert model.needs(offered) == Needs(("de",), 1.0)
    assert model.needs(replace(offered, chosen=("dcau",))).sets == ("dcau",)
    with pytest.raises(InputError, match="AttGraph needs EEG, and the inputs are: gaze"):
        model.needs(Inputs(gaze, gaze))


@pytest.mark.parametrize("nodes", [1, 5, 8, 14])
@pytest.mark.parametrize("fixed_values", [False, True])
def test_mixing_and_its_gradient_equal_the_formula_under_autograd(nodes, fixed_values):
    torch.manual_seed(nodes)
    kernels = torch.randn(2, 3, 3, dtype=torch.float64)
    values, upstream = torch.randn(2, 2, 4, 3, nodes, dtype=torch.float64)
    learnt = [one.requires_grad_() for one in ([kernels] if fixed_values else [kernels, values])]
    attention = (values.mT @ kernels[:, None] @ values).softmax(dim=-1)
    expected = values @ (attention + attention.mT)
    stacked = torch.vmap(mix_both_ways)(kernels, values)
    assert_close(stacked, (expected, attention))
    assert_close(*(torch.autograd.grad(one, learnt, upstream) for one in (stacked[0], expected)))


def test_attgraph_validates_on_what_it_later_predicts(simulate, fitted):
    """Training sees rows that were whitened beforehand, and prediction whitens them itself."""
    fold = simulate()
    model = fitted(AttGraphModel, fold, epochs=2, members=1, class_weights=False)
    held = validation_rows(fold.features.rows, fold.labels, model.settings.validation, seed=0)
    chances = model.predict(fold.features.take(held))
    loss = -np.log(chances[np.arange(held.sum()), fold.labels[held].astype(int)]).mean()
    assert loss == pytest.approx(min(model.curves["validation loss"]), abs=1e-5)
    assert not torch.equal(model.module.whiten.matrix, torch.eye(len(model.module.whiten.matrix)))
