"""UBayFS inside a recipe."""

import pickle

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import fsteps as fs
from fsteps import FstepsError, recipe
from tests.support import noise, planted, select, table

DATA = planted(100, 8)


def fixed(order, calls=None, **params):
    """A member that always ranks the columns in this order."""

    def score(x, y):
        if calls is not None:
            calls.append((x, y))
        return {name: -order.index(name[1]) for name in x}

    return fs.step_select_function(score, **params)


def run(data=DATA, order="01234567", **params):
    return select("ubayfs", data, **{"steps": [fixed(order)], "n_resamples": 10, **params})


def test_picks_twenty_genes_from_nci60():
    members = [fs.step_select_relief(), fs.step_select_mrmr()]
    rec = recipe("labs ~ .", table("ISLR/NCI60")).step_select_ubayfs(
        steps=members, top_p=20, n_resamples=10
    )
    prepped = rec.prep()
    assert prepped.required_columns == [name for name in prepped.bake() if name != "labs"]
    assert len(prepped.required_columns) == 20
    apart = prepped.revise(1, constraints=[fs.decorrelate(0.5)])
    assert apart.step(1).solution.optimal
    assert (np.triu(apart.bake(None, fs.all_predictors()).corr("spearman").abs(), 1) <= 0.5).all()


def test_chained_members_equal_given_ones():
    rec, size = (
        recipe("y ~ .", DATA).step_select_aov(top_p=1, drop=False).step_center("x0"),
        {"top_p": 3, "n_resamples": 6},
    )
    chained = (
        rec.step_select_relief(top_p=4, drop=False)
        .step_select_mrmr(drop=False)
        .step_select_ubayfs(**size)
    )
    given = rec.step_select_ubayfs(
        steps=[fs.step_select_relief(top_p=4), fs.step_select_mrmr()], **size
    )
    assert_frame_equal(chained.prep().tidy("select_ubayfs"), given.prep().tidy("select_ubayfs"))
    assert chained.prep().tidy(type="votes").groupby("member")["count"].sum().to_dict() == {
        "select_mrmr": 18,
        "select_relief": 24,
    }
    for printed in (chained, chained.prep()):
        assert "votes by Relief (select_relief), mRMR (select_mrmr)" in str(printed)
    assert "votes by mRMR" in str(rec.step_select_ubayfs(top_p=1))


def test_resamples_are_stratified_and_without_replacement():
    calls, data = [], DATA.assign(y=["a"] * 79 + ["b"] * 20 + ["c"])
    run(data, steps=[fixed("01234567", calls)], top_p=1, train_fraction=0.4)
    assert [y.value_counts().tolist() for _, y in calls[1:]] == [[32, 8, 1]] * 10
    assert all(x["x0"].is_unique for x, _ in calls)
    assert len({x["x0"].sum() for x, _ in calls}) == 11


def test_tables():
    constraints = [fs.cannot_link("x0", "x1", rho=0.01), fs.max_blocks(2)]
    blocks = {"low": ["x0", "x1"], "high": fs.matches("[67]")}
    rec = recipe("y ~ .", DATA).step_select_ubayfs(
        steps=[fixed("01234567", top_p=2)], n_resamples=10, top_p=3, blocks=blocks, constraints=constraints,
        weights={"high": 3, "x7": 2},
    )  # fmt: skip
    with pytest.warns(fs.FstepsWarning):
        prepped = rec.prep()
    scores = prepped.tidy(1).head(4)
    assert scores[["variable", "count", "frequency", "weight", "selected"]].values.tolist() == [
        ["x0", 10, 1, 1, True], ["x1", 10, 1, 1, True], ["x6", 0, 0, 3, True], ["x7", 0, 0, 2, False],
    ]  # fmt: skip
    assert (scores["score"] * 31).round(9).tolist() == [11, 11, 3, 2]
    assert scores["note"][2] == "no votes"
    admissibility = 2 / (1 + np.exp(0.01))
    assert prepped.tidy(1, "constraints").iloc[0, :5].tolist() == pytest.approx(
        ["cannot_link('x0', 'x1', rho=0.01)", 0.01, 1, admissibility, 31 * (1 - admissibility)]
    )
    assert prepped.tidy(1, "blocks")[["block", "size", "n_selected"]].values.tolist() == [
        ["low", 2, 2],
        ["high", 2, 1],
    ]
    correlation = (
        DATA[["x0", "x1", "x6"]].corr("spearman").abs().to_numpy()[np.triu_indices(3, 1)].mean()
    )
    assert prepped.tidy(1, "metrics").iloc[0, :-1].tolist() == pytest.approx(
        [3, 25 / 31 - 1 + admissibility, 25 / 31, admissibility, 1, correlation, 1, True, 0]
    )


def test_empty_places_go_to_the_next_most_promising():
    member = [fixed("05762431", top_p=1)]
    assert run(steps=member, top_p=3).selected == ["x0", "x5", "x7"]
    constraints = [
        fs.cannot_link("x0", "x5"),
        fs.must_link("x1", "x3"),
        fs.cannot_link("x2", "x4", rho=1),
    ]
    assert run(steps=member, top_p=3, constraints=constraints).selected == ["x0", "x7", "x6"]
    assert run(
        steps=member, top_p=3, constraints=[*constraints, fs.must_include("x4")]
    ).selected == ["x0", "x7", "x4"]


@pytest.mark.parametrize("prior", ["dirichlet", "wong", "hankin"])
def test_without_constraints_it_is_the_keep_rule(prior):
    fitted = run(steps=[fixed("01234567", top_p=2)], top_p=5, prior=prior)
    assert fitted.scores["selected"].tolist() == [True] * 5 + [False] * 3


def test_sizes_that_members_take():
    assert run(constraints=[fs.max_size(4)]).votes.sum(axis=1).unique().tolist() == [4]
    assert run(cutoff=0.2).votes.sum(axis=1).unique().tolist() == [3]
    assert run(steps=[fixed("01234567", cutoff=5)], top_p=2).votes.to_numpy().sum() == 0
    assert run(steps=[fs.step_select_aov("x5", "x6")], top_p=3).votes.sum()[
        ["x0", "x5", "x6"]
    ].tolist() == [0, 10, 10]


def test_regression_and_no_outcome():
    assert select("ubayfs", planted(200, classes=0), top_p=2, n_resamples=5).selected == [
        "x0",
        "x1",
    ]
    clustered = noise(60, 4).assign(x2=lambda d: d.x2 + 9 * (d.index % 2))
    assert recipe("~ .", clustered).step_select_ubayfs(
        steps=[fs.step_select_laplacian()], top_p=1
    ).prep().step(1).selected == ["x2"]


def test_revise_does_not_run_the_members_again():
    calls = []
    rec = recipe("y ~ .", DATA).step_select_ubayfs(
        steps=[fixed("01234567", calls)], top_p=2, n_resamples=5
    )
    prepped, changes = (
        rec.prep(),
        {"weights": {"x7": 50}, "constraints": [fs.must_include("x4")], "prior": "hankin"},
    )
    calls.clear()
    revised = prepped.revise(1, **changes)
    assert not calls
    assert revised.step(1).selected == ["x7", "x4"]
    assert_frame_equal(revised.tidy(1), rec.update(1, **changes).prep().tidy(1))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"weights": 0}, "weights must be"),
        ({"weights": {"x1": -1}}, "weight of 'x1'"),
        ({"weights": {"x11": 2}}, "no column 'x11'.*Did you mean"),
        ({"weights": {"y": 2}}, "'y' is not among the predictors"),
        ({"constraints": [fs.must_include(fs.block("b"))]}, "no block 'b'"),
        ({"constraints": [fs.max_blocks(1)]}, "no blocks"),
        ({"constraints": ["x1"]}, "constraints must be"),
        ({"blocks": {"p": ["x1", "x2"], "q": "x2"}}, "block 'q'.*overlaps block 'p' in 'x2'"),
        (
            {"constraints": [fs.must_include("x1", "x2", "x3")]},
            r"contradict.*must_include.*max_size\(2\)",
        ),
        ({"top_p": None}, "give it a size"),
    ],
)
def test_bad_input_is_refused_before_any_vote(params, message):
    calls = []
    with pytest.raises(FstepsError, match=message):
        run(**{"steps": [fixed("01234567", calls)], "top_p": 2, **params})
    assert not calls


def test_a_failing_member_is_an_error():
    def fails_on_subsets(x, y):
        return x.var() + 1 // (len(x) == 100)

    with pytest.raises(
        FstepsError, match="member 'select_function', on resample .*ZeroDivisionError"
    ):
        run(steps=[fs.step_select_function(fails_on_subsets)], top_p=1)


def test_columns_that_an_earlier_step_removed():
    rec = (
        recipe("y ~ .", DATA)
        .step_rm("x0")
        .step_select_ubayfs(steps=[fixed("01234567")], top_p=1, n_resamples=2)
    )
    assert rec.update(2, weights={"x0": 9}, constraints=[fs.cannot_link("x0", "x1")]).prep().step(
        2
    ).selected == ["x1"]
    for constraint in (fs.must_link("x0", "x1"), fs.must_include("x0")):
        with pytest.raises(FstepsError, match="removed by the earlier step 'rm'"):
            rec.update(2, constraints=[constraint]).prep()


def test_a_copy_keeps_its_tables_but_not_the_rows(tmp_path):
    prepped = (
        recipe("y ~ .", DATA)
        .step_select_ubayfs(
            top_p=3, n_resamples=4, constraints=[fs.decorrelate(0.9)], blocks={"b": "x1"}
        )
        .prep()
    )
    prepped.save(tmp_path / "file")
    for copy in (fs.load(tmp_path / "file"), pickle.loads(pickle.dumps(prepped))):
        for kind in ("votes", "constraints", "blocks", "metrics"):
            assert_frame_equal(copy.tidy(1, kind), prepped.tidy(1, kind))
        with pytest.raises(FstepsError, match="training rows"):
            copy.step(1).solution.evaluate(["x6", "x7"])


def test_a_column_that_lives_on_under_another_name_is_not_passed_over():
    rec = recipe("y ~ .", DATA).step_rename(first="x0").step_select_ubayfs(top_p=2, n_resamples=2)
    with pytest.raises(FstepsError, match="'rename'.*derived_from"):
        rec.update(2, constraints=[fs.cannot_link("x0", "x1")]).prep()
    linked = rec.update(2, constraints=[fs.cannot_link(fs.derived_from("x0"), "x1")]).prep()
    assert not {"first", "x1"} <= set(linked.step(2).selected)


@pytest.fixture
def binning_once(monkeypatch):
    monkeypatch.setattr("fsteps.selection.information._BINNED_ONCE_FROM", 0)


def test_few_rows_are_binned_in_each_subset():
    data, rows = planted(200, 30), []
    members = [
        fs.step_select_mrmr(),
        fs.step_select_function(lambda x, y: rows.append(x.index) or x.var()),
    ]
    votes = (
        recipe("y ~ .", data)
        .step_select_ubayfs(steps=members, top_p=6, n_resamples=5)
        .prep(n_jobs=1)
        .step(1)
        .votes
    )
    for (_, vote), subset in zip(votes.loc["select_mrmr"].iterrows(), rows[1:], strict=True):
        assert set(vote.index[vote]) == set(select("mrmr", data.loc[subset], top_p=6).selected)


@pytest.mark.usefixtures("binning_once")
@pytest.mark.parametrize("member", [fs.step_select_mrmr, fs.step_select_cmim])
def test_votes_by_counting_use_bins_of_all_the_rows(member):
    data = planted(200, 30).mask(lambda d: d.abs() > 2.2)
    ranked = data.drop(columns="y").rank()
    binned = ((ranked - 0.5) * 5 / ranked.count()).where(lambda bins: bins % 1 != 0)
    data = data.loc[
        :, data.isna().eq(binned.assign(y=0).isna()).all()
    ]  # None has a value on a border.
    binned = (binned // 1).astype("category").assign(y=data["y"])[data.columns]
    votes = [
        select("ubayfs", each, top_p=6, steps=[member()], n_resamples=10).votes
        for each in (data, binned)
    ]
    assert votes[0].shape[1] > 15
    assert votes[0].nunique().max() == 2
    assert_frame_equal(*votes)


@pytest.mark.usefixtures("binning_once")
def test_votes_put_a_copy_last_but_not_a_column_that_only_shares_its_bins():
    data = planted(200, 2).assign(z=noise(200, 1, 5)["x0"] * 1e-3)
    for twin, count in ((3 * data["x0"], 0), (np.exp(data["x0"]), 10)):
        counts = select("ubayfs", data.assign(xtwin=twin), top_p=3, n_resamples=10).votes.sum()
        assert counts["xtwin"] == count


@pytest.mark.usefixtures("binning_once")
def test_a_member_bins_only_its_own_columns(monkeypatch):
    monkeypatch.setattr("fsteps.runtime.arrays.MAX_CELLS", 2000)
    members = [fs.step_select_aov(), fs.step_select_mrmr("x000", "x001", "x002")]
    assert run(planted(100, 100), steps=members, top_p=2).selected == ["x000", "x001"]


@pytest.mark.usefixtures("binning_once")
def test_binning_once_goes_with_weights_groups_and_given():
    rows = np.arange(400)
    data = planted(400, 6).assign(w=rows % 3 + 1, patient=rows // 2, site=rows % 4 == 0)
    data = data.assign(y=data["y"].where(~data["site"], 1))
    data["echo"] = data["site"] + 0.01 * data["x5"]
    members = [fs.step_select_mrmr(), fs.step_select_cmim()]
    assert "echo" in run(data.drop(columns="site"), steps=members, top_p=3).selected
    fitted = run(data, steps=members, top_p=2, given="site")
    assert fitted.selected == ["x0", "x1"]
    assert fitted.votes["echo"].sum() == 0
