"""Bins of equal count, the allowance for chance, weights, groups and strata in the counting methods."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.stats import rankdata
from sklearn.metrics import mutual_info_score as information
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information

from fsteps import FstepsError, recipe
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.workers import ONE_THREAD
from fsteps.scoring.counting.bins import equal_count
from fsteps.scoring.counting.codes import Codes
from fsteps.scoring.counting.counts import Counts
from tests.support import noise, planted, scores, select

COUNTING = ["mrmr", "jmi", "cmim", "infgain", "fcbf"]
each_method = pytest.mark.parametrize("method", COUNTING)


def fit(method, data, formula="y ~ .", **params):
    """With `w` as the weights and `patient` as the groups, if the data has them."""
    rec = recipe(formula, data)
    for name, role in (("w", "case_weights"), ("patient", "group")):
        rec = rec.update_role(name, role=role) if name in data else rec
    return getattr(rec, f"step_select_{method}")(**params).prep().step(1)


def by_name(fitted):
    return fitted.scores.set_index("variable")["score"].sort_index()


def counts_of(codes, strata=None, **related):
    coded = Codes(codes.astype(np.uint8), codes.max(axis=1) + 1, np.zeros(len(codes), bool))
    return Counts(coded, Sampling.of(codes.shape[1], **related), strata, ONE_THREAD)


def bins_by_rank(x, bins):
    if len(np.unique(x)) <= bins:
        return np.unique(x, return_inverse=True)[1]
    whole, rest = np.divmod((2 * rankdata(x) - 1) * bins, 2 * len(x))
    on_border = whole - (np.sign(2 * whole - bins) + 1) / 2
    return np.unique(np.where(rest == 0, on_border, whole), return_inverse=True)[1]


@pytest.fixture(scope="module", params=[0, np.inf], ids=["quick", "sorted"])
def each_way_to_bin(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fsteps.scoring.counting.bins._QUICK_CELLS", request.param)
        yield


@pytest.mark.usefixtures("each_way_to_bin")
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(2, 700), st.integers(2, 12), st.integers(0, 99))
@example(70_001, 7, 0)
@example(900, 16, 0)
@example(900, 300, 0)
def test_bins_of_equal_count(n, bins, seed):
    random = np.random.default_rng(seed)
    z = random.normal(size=n)
    wild, gappy = np.append(1e300, z[1:]), np.where(np.arange(n) % 3 == 1, np.nan, z.round(1))
    columns = np.array([z, z.round(), z.round(1), np.exp(9 * z), z.clip(0), 1.0 * (z > 2), wild])
    columns = np.vstack([columns, z.round(2) + 1e-9 * (z > 0), 1e-310 * z, z.clip(-1, 1) * 1.7e308])
    weights = random.integers(1, 4, n)
    for x, codes, mirrored, weighted in zip(
        columns,
        equal_count(columns, bins, None)[0],
        equal_count(-columns, bins, None, is_complete=True)[0],
        equal_count(columns, bins, weights / weights.mean())[0],
        strict=True,
    ):
        assert_array_equal(codes, bins_by_rank(x, bins))
        assert_array_equal(mirrored, codes.max() - codes)
        assert_array_equal(weighted.repeat(weights), bins_by_rank(x.repeat(weights), bins))
    seen = ~np.isnan(gappy)
    codes = equal_count(gappy[None], bins, None)[0][0]
    assert_array_equal(codes[seen], bins_by_rank(gappy[seen], bins))


@pytest.mark.parametrize(("n", "levels", "classes"), [(600, 5, 2), (60, 5, 9), (300, 120, 3)])
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_chance_is_that_of_shuffling(n, levels, classes):
    random = np.random.default_rng(0)
    x, y = random.integers(levels, size=n), random.integers(classes, size=n)
    counts = counts_of(np.array([random.permutation(x) for _ in range(4000)]))
    found, limit = counts.tested(counts.variable(y), 0.01)
    expected = expected_mutual_information(contingency_matrix(x, y, sparse=True), n)
    assert information(counts.codes[0], y) - found[0] == pytest.approx(expected, rel=0.02)
    assert 0.003 < np.mean(found > limit) < 0.02


@pytest.mark.parametrize("rows_alike", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_chance_counts_effective_units(rows_alike, weighted):
    random, patient = np.random.default_rng(0), np.repeat(np.arange(60), 6)
    codes = random.integers(3, size=(1500, 360))
    weights = np.where(patient % 2, 1, 0.05) * random.uniform(1, 3, 360) if weighted else None
    counts = counts_of(codes[:, patient] if rows_alike else codes, groups=patient, weights=weights)
    outcome = counts.variable(patient % 2)
    found, limit = counts.tested(outcome, 0.01)
    assert abs(found.mean()) < 0.2 * counts.information(outcome, False).mean()
    assert 0.001 < np.mean(found > limit) < 0.025


@pytest.mark.parametrize(("n_strata", "levels"), [(3, 4), (70, 90)])
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_information_within_strata(n_strata, levels):
    random = np.random.default_rng(0)
    codes, strata = random.integers(levels, size=(4, 200)), random.integers(n_strata, size=200)
    counts = counts_of(codes[1:], strata)
    expected = [information(x, codes[0] * 99 + strata) - information(x, strata) for x in codes[1:]]
    for columns in (None, np.arange(3)):
        found = counts.information(counts.variable(codes[0]), False, columns)
        assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "measure"),
    [*((method, {}) for method in COUNTING[:4]), ("mrmr", {"measure": "gaussian"})],
)
def test_whole_weights_are_repeated_rows(method, measure):
    data, weights = planted(200, 5, 3), np.arange(200) % 3 + 1
    if method == "infgain":  # Repeated rows would pay for more cuts.
        data = data.round().astype(str).mask(noise(200, 6).to_numpy() > 1).assign(y=data["y"])
    params = {"top_p": 3, "robust": False, **measure}
    repeated = fit(method, data.loc[data.index.repeat(weights)], **params)
    assert_allclose(by_name(fit(method, data.assign(w=weights), **params)), by_name(repeated))


@each_method
def test_weights_decide_and_their_scale_does_not(method):
    data, early = noise(400, 4), np.arange(400) < 150
    data = data.assign(y=np.where(early, data["x0"], data["x1"]) > 0, w=np.where(early, 20, 1))
    fitted = fit(method, data, top_p=1)
    assert fitted.selected == ["x0"]
    assert_allclose(by_name(fit(method, data.assign(w=data["w"] / 7), top_p=1)), by_name(fitted))


@each_method
def test_untidy_columns_do_not_displace_a_signal(method):
    data, random = planted(300, 4), np.random.default_rng(0)
    data.loc[5, "x0"] = 1e6
    data["rare"] = data["y"].where(data.index < 6)
    data["flag"] = 1.0 * data.index.isin(data.index[data["y"] == 1][:2])
    data["zip"] = random.integers(120, size=300).astype(str)
    assert select(method, data, top_p=2).selected == ["x0", "x1"]


@each_method
@pytest.mark.parametrize("classes", [0, 3])
def test_direction_changes_nothing(method, classes):
    data = planted(155, 6, classes).round(1)
    assert_allclose(scores(method, -data), scores(method, data), atol=1e-12)


def test_mrmr_takes_relevant_columns_then_noise_then_mirror_images():
    data = planted(300, 3)
    data = data.assign(xecho=data["x0"] + 0.1 * noise(300, 1, 9)["x0"], xmirror=-data["x1"])
    assert select("mrmr", data, top_p=5).selected[3:] == ["x2", "xmirror"]


def test_a_few_large_groups_leave_freely_varying_columns_their_evidence():
    data = planted(600, 4).assign(flag=np.arange(600) // 7 % 2, patient=np.arange(600) % 4)
    assert fit("mrmr", data, top_p=2).selected == fit("fcbf", data).selected == ["x0", "x1"]


def test_fcbf_finds_nothing_in_repeated_visits():
    patient = np.repeat(np.arange(30), 6)
    data = noise(30, 100).iloc[patient].reset_index(drop=True) + 0.3 * noise(180, 100, 1)
    data = data.assign(kind=(patient // 3).astype(str), y=patient % 2)
    assert fit("fcbf", data, drop=False).selected
    assert fit("fcbf", data.assign(patient=patient), drop=False).selected == []


@pytest.mark.parametrize(
    ("method", "measure"), [*((method, {}) for method in COUNTING), ("mrmr", {"measure": "fcq"})]
)
def test_given_a_site(method, measure):
    random, site = np.random.default_rng(0), np.arange(400) % 4
    y = random.random(400) < 0.15 + 0.23 * site
    data = noise(400, 20).add(2 * site, axis=0).assign(true=0.8 * y + random.normal(size=400), y=y)
    for j in range(10):
        data[f"gene{j}"] = random.binomial(2, 0.1 + 0.2 * site)
        data[f"count{j}"] = random.poisson(0.1 * site)
    assert fit(method, data, top_p=1, **measure).selected != ["true"]
    data["site"] = site.astype(str)
    assert fit(method, data, top_p=1, given="site", **measure).selected == ["true"]


def test_only_the_measures_of_means_take_survival():
    data, random = noise(400, 8), np.random.default_rng(1)
    death, leaving = random.exponential(np.exp([data["x3"], 2 * data["x5"]]))
    data = data.assign(time=np.minimum(death, leaving), event=death < leaving)
    formula = "Surv(time, event) ~ ."
    for measure in ("gaussian", "fcq"):
        table = fit("mrmr", data, formula, top_p=1, measure=measure).scores.set_index("variable")
        assert table["relevance"]["x3"] > 10 * table["relevance"].drop("x3").max()
    for method in COUNTING:
        with pytest.raises(FstepsError, match='survival.*step_select_mrmr.measure="gaussian"'):
            fit(method, data, formula, top_p=1)


@pytest.mark.parametrize(
    ("params", "related"),
    [
        ({"robust": False}, {}),
        ({}, {}),
        ({}, {"w": np.arange(300) % 4 + 1}),
        ({"given": "site"}, {"patient": np.arange(300) // 3, "site": np.arange(300) % 2 == 0}),
    ],
    ids=["published", "plain", "weights", "groups and given"],
)
@pytest.mark.parametrize("top_p", [3, 70])
def test_lazy_cmim_picks_as_the_eager_one(monkeypatch, params, related, top_p):
    data = planted(300, 400, 3)
    data.iloc[:, 2:-1] += np.outer(data["x000"], np.linspace(0, 1, 398))
    fits = []
    for cycles in (-1, np.inf):
        monkeypatch.setattr("fsteps.scoring.counting.information._EAGER_CYCLES", cycles)
        fits.append(fit("cmim", data.assign(**related), top_p=top_p, **params))
    lazy, eager = fits
    assert lazy.selected == eager.selected
    excess = by_name(lazy) - by_name(eager)
    noted = lazy.scores.set_index("variable")["note"].notna()
    assert (excess[noted] > -1e-12).all()
    assert top_p > 3 or excess[noted].max() > 1e-3
    assert_allclose(excess[~noted], 0, atol=1e-12)


@pytest.mark.parametrize("method", COUNTING[:3])
@pytest.mark.parametrize("rule", [{"top_p": 100}, {"cutoff": 0.002}])
def test_many_picks_in_one_call_are_those_of_a_call_for_each(monkeypatch, method, rule):
    data = planted(150, 96, 3)
    data = data.assign(copy=2 * data["x00"], bent=np.exp(data["x01"]), gappy=data["x02"][::2])
    together = select(method, data, **rule).scores
    monkeypatch.setattr(Counts, "is_small", lambda *_: False)
    assert_frame_equal(select(method, data, **rule).scores, together, atol=1e-12)


@pytest.mark.parametrize("method", COUNTING[:3])
@pytest.mark.parametrize("top_p", [1, 2, 66, 80])
def test_a_shorter_or_longer_search_is_revised_as_if_fresh(method, top_p):
    data = planted(300, 900, 3)
    rec = getattr(recipe("y ~ .", data), f"step_select_{method}")(top_p=70)
    assert_frame_equal(
        rec.prep().revise(1, top_p=top_p).tidy(1), rec.update(1, top_p=top_p).prep().tidy(1)
    )


def test_too_many_cells_to_code_are_refused(monkeypatch):
    monkeypatch.setattr("fsteps.runtime.arrays.MAX_CELLS", 1000)
    assert select("mrmr", planted(200, 20), top_p=1).selected == ["x00"]
    with pytest.raises(FstepsError, match="200 rows and 21 columns.*Narrow"):
        select("mrmr", planted(200, 21), top_p=1)


def test_genotypes_are_never_all_floats(monkeypatch):
    data = pd.DataFrame(np.random.default_rng(0).integers(3, size=(200, 30), dtype=np.int8))
    monkeypatch.delattr("fsteps.scoring.dataset.Dataset.x")
    data = data.add_prefix("g").assign(twin=data[4], y=data[4] > 0)
    for method in COUNTING:
        assert select(method, data, top_p=1).selected == ["g4"]
