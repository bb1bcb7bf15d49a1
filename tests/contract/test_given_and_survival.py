"""No method is misled by a confounder that it is given, or by censoring."""

import numpy as np
import pandas as pd
import pytest

import fsteps
from fsteps import FstepsError
from tests.contract.examples import SELECTIONS, arguments, every, for_its_task, takes
from tests.support import noise, select, study

SUPERVISED = [name for name in SELECTIONS if takes(name).outcome != "unused"]
TRUE = {"true0", "true1"}


def confounded(name, n_shifted):
    """The site shifts both many columns and the outcome. Two columns matter within sites."""
    random, site = np.random.default_rng(1), np.arange(360) % 3
    data = noise(360, n_shifted) + 3 * site[:, None]
    data[["true0", "true1"]] = random.normal(size=(360, 2))
    y = 1.2 * (data["true0"] + data["true1"]) + 1.5 * (site - 1) + random.normal(size=360)
    if not takes(name).numeric:
        data = (data > data.median()).astype(str)
    is_classes = "classification" in takes(name).tasks
    return for_its_task(name, data.assign(site=site.astype(str), y=y > 0 if is_classes else y))


def picks(name, data, **params):
    fitted = select(name.removeprefix("select_"), data, top_p=2, **arguments(name) | params)
    return set(fitted.selected)


@every(SUPERVISED)
def test_a_given_site_does_not_mislead(name):
    data = confounded(name, 150 if name[7:] in ("aov", "roc", "lasso", "mrmr", "ubayfs") else 6)
    assert picks(name, data, given="site") == TRUE


@every(SUPERVISED)
@pytest.mark.parametrize("values", ["genotypes", "counts"])
def test_tied_noise_beside_a_given_site_loses_or_is_refused(name, values):
    data, random = confounded(name, 2), np.random.default_rng(2)
    tied = (
        random.binomial(2, 0.3, (360, 8))
        if values == "genotypes"
        else random.poisson(0.1, (360, 8))
    )
    tied = pd.DataFrame(tied).add_prefix("tied")
    try:
        assert (
            picks(name, data.join(tied if takes(name).numeric else tied.astype(str)), given="site")
            == TRUE
        )
    except FstepsError as error:
        assert "'tied0'" in str(error)
        assert name[7:] not in ("aov", "roc", "lasso", "mrmr", "ubayfs", "spikeslab")


@every(SUPERVISED)
def test_given_columns_are_no_candidates_and_may_be_redundant(name):
    data = confounded(name, 3).assign(flat=1.0, code=lambda d: d["site"].astype(int))
    step = getattr(fsteps, f"step_{name}")(
        top_p=2, given=["site", "flat", "code"], **arguments(name)
    )
    prepped = study(data).update_role("site", role="batch").add(step).prep()
    assert set(prepped.required_columns) == {*TRUE, "flat", "code"}


@every(SUPERVISED)
def test_bad_given_columns_are_named(name):
    data = confounded(name, 2)
    data = data.assign(site=data["site"].mask(data.index == 0), id=data.index.astype(str))
    for given, message in (("y", "outcome 'y'"), ("site", "'site'.*step_unknown"), ("id", "'id'")):
        with pytest.raises(FstepsError, match=message):
            select(name[7:], data, "true0", "true1", top_p=1, given=given, **arguments(name))


def test_a_given_selector_that_matches_nothing_is_named():
    with pytest.raises(FstepsError, match=r"given=starts_with\('stie'\) matches no column"):
        picks("select_aov", confounded("select_aov", 2), given=["x0", fsteps.starts_with("stie")])


@every([name for name in SUPERVISED if takes(name).clips])
@pytest.mark.parametrize("wild", [None, "x00", "true0", "y"])
def test_the_markers_of_a_skewed_confounder_do_not_win_by_clipping(name, wild):
    random = np.random.default_rng(0)
    size, data = random.lognormal(size=400), 0.3 * noise(400, 10, 1)
    data = data.add(size, axis=0).assign(size=size)
    data[["true0", "true1"]] = random.normal(size=(400, 2))
    data["y"] = 2 * size + 0.8 * (data["true0"] + data["true1"]) + random.normal(size=400)
    if wild:
        data.loc[7, wild] = 1e12
    assert picks(name, data, given="size") == TRUE


@every(SUPERVISED)
def test_censoring_does_not_mislead_or_survival_is_refused(name):
    data, random = (
        noise(400, 6).rename(columns={"x4": "true0", "x5": "true1"}),
        np.random.default_rng(3),
    )
    time = random.exponential(np.exp(0.6 * (data["true0"] - data["true1"])))
    censoring = random.exponential(np.exp(2 * data["x0"]))
    data = data.assign(y=np.minimum(time, censoring), event=time < censoring)
    if name == "select_function":
        pytest.skip("That is up to the function.")
    if "survival" in takes(name).tasks:
        assert picks(name, data) == TRUE
    else:
        with pytest.raises(FstepsError, match=r"survival.*step_select_cox\(\).*step_select_lasso"):
            picks(name, data)
