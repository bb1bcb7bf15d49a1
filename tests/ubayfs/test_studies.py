"""UBayFS under weights, groups, given columns, survival and a false-discovery rate."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from pandas.testing import assert_frame_equal

import fsteps as fs
from fsteps import FstepsError, FstepsWarning, recipe
from fsteps.extend import Capabilities, SelectionStep
from fsteps.report.plots.decoys import plot_decoys
from fsteps.selection.decoys import q_values
from tests.support import noise, planted, table

SEEN = []
CLEAR = planted(150, 25, classes=0)
# Nothing is left of the other columns' chance correlations with the outcome.
CLEAR.iloc[:, 2:25] -= np.outer(CLEAR.y, CLEAR.cov().y.iloc[2:25] / CLEAR.y.var())


class Link(SelectionStep, name="select_link", title="Link", case_weights="used"):
    """The absolute correlation with the outcome. It leaves what it saw in `SEEN`."""

    takes = Capabilities(tasks=("classification", "regression", "survival"), adjusts="means")

    def score(self, data):
        SEEN.append(data)
        y = data.y - data.y.mean()
        return np.abs(y @ data.standardized()) / np.linalg.norm(y)


class Flat(SelectionStep, name="select_flat", title="Flat"):
    takes = Capabilities(nominal=True, missing=True, adjusts="itself")

    def score(self, data):
        SEEN.append(data)
        return np.ones(data.n_columns)


@pytest.fixture(autouse=True)
def forget():
    SEEN.clear()


def study(data, formula="y ~ .", **roles):
    rec = recipe(formula, data)
    for name, role in roles.items():
        rec = rec.update_role(name, role=role)
    return rec


def voted(rec, **params):
    return rec.step_select_ubayfs(**{"steps": [Link()], **params}).prep()


def confounded(n_rows=150, seed=0):
    """The site shifts the outcome and the last 20 columns. Only x00 matters besides."""
    data, site = noise(n_rows, 30, seed), np.arange(n_rows) % 2
    data.iloc[:, 10:] += 3 * site[:, None]
    y = 0.8 * data.x00 + 3 * site + noise(n_rows, 1, seed + 99).x0
    return data.assign(y=y, site=np.where(site, "north", "south"))


def test_a_run_of_ubayfs_steps_share_their_members():
    rec = recipe("y ~ .", planted()).add(Link(drop=False))
    for _ in range(3):
        rec = rec.step_select_ubayfs(top_p=2, n_resamples=4, drop=False)
    assert [member.id for member in rec.prep().step(4).step.members] == ["select_link"]
    assert len(SEEN) == 1 + 3 * 5


def test_members_get_the_weights_or_refuse_by_name():
    rec = study(planted().assign(w=np.arange(120) % 3), w="case_weights")
    voted(rec, top_p=1, n_resamples=2)
    assert [(data.n_rows, np.ptp(data.weights) > 0) for data in SEEN] == [
        (80, True), (60, True), (60, True),
    ]  # fmt: skip
    with pytest.raises(FstepsError, match="member 'select_flat'.*cannot use case weights"):
        voted(rec, top_p=1, steps=[Link(), Flat()])


def test_decorrelate_uses_the_weights():
    data = planted(120, 3).assign(w=np.where(np.arange(120) < 30, 50, 1))
    data.loc[:29, "x1"] = data.x0
    params = {"top_p": 2, "n_resamples": 3, "constraints": [fs.decorrelate(0.8, "pearson")]}
    assert set(voted(study(data, w="id"), **params).step(1).selected) == {"x0", "x1"}
    assert "x2" in voted(study(data, w="case_weights"), **params).step(1).selected


@pytest.mark.parametrize("params", [{"top_p": 1}, {"max_fdr": 0.5, "drop": False}])
def test_subsets_keep_groups_whole(params):
    rec = study(planted().assign(patient=np.arange(120) // 4), patient="group")
    voted(rec, n_resamples=2, **params)
    assert all(set(np.bincount(data.index // 4)) == {0, 4} for data in SEEN[1:])


def test_given_reaches_the_members_from_anywhere():
    rec, size = study(confounded(), site="batch"), {"top_p": 1, "n_resamples": 5}
    assert voted(rec, **size).step(1).selected != ["x00"]
    passed = voted(rec, given="site", **size)
    own = voted(rec, steps=[Link(given="site")], **size)
    chained = rec.add(Link(given="site", drop=False)).step_select_ubayfs(**size).prep()
    assert passed.step(1).selected == ["x00"]
    for other in (own, chained):
        assert_frame_equal(other.tidy("select_ubayfs"), passed.tidy("select_ubayfs"))


def test_each_member_adjusts_for_its_own_within_the_subset():
    data = confounded()
    members = [Flat(given="x01"), Flat(), Link()]
    voted(study(data, site="batch"), steps=members, given="site", top_p=1, n_resamples=1)
    both, one, adjusted = SEEN[3:]
    assert (set(both.given_names), one.given_names) == ({"site", "x01"}, ["site"])
    assert ("x01" in both.names, "x01" in one.names) == (False, True)
    assert np.unique(one.given.values).tolist() == [0, 1]
    means = pd.DataFrame(adjusted.x).groupby(data.site[adjusted.index].to_numpy()).mean()
    np.testing.assert_allclose(means, 0, atol=1e-12)


def test_survival():
    data = noise(150, 6)
    data = data.assign(time=np.exp(-2 * data.x3 + noise(150, 1, 5).x0), died=data.index % 4 > 0)
    rec = study(data, "Surv(time, died) ~ .")
    assert voted(rec, top_p=1, n_resamples=5).step(1).selected == ["x3"]
    with pytest.raises(FstepsError, match="member 'select_flat'.*survival"):
        voted(rec, top_p=1, steps=[Flat()])


def test_a_subset_whose_outcome_is_constant_casts_an_empty_vote():
    data = noise(40, 4).assign(y=lambda d: (d.index < 2) * (d.index + 0.5))
    sizes = (
        voted(study(data), top_p=1, train_fraction=0.3, n_resamples=12).step(1).votes.sum(axis=1)
    )
    assert set(sizes) == {0, 1}


def test_q_values_follow_their_definition():
    random = np.random.default_rng(0)
    counts, decoys = random.integers(0, 21, 30) * 5, random.binomial(10, 0.2, (10, 30))

    def rate(t):
        return (1 + (decoys / 10 >= t).sum()) / 10 / (counts / 100 >= t).sum()

    expected = [min(1, *(rate(t / 100) for t in range(count + 1))) for count in counts]
    np.testing.assert_allclose(q_values(counts, decoys), expected)


@pytest.fixture(scope="module")
def screened():
    return voted(study(CLEAR), max_fdr=0.1, n_resamples=4)


def test_decoys_leave_the_true_columns(screened, tmp_path):
    fitted = screened.step(1)
    assert set(fitted.selected) == {"x00", "x01"}
    assert fitted.votes.shape == (40, 25)
    assert fitted.votes.to_numpy().sum() + fitted.decoy_counts.sum() == 40 * 5
    screened.save(tmp_path / "file")
    loaded = fs.load(tmp_path / "file").step(1)
    assert_frame_equal(loaded.scores, fitted.scores)
    assert loaded.solution.alternatives(9) == [["x00"], ["x01"], []]
    dots = plot_decoys(loaded, 7, None).collections[0].get_offsets()[:, 0]
    plt.close()
    assert (len(dots), dots.max()) == (70, fitted.decoy_counts.max() / 4)


def test_revise_votes_only_on_further_sets(screened):
    rec, calls = study(CLEAR), []
    for max_fdr in (0.3, 0.08, 0.1, 0.08):
        SEEN.clear()
        screened = screened.revise(1, max_fdr=max_fdr)
        calls.append(len(SEEN))
        assert_frame_equal(screened.tidy(1), voted(rec, max_fdr=max_fdr, n_resamples=4).tidy(1))
    assert calls == [0, 12, 0, 0]


@pytest.mark.parametrize("optimizer", ["exact", "genetic"])
@pytest.mark.parametrize(
    ("knowledge", "expected"),
    [
        ({"weights": {"x09": 1000}}, {"x00", "x01"}),
        ({"weights": {"x09": 1000, "x01": 99}, "top_p": 1}, {"x01"}),
        ({"constraints": [fs.must_link("x08", "x09")]}, {"x00", "x01"}),
        ({"constraints": [fs.must_include("x08"), fs.must_link("x08", "x09")]}, {"x00", "x01", "x08", "x09"}),
        ({"constraints": [fs.must_include(fs.block("b"))], "blocks": {"b": ["x08", "x09"]}, "weights": {"x09": 99}},
         {"x00", "x01", "x09"}),
        ({"constraints": [fs.must_link("x01", "x09", rho=1e-3), fs.cannot_link("x00", "x01")],
          "weights": {"x00": 99}}, {"x00"}),
    ],
)  # fmt: skip
def test_knowledge_chooses_among_those_that_pass(screened, knowledge, expected, optimizer):
    table = screened.revise(1, optimizer=optimizer, **knowledge).tidy(1).set_index("variable")
    assert set(table.index[table["selected"]]) == expected
    assert set(table.index[table["note"].notna()]) == expected - {"x00", "x01"}
    assert table["q_value"].to_dict() == screened.tidy(1).set_index("variable")["q_value"].to_dict()


def test_what_max_fdr_refuses(screened):
    with pytest.raises(FstepsError, match="pass max_fdr.*linear_constraint"):
        screened.revise(1, constraints=[fs.linear_constraint({"x09": -1}, -1)])
    with pytest.raises(FstepsError, match="1,000,000 sets"):
        screened.revise(1, max_fdr=1e-6)
    with pytest.raises(FstepsError, match="cannot be UBayFS"):
        screened.revise(1, steps=[fs.step_select_ubayfs()])


def test_ties_favour_neither_side():
    with pytest.warns(FstepsWarning, match="no column at max_fdr"):
        fitted = voted(study(planted(20, 16)), steps=[Flat()], max_fdr=0.1).step(1)
    assert fitted.decoy_counts.sum() == pytest.approx(400, abs=50)


def test_decoys_keep_correlations_and_what_is_given():
    data = confounded(400).assign(age=lambda d: d.pop("x29") * 0 + np.arange(400) / 40)
    data = data.assign(x01=data.x00 + 0.1 * data.x01, x02=data.x02 + data.age, kind=data.site)
    data.loc[::5, "x02"] = np.nan
    rec = study(data, site="batch", age="batch")
    voted(rec, steps=[Flat()], given=["site", "age"], max_fdr=0.5, n_resamples=1, drop=False)
    x, rows = SEEN[1].as_pandas()[0], data.loc[SEEN[1].index]
    assert x["x00 (decoy)"].corr(x["x01 (decoy)"]) > 0.98
    assert abs(x["x00 (decoy)"].corr(x["x00"])) < 0.25
    assert x["x02 (decoy)"].corr(rows.age) == pytest.approx(x["x02"].corr(rows.age), abs=0.02)
    assert x["kind (decoy)"].tolist() == rows.site.tolist()


def visits(seed):
    patient = np.repeat(np.arange(24), np.arange(24) % 5 + 2)
    data = noise(24, 30, seed).iloc[patient].reset_index(drop=True)
    return (data + 0.3 * noise(len(data), 30, seed + 50)).assign(y=patient % 2, patient=patient)


@pytest.mark.parametrize("design", ["visits", "site"])
def test_nothing_is_found_in_noise(design):
    def found(seed):
        if design == "visits":
            rec, given = study(visits(seed), patient="group"), ()
        else:
            rec, given = study(confounded(seed=seed).drop(columns="x00"), site="batch"), "site"
        return voted(rec, given=given, max_fdr=0.1, n_resamples=4, drop=False).step(1).selected

    assert sum(bool(found(seed)) for seed in range(10)) <= 2


def test_relief_finds_both_columns_of_an_xor():
    data = noise(200, 16).assign(y=lambda d: d.x03 * d.x11 > 0)
    prepped = voted(study(data), steps=[fs.step_select_relief()], max_fdr=0.1, n_resamples=5)
    assert set(prepped.step(1).selected) == {"x03", "x11"}


@pytest.mark.parametrize("untidiness", ["gap", "nominal"])
def test_an_untidy_column_costs_the_default_member_no_power(untidiness):
    data = noise(150, 60).assign(y=lambda d: 0.5 * d.iloc[:, :5].sum(axis=1) + noise(150, 1, 1).x0)
    if untidiness == "gap":
        data.loc[0, "x00"] = np.nan
    else:
        data["x00"] = pd.qcut(data["x00"], 3, labels=list("abc"))
    rec = recipe("y ~ .", data).step_select_ubayfs(max_fdr=0.1, n_resamples=5)
    assert set(rec.prep().step(1).selected) == set(data.columns[:5])


@pytest.mark.parametrize("rule", [{"top_p": 2}, {"max_fdr": 0.1}])
def test_the_default_member_takes_untidy_survival(rule):
    data = table("survival/veteran").assign(karno=lambda d: d["karno"].mask(d.index < 3))
    rec = recipe("Surv(time, status) ~ .", data).step_select_ubayfs(n_resamples=10, **rule)
    assert set(rec.prep().step(1).selected) == {"karno", "celltype"}


def test_a_function_may_score_decoys_by_name():
    member = fs.step_select_function(lambda x, y: x.corrwith(y).abs())
    prepped = voted(study(CLEAR), steps=[member], max_fdr=0.1, n_resamples=3)
    assert set(prepped.step(1).selected) == {"x00", "x01"}
