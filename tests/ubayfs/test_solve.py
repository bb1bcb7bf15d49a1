"""The optimisers and priors, against enumeration."""

from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, gammaln

import fsteps as fs
from fsteps import FstepsError, FstepsWarning
from fsteps.ubayfs import solve
from tests.support import noise

NAMES = list("abcdefgh")
BLOCKS = {"one": ["a", "b", "c"], "two": ["d", "e"], "three": ["f"]}
DATA = noise(25, 8).cumsum(axis=1).set_axis(NAMES, axis=1)
R = DATA.corr("spearman").abs()
SUBSETS = pd.DataFrame(list(product([0, 1], repeat=8)), columns=NAMES)
pytestmark = pytest.mark.filterwarnings("ignore:UBayFS did best to ignore")


def is_in(term):
    return (
        SUBSETS[term if isinstance(term, str) else BLOCKS[term.name]]
        .values.reshape(256, -1)
        .max(axis=1)
    )


def rows_of(constraint):
    """Each row's excess on every subset, and its stiffness."""
    on, rho, bound = [is_in(term) for term in constraint.terms], constraint.rho, constraint.bound
    match constraint.kind:
        case "max_size":
            return [(SUBSETS.values.sum(axis=1) - bound, rho)]
        case "max_blocks":
            return [(sum(is_in(fs.block(name)) for name in BLOCKS) - bound, rho)]
        case "must_link":
            return [(a - b, rho) for a, b in permutations(on, 2)]
        case "cannot_link":
            return [(sum(on) - 1, rho)]
        case "must_include":
            return [(1 - a, rho) for a in on]
        case "linear_constraint":
            return [(np.array(constraint.coefficients) @ on - bound, rho)]
    close = [(a, b) for a, b in combinations(NAMES, 2) if R[a][b] > bound + 1e-9]
    return [(is_in(a) + is_in(b) - 1, rho or R[a][b] / (1 - R[a][b])) for a, b in close]


def utilities(theta, constraints, lambda_):
    admissibility, allowed = np.ones(256), np.ones(256, bool)
    for excess, rho in (row for constraint in constraints for row in rows_of(constraint)):
        if rho == np.inf:
            allowed &= excess < 1e-11
        else:
            admissibility *= 2 * expit(-rho * np.maximum(excess, 0))
    return np.sort((SUBSETS.values @ theta - lambda_ * (1 - admissibility))[allowed])[::-1]


RHO = st.sampled_from([np.inf, np.inf, 0.02, 0.1, 0.5, 1, 3, 500])
TERM = st.sampled_from([*NAMES, *map(fs.block, BLOCKS)])
TERMS = st.lists(TERM, min_size=2, max_size=3, unique=True)
MONEY = st.integers(-150, 600).map(lambda cents: cents / 100)
CONSTRAINT = st.one_of(
    st.builds(fs.max_size, st.integers(1, 6), rho=RHO),
    st.builds(fs.max_blocks, st.integers(1, 2), rho=RHO),
    st.builds(lambda terms, rho: fs.must_link(*terms, rho=rho), TERMS, RHO),
    st.builds(lambda terms, rho: fs.cannot_link(*terms, rho=rho), TERMS, RHO),
    st.builds(fs.must_include, TERM, rho=RHO),
    st.builds(fs.linear_constraint, st.dictionaries(TERM, MONEY, min_size=1), MONEY, rho=RHO),
    st.builds(fs.decorrelate, st.sampled_from([0.55, 0.7, 0.85]), rho=st.none() | RHO),
)


def random_votes(seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.random((12, 8)) < random.random(8) ** 2, columns=NAMES)


@given(
    st.integers(0, 999),
    st.lists(CONSTRAINT, min_size=1, max_size=5),
    st.sampled_from([0, 0.05, 0.3, 1, 4]),
    st.sampled_from([0.01, 1]),
)
def test_exact_equals_enumeration(seed, constraints, lambda_, weight):
    votes = random_votes(seed)
    mass = votes.sum().to_numpy() + weight
    expected = utilities(mass / mass.sum(), constraints, lambda_)
    settings = {
        "data": DATA,
        "weights": weight,
        "constraints": constraints,
        "blocks": BLOCKS,
        "lambda_": lambda_,
    }
    if not len(expected):
        with pytest.raises(FstepsError, match="contradict"):
            solve(votes, **settings)
        return
    solution = solve(votes, **settings)
    assert solution.optimal
    sets = [solution.selected, *solution.alternatives(2)]
    assert len(set(map(frozenset, sets))) == len(sets)
    assert_allclose(
        [solution.evaluate(names)["utility"] for names in sets], expected[:3], atol=1e-8
    )
    genetic = solve(votes, optimizer="genetic", population=8, generations=4, **settings)
    assert np.isclose(expected, genetic.utility, atol=1e-9).any()
    assert genetic.utility + genetic.gap >= expected[0] - 1e-8


@pytest.mark.parametrize("rho", [1e-6, 1, 1e6, 1e15, np.inf])
@pytest.mark.parametrize("spread", [10, 1e6])
@pytest.mark.parametrize("seed", range(3))
def test_large_costs_are_solved_in_silence(seed, spread, rho, capfd):
    votes, cost = random_votes(seed), 1e6 + np.random.default_rng(seed).integers(spread, size=8)
    budget = fs.linear_constraint(dict(zip(NAMES, cost, strict=True)), cost[:3].sum(), rho=rho)
    constraints, lambda_ = [budget, fs.must_link("a", "h", rho=0.1)], [1, 0.3, 4][seed]
    solution = solve(votes, constraints=constraints, lambda_=lambda_)
    assert solution.optimal
    best = utilities(solution.theta.to_numpy(), constraints, lambda_)[0]
    assert solution.utility == pytest.approx(best, abs=1e-8)
    assert capfd.readouterr() == ("", "")


def test_a_model_that_the_solver_rejects_proves_nothing(monkeypatch):
    constraints = [fs.max_size(3), fs.cannot_link(*NAMES[:6], rho=0.2)]
    best = solve(random_votes(1), constraints=constraints).utility
    monkeypatch.setattr("fsteps.ubayfs.program._PENALTY_SCALE", 1e30)
    rejected = solve(random_votes(1), constraints=constraints)
    assert not rejected.optimal
    assert rejected.utility <= best <= rejected.utility + rejected.gap


def test_genetic_finds_a_small_optimum():
    constraints = [fs.max_size(4), fs.must_link("a", "g"), fs.cannot_link("b", "c", "d", rho=0.3)]
    found = [
        solve(random_votes(5), constraints=constraints, optimizer=name).utility
        for name in ("exact", "genetic")
    ]
    assert found[1] == pytest.approx(found[0])


@pytest.mark.parametrize("rho", [None, np.inf, 0.02])
def test_a_pool_of_pairs_gives_the_optimum_of_all_pairs(rho):
    data = noise(30, 120).cumsum(axis=1)
    votes = pd.DataFrame(
        np.random.default_rng(0).random((20, 120)) < np.linspace(0, 0.5, 120) ** 2,
        columns=data.columns,
    )
    r = data.corr("spearman").abs().to_numpy()
    links = [
        fs.cannot_link(*data.columns[[i, j]], rho=rho or r[i, j] / (1 - r[i, j]))
        for i, j in zip(*np.nonzero(np.triu(r > 0.8, 1)), strict=True)
    ]
    pooled = solve(votes, data=data, constraints=[fs.max_size(4), fs.decorrelate(0.8, rho=rho)])
    assert pooled.optimal
    assert pooled.utility == pytest.approx(
        solve(votes, constraints=[fs.max_size(4), *links]).utility
    )


def test_a_budget_on_every_column_matches_enumeration():
    random = np.random.default_rng(0)
    votes, cost = (
        pd.DataFrame(random.random((30, 40)) < random.random(40)),
        random.integers(1, 30, 40) / 7,
    )
    solution = solve(
        votes, constraints=[fs.max_size(3), fs.linear_constraint(dict(enumerate(cost)), 2.2)]
    )
    sets = np.array(list(combinations(range(40), 3)))
    assert solution.utility == pytest.approx(
        solution.theta.to_numpy()[sets[cost[sets].sum(axis=1) <= 2.2]].sum(axis=1).max()
    )


def test_too_little_effort_is_reported_as_a_gap(monkeypatch):
    constraints = [fs.max_size(2, rho=0.2), fs.cannot_link(*NAMES[:5], rho=0.1)]
    best = solve(random_votes(1), constraints=constraints, lambda_=0.8).utility
    monkeypatch.setattr("fsteps.ubayfs.exact.MOST_SOLVES", 1)
    hurried = solve(random_votes(1), constraints=constraints, lambda_=0.8)
    assert not hurried.optimal
    assert hurried.utility <= best <= hurried.utility + hurried.gap


def test_wong_follows_its_formula():
    votes, alpha = random_votes(2), np.arange(1.0, 9)
    counts = votes.sum().to_numpy()
    n = [counts[i:].sum() for i in range(9)]
    mass = [
        (alpha[i] + counts[i])
        / (alpha[i] + n[i])
        * np.prod([n[j + 1] / (alpha[j] + n[j]) for j in range(i)])
        for i in range(8)
    ]
    assert_allclose(
        solve(votes, weights=dict(zip(NAMES, alpha, strict=True)), prior="wong").theta,
        mass / np.sum(mass),
    )


def test_hankin_matches_enumeration():
    ballots, alpha = [[0, 1], [0, 2], [1], [0, 1, 2], [0, 1]], np.array([0.5, 2, 1, 1])
    posteriors = np.array(
        [alpha + 1 + np.bincount(credited, minlength=4) for credited in product(*ballots)]
    )
    odds = np.exp(gammaln(posteriors).sum(axis=1))
    votes = pd.DataFrame(
        [np.isin(range(4), ballot) for ballot in [*ballots, []]], columns=NAMES[:4]
    )
    found = solve(votes, weights=dict(zip(NAMES, alpha, strict=False)), prior="hankin").theta
    assert_allclose(found, odds @ posteriors / (odds @ posteriors).sum(), atol=1e-3)


def test_ignored_soft_constraints_warn():
    with pytest.warns(
        FstepsWarning, match=r"keeps 8 columns that break max_size\(2, rho=1\).*lambda_"
    ):
        solve(random_votes(0), constraints=[fs.max_size(2, rho=1)], lambda_=0.05)


def test_the_solver_prints_nothing(capfd):
    solve(random_votes(3), constraints=[fs.max_size(3, rho=0.3), fs.must_link("a", "h", rho=0.1)])
    assert capfd.readouterr() == ("", "")


def test_a_contradiction_names_only_its_causes():
    constraints = [
        fs.max_size(5),
        fs.must_include("a"),
        fs.must_link("a", "b"),
        fs.must_include("h"),
        fs.cannot_link("a", "b"),
    ]
    with pytest.raises(
        FstepsError,
        match=r"them: must_include\('a'\), must_link\('a', 'b'\), cannot_link\('a', 'b'\)\.",
    ):
        solve(random_votes(0), constraints=constraints)


@given(CONSTRAINT)
def test_a_constraint_prints_as_its_code(constraint):
    assert eval(repr(constraint), vars(fs)) == constraint
