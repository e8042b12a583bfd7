import mne
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import affectkit as ak
from affectkit.comparison.clusters import cluster_test, neighbours
from affectkit.comparison.contrasts import Sample
from affectkit.comparison.statistics import effect_of, interval_of_difference
from tests.evoked_studies import CHANNELS


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"subject": np.repeat(np.arange(12), 18)})
    table["label"] = np.concatenate([random.permutation(18) % 2 for _ in range(12)])
    table["three"] = np.concatenate([random.permutation(18) % 3 for _ in range(12)])
    table["group"] = (table["subject"] < 5).astype(int)
    table["rating"] = random.uniform(1, 9, len(table)).round(2)
    table["trait"] = random.uniform(1, 5, 12).round(2)[table["subject"]]
    table["x"] = (random.standard_normal(len(table)) + 0.6 * table["label"]).round(3)
    return table.assign(y=random.standard_normal(len(table)).round(3))


def row_of(table, target):
    return ak.compare(table, target, inputs="x,y").contrasts.set_index("measure").loc["x"]


def same(row, expected):
    found = row[["t", "df", "p_value"]].tolist()
    assert found == pytest.approx([expected.statistic, expected.df, expected.pvalue], rel=1e-4)


def test_classes_within_people_get_scipys_paired_test(table):
    row, means = row_of(table, "label"), table.pivot_table("x", "subject", "label")
    same(row, stats.ttest_rel(means[1], means[0]))
    gaps = means[1] - means[0]
    assert row["effect_size"] == pytest.approx(gaps.mean() / gaps.std(), rel=1e-4)
    assert row["p_adjusted"] == pytest.approx(2 * row["p_value"])
    edges = stats.nct.cdf(row["t"], 11, row[["ci_low", "ci_high"]].to_numpy(float) * 12**0.5)
    assert edges == pytest.approx([0.975, 0.025], abs=1e-6)


def test_groups_get_scipys_welch_test_on_people(table):
    means = table.groupby("subject")["x"].mean()
    same(row_of(table, "group"), stats.ttest_ind(means[:5], means[5:], equal_var=False))


def test_a_rating_gets_a_test_of_each_persons_correlation(table):
    own = [stats.pearsonr(one["rating"], one["x"])[0] for _, one in table.groupby("subject")]
    same(row_of(table, "rating:continuous"), stats.ttest_1samp(np.arctanh(own), 0))


def test_a_trait_gets_scipys_correlation_over_people(table):
    means = table.groupby("subject").mean()
    expected = stats.pearsonr(means["trait"], means["x"])
    found = row_of(table, "trait:continuous")[["effect_size", "p_value", "ci_low", "ci_high"]]
    assert found.tolist() == pytest.approx([*expected, *expected.confidence_interval()], rel=1e-4)


def test_three_classes_get_every_pair_and_mnes_anova(table):
    found = ak.compare(table, "three", inputs="x,y")
    assert found.contrasts["contrast"].unique().tolist() == ["1 − 0", "2 − 0", "2 − 1"]
    means = table.pivot_table("x", "subject", "three").to_numpy()
    expected = np.ravel(mne.stats.f_mway_rm(means, [3], "A"))
    assert found.views["anova"].loc["x", ["F", "p"]].tolist() == pytest.approx(expected, rel=1e-4)


def test_the_band_of_a_group_difference_is_welchs_interval():
    values, label = np.random.default_rng(0).standard_normal((9, 3)), np.arange(9) % 2
    expected = stats.ttest_ind(values[1::2], values[::2], equal_var=False).confidence_interval()
    found = interval_of_difference(Sample("groups", values, label))
    np.testing.assert_allclose(found[["low", "high"]].T, expected)


@pytest.mark.parametrize("shift", [0, -3, 10, 1000])
@pytest.mark.parametrize("people", [3, 8, 300])
def test_any_effect_lies_within_its_interval(people, shift):
    values = np.random.default_rng(people).standard_normal(people) + shift
    found = effect_of(Sample("paired", values, np.zeros(people)))
    assert found.ci_low < found.effect_size < found.ci_high


def test_neighbours_follow_the_scalp():
    near = pd.DataFrame(neighbours(CHANNELS).toarray(), CHANNELS, CHANNELS)
    assert near.loc["Cz", ["Fz", "Pz", "C3", "Oz"]].tolist() == [1, 1, 1, 0]
    assert neighbours(["ch1", "ch2"]).toarray().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("kind", ["paired", "groups", "across"])
def test_clusters_are_mnes(kind):
    values, label = np.random.default_rng(0).standard_normal((14, 12, 10)), np.arange(14) % 2
    values[label == 1, 4:8, 3:6] += 2
    found = cluster_test(Sample(kind, values, label), CHANNELS, 200, 1)
    # MNE is given the electrodes' adjacency alone here, and joins neighbouring times itself.
    settings = {"n_permutations": 200, "adjacency": neighbours(CHANNELS), "seed": 1, "tail": 0}
    if kind == "paired":
        t, _, p_values, _ = mne.stats.spatio_temporal_cluster_1samp_test(values, **settings)
    else:
        # A correlation with two values is Student's t, and so is Welch's with equal groups.
        t, _, p_values, _ = mne.stats.spatio_temporal_cluster_test(
            [values[1::2], values[::2]],
            stats.t.ppf(0.975, 12),
            stat_fun=mne.stats.ttest_ind_no_p,
            **settings,
        )
    np.testing.assert_allclose(found.t, t)
    # Against a rating the same shuffles fall on other people.
    assert np.sort(found.p_values) == pytest.approx(
        np.sort(p_values), abs=0.12 * (kind == "across")
    )


def crossover(seed, effect, first=5):
    """Twelve people with two blocks each, of whom the `first` begin with class 1, and a drift."""
    random = np.random.default_rng(seed)
    person, place = np.divmod(np.arange(12 * 8), 8)
    label = (place // 4) ^ (person < first)
    x = (0.3 * random.standard_normal(len(place)) + 0.5 * place + effect * label).round(3)
    return pd.DataFrame({"subject": person, "trial": place + 1, "label": label, "x": x})


@pytest.mark.parametrize("clock", ["trial", "session"])
def test_counterbalanced_blocks_get_the_test_of_a_crossover_study(clock):
    table = crossover(0, effect=0.6)
    if clock == "session":
        table = table.assign(session=(table["trial"] + 3) // 4).drop(columns="trial")
    found = ak.compare(table, "label", inputs="x")
    row, gaps = found.contrasts.iloc[0], table.pivot_table("x", "subject", "label").diff(axis=1)[1]
    line = stats.linregress(np.where(gaps.index < 5, -1, 1), gaps)
    expected = [line.intercept, line.intercept / line.intercept_stderr, 10, 12]
    assert row[["difference", "t", "df", "people"]].tolist() == pytest.approx(expected, rel=1e-4)
    assert stats.ttest_1samp(gaps, 0).pvalue > 0.05 > row["p_adjusted"]
    assert "counterbalanced" in found.paragraph


def test_one_order_for_nearly_everyone_is_left_to_the_rival():
    row = ak.compare(crossover(0, effect=0, first=1), "label", inputs="x").contrasts.iloc[0]
    assert (row["df"], row["rivals"]) == (11, "time")


def test_clusters_allow_for_the_order_and_keep_their_level():
    random, lags = np.random.default_rng(0), np.repeat([-1.0, 1], [4, 6])

    def p_value(effect):
        values = random.standard_normal((10, 6, 1)) + 5 * lags[:, None, None] + effect
        test = cluster_test(Sample("paired", values, np.zeros(10), lags), ["Cz"], 100, 0)
        return min(test.p_values, default=1)

    assert p_value(2) < 0.05
    assert np.mean([p_value(0) < 0.05 for _ in range(60)]) <= 0.1
