"""Selection steps beside the fastest peer of each."""

import warnings

import numpy as np

import fsteps
from benchmarks.measure import compare, comparison, duration, heading, in_r, row, selecting, timed
from benchmarks.shapes import MAIN, OTHERS, arrays, shape


def same_picks(theirs, published):
    """The peers have only the published methods, so those are what should agree."""

    def agreement(_):
        matches = [a == b for a, b in zip(published().step(1).selected, theirs, strict=False)]
        return f"first {[*matches, False].index(False)} of {len(matches)} picks"

    return agreement


def same_scores(data, theirs):
    def agreement(prepped):
        ours = prepped.tidy(1).set_index("variable")["score"][data.columns.drop("y")]
        return f"r = {np.corrcoef(ours, theirs)[0, 1]:.3f}"

    return agreement


def relief():
    from fast_select import MultiSURF, ReliefF

    warnings.filterwarnings("ignore", "n_neighbors")
    comparison("Relief and MultiSURF, beside fast-select")
    for name in MAIN + OTHERS:
        data = shape(name)
        x, y = arrays(data)
        # Like fsteps, it is to treat every one of these columns as numeric.
        options = {"backend": "cpu", "discrete_limit": 0}
        seconds, peer = timed(
            lambda x=x, y=y, options=options: ReliefF(n_neighbors=5, **options).fit(x, y)
        )
        common = {"top_p": 10, "sample_size": None}
        compare(
            "ReliefF",
            name,
            data,
            selecting(data, "relief", **common),
            seconds,
            1.5 if len(data) < 100 else 2 if name == "cells" else 4,
        )
        # The peer has only the published method, with Manhattan distance.
        published = selecting(data, "relief", distance="manhattan", robust=False, **common)
        agreement = same_scores(data, peer.feature_importances_)
        compare("Manhattan, as published", name, data, published, seconds, None, agreement)
        seconds, peer = timed(lambda x=x, y=y, options=options: MultiSURF(**options).fit(x, y))
        compare("MultiSURF", name, data, selecting(data, "multisurf", top_p=10), seconds, None)


def information():
    comparison("mRMR, JMI and CMIM with 50 picks, beside praznik")
    for name in [*MAIN, *OTHERS, "1500x400 nominal"]:
        data = shape(name)
        for method, (seconds, picks) in (
            in_r(data, "praznik", "mrmr", "jmi", "cmim") or {}
        ).items():
            agreement = same_picks(picks, selecting(data, method, top_p=50, robust=False))
            is_modest = method == "cmim" or name in ("cells", "1500x400 nominal")
            ours = selecting(data, method, top_p=50)
            compare(method, name, data, ours, seconds, 2 if is_modest else 4, agreement)


def fcq():
    import polars as pl
    from mrmrs import mrmr

    comparison("mRMR by F quotient with 50 picks, beside mrmrs")
    for name in [*MAIN, "500x20000", "1500x800 regression"]:
        data = shape(name)
        x, y = arrays(data)
        task = "regression" if name.endswith("regression") else "classification"
        given = (
            pl.DataFrame(x, list(data.columns.drop("y"))),
            pl.Series(data["y"].to_numpy() if task == "regression" else y),
        )
        seconds, picks = timed(lambda given=given, task=task: mrmr(*given, 50, task))
        ours = selecting(data, "mrmr", top_p=50, measure="fcq")
        compare(
            "fcq",
            name,
            data,
            ours,
            seconds,
            2 if x.size >= 1e6 else None,
            same_picks(
                [pick.name for pick in picks],
                selecting(data, "mrmr", top_p=50, measure="fcq", robust=False),
            ),
        )


def votes():
    comparison("UBayFS with 100 resamples of mRMR and 20 picks, beside a loop of praznik calls")
    for name in MAIN:
        data = shape(name)
        if found := in_r(data, "praznik", "loop"):
            ours, target = selecting(data, "ubayfs", top_p=20), 2 if name == "cells" else 5
            compare("UBayFS", name, data, ours, found["loop"][0], target)


def swlda():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.feature_selection import SequentialFeatureSelector

    comparison("Stepwise LDA, beside SequentialFeatureSelector on the training rows")
    for name, picks in (("cells", 20), ("2600x500", 5), ("200x2000", 4)):
        data = shape(name)
        x, y = arrays(data)
        everyone = [(np.arange(len(y)), np.arange(len(y)))]
        peer = SequentialFeatureSelector(
            LinearDiscriminantAnalysis(), n_features_to_select=picks, cv=everyone
        )
        # Its n_jobs is for folds, and with one fold would only add overhead.
        seconds, _ = timed(lambda peer=peer, x=x, y=y: peer.fit(x, y))

        theirs = data.columns.drop("y")[peer.support_]

        def agreement(prepped, theirs=theirs):
            return f"{theirs.isin(prepped.step(1).selected).sum()} of {len(theirs)} columns"

        compare(
            f"{picks} picks",
            name,
            data,
            selecting(data, "swlda", top_p=picks),
            seconds,
            300,
            agreement,
        )
    row(
        "20 picks",
        "200x20000",
        duration(timed(selecting(shape("200x20000"), "swlda", top_p=20))[0]),
        *[""] * 5,
    )


def optimum():
    heading("UBayFS's exact optimiser, with the votes already cast", "Problem", "Time", "Proven")
    wide = selecting(shape("200x20000"), "ubayfs", top_p=20)()
    best, random = wide.tidy(1)["variable"], np.random.default_rng(0)
    links = [
        link(*random.choice(best[:60], 2, replace=False), rho=rho)
        for link in (fsteps.must_link, fsteps.cannot_link)
        for rho in np.resize([0.01, 0.1, 1], 15)
    ]
    members = [fsteps.step_select_relief(), fsteps.step_select_mrmr()]
    genes = selecting(shape("NCI60"), "ubayfs", top_p=20, steps=members)
    for problem, prepare, constraints in (
        ("20,000 columns, size 20, 30 soft links", lambda: wide, links),
        ("NCI60, size 20, decorrelate(0.5)", genes, [fsteps.decorrelate(0.5)]),
    ):
        fresh = [prepare() for _ in range(3)]  # A second revise would reuse the ranks.
        seconds, revised = timed(
            lambda fresh=fresh, constraints=constraints: fresh.pop().revise(
                1, constraints=constraints
            ),
            0,
        )
        row(problem, duration(seconds), revised.step(1).solution.optimal)


def studies():
    heading("Survival, covariates and spikeslab", "Work", "Data", "Time", "Limit")
    random = np.random.default_rng(0)
    outcomes = {"time": random.exponential(size=500), "event": random.random(500) < 0.7}
    patients = shape("500x20000").assign(**outcomes, age=random.normal(size=500)).drop(columns="y")
    rec = fsteps.recipe("Surv(time, event) ~ .", patients)
    for given in ((), "age"):
        seconds, _ = timed(rec.step_select_cox(top_p=20, given=given).prep)
        row("cox, adjusted" if given else "cox", "500x20000", duration(seconds), "0.5 s")
    seconds, _ = timed(selecting(shape("200x20000"), "spikeslab", drop=False))
    row("spikeslab", "200x20000", duration(seconds), "5 s")
