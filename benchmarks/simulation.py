"""The two simulations of the UBayFS paper: how many true columns are found, and how stably."""

import numpy as np
import pandas as pd

import fsteps as fs
from benchmarks.measure import heading, row
from fsteps.numerics.stability import stability

_MODELS = {
    "additive": (4, lambda x: -2 * np.sin(2 * x[0]) + x[1] ** 2 + x[2] + np.exp(-x[3])),
    "non-additive": (3, lambda x: x[0] * np.exp(2 * x[1]) + x[2] ** 2),
}


def _draw(formula, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(1000, 1000))
    signal = formula(x) + random.normal(size=1000)
    return pd.DataFrame(x.T).assign(y=signal > np.median(signal))


def simulation():
    headings = [
        f"{name}: {what}"
        for name, (count, _) in _MODELS.items()
        for what in (f"found of {count}", "stability")
    ]
    heading("Ten draws of 1,000 x 1,000, size 4", "Method", *headings)
    members = {
        "mRMR": fs.step_select_mrmr(top_p=4),
        "Fisher": fs.step_select_fisher(top_p=4),
        "Relief": fs.step_select_relief(top_p=4),
    }
    ensembles = {
        f"UBayFS over {name}": fs.step_select_ubayfs(top_p=4, steps=[step])
        for name, step in members.items()
    }
    ensembles["UBayFS over all three"] = fs.step_select_ubayfs(
        top_p=4, steps=list(members.values())
    )
    for name, step in (members | ensembles).items():
        cells = []
        for n_true, formula in _MODELS.values():
            picks = [
                fs.recipe("y ~ .", _draw(formula, seed)).add(step).prep().step(1).selected
                for seed in range(10)
            ]
            kept = np.array([np.isin(range(1000), chosen) for chosen in picks])
            cells += [f"{kept[:, :n_true].sum(axis=1).mean():.1f}", f"{stability(kept):.2f}"]
        row(name, *cells)
