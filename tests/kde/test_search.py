import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import softmax
from scipy.stats import t
from sklearn.decomposition import PCA, FactorAnalysis

from probjoin_cli import kde


def found(search, method, predictors, components=None):
    wanted = (method, predictors, components)
    return next(
        each
        for each in search.top
        if wanted
        in [(model.method, model.predictors, model.components) for model in (each.model, *each.same)]
    )


def test_it_finds_the_predictors_and_weighs_the_top_models(bent):
    search = kde.search_models(*bent(120, 3), top=6)
    assert search.beats_baseline and not search.greedy
    assert search.simplest.model == kde.Candidate("kernel", (0, 1))
    scores = np.array([each.score for each in search.top])
    assert scores.tolist() == sorted(scores, reverse=True)
    assert [each.probability for each in search.top] == pytest.approx(softmax(120 * scores))
    assert sum(each.weight for each in search.top) == pytest.approx(1)
    assert search.no_predictors.score < search.nested.value < scores[0]


def test_scores_and_gaps_match_the_oracles(bent, oracle):
    y, x = bent(50)
    y, x = 100 * y, x @ [[1, 0.5], [0, 1]]
    search = kde.search_models(y, x, top=100)

    def kernel_scores(inputs):
        return oracle.left_out(y, inputs, kde.select_bandwidths(y, inputs))

    leader = kernel_scores(x[:, search.top[0].model.predictors])
    assert (search.top[0].model.method, search.top[0].score) == (
        "kernel",
        pytest.approx(leader.mean(), abs=1e-3),
    )
    first_component = PCA(1).fit_transform(x / x.std(axis=0))
    assert found(search, "pca", (0, 1), 1).score == pytest.approx(
        kernel_scores(first_component).mean(), abs=1e-3
    )

    design, linear = sm.add_constant(x), []
    for row, rest in enumerate(~np.eye(50, dtype=bool)):
        fit = sm.OLS(y[rest], design[rest]).fit()
        new = fit.get_prediction(design[[row]])
        linear.append(t.logpdf(y[row], fit.df_resid, new.predicted_mean[0], new.se_obs[0]))
    ranked = found(search, "linear", (0, 1))
    assert ranked.score == pytest.approx(np.mean(linear))
    assert ranked.gap.error == pytest.approx(np.std(linear - leader, ddof=1) / 50**0.5, rel=0.02)


def test_noisy_measures_of_one_cause_are_combined(oracle):
    random = np.random.default_rng(0)
    cause = random.normal(size=150)
    x = cause[:, None] + 0.4 * random.normal(size=(150, 4))
    y = np.cos(2 * cause) + 0.1 * random.normal(size=150)
    search = kde.search_models(y, x, top=200)
    factor = FactorAnalysis(1, tol=1e-6).fit_transform(x)
    expected = oracle.left_out(y, factor, kde.select_bandwidths(y, factor)).mean()
    assert found(search, "factor", (0, 1, 2, 3), 1).score == pytest.approx(expected, abs=0.02)
    assert expected > found(search, "kernel", (0,)).score
    by_mle = [model for each in search.top for model in (each.model, *each.same) if model.by_mle]
    assert kde.Candidate("pca", (0, 1, 2, 3), 1, by_mle=True) in by_mle


def test_a_column_in_other_units_adds_no_model(bent):
    y, x = bent(60, 1)
    search = kde.search_models(y, np.column_stack([x, 32 + 1.8 * x, np.ones(60)]))
    assert search.distinct == 4 < search.tried
    assert search.top[0].model == kde.Candidate("kernel", (0,))


@pytest.mark.parametrize("seed", range(8))
def test_with_the_target_shuffled_nothing_beats_the_baseline(bent, seed):
    y, x = bent(72, 3)
    assert not kde.search_models(np.random.default_rng(seed).permutation(y), x).beats_baseline


def test_many_predictors_are_searched_greedily(bent):
    y, x = bent(100, 8)
    search = kde.search_models(y, x[:, ::-1])
    assert search.greedy and search.beats_baseline and search.tried < 255
    assert {6, 7} <= set(search.top[0].model.predictors)


def test_neither_a_wild_row_nor_a_long_tail_hides_a_predictor(bent):
    y, x = bent(100)
    skewed = kde.search_models(np.exp(4 * y), x)
    assert skewed.warped and skewed.beats_baseline
    x[0, 0] = 1e9
    assert kde.search_models(y, x).beats_baseline
