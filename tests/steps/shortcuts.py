"""One step on one table."""

import pandas as pd

from fsteps import all_predictors, recipe


def prepped(data, step, *columns, **params):
    """The columns `w` and `patient`, if there are any, are case weights and groups."""
    rec = recipe("y ~ ." if "y" in data else "~ .", data)
    for name, role in {"w": "case_weights", "patient": "group"}.items():
        rec = rec.update_role(name, role=role) if name in data else rec
    return getattr(rec, f"step_{step}")(*columns or [all_predictors()], **params).prep()


def removed(data, step, *columns, **params):
    return prepped(data, step, *columns, **params).tidy(1)["terms"].tolist()


def through(step, training, new=None, **params):
    """One column `x` through one step."""
    fitted = prepped(pd.DataFrame({"x": training}), step, "x", **params)
    return fitted.bake(None if new is None else pd.DataFrame({"x": new}))
