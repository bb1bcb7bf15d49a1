import pandas as pd
import pytest
from pandas.tseries.holiday import GoodFriday, USThanksgivingDay

from fsteps import FstepsError, FstepsWarning, recipe


def days(start, end, **options):
    return pd.DataFrame({"d": pd.date_range(start, end, **options)})


def marked(prepped, new, name):
    return new["d"][prepped.bake(new)[f"d_{name}"] == 1].tolist()


@pytest.mark.parametrize(
    ("country", "name", "rule"),
    [("US", "ThanksgivingDay", USThanksgivingDay), ("DE-BY", "GoodFriday", GoodFriday)],
)
def test_moving_holidays_in_years_that_training_lacked(country, name, rule, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "de")
    prepped = (
        recipe(data=days("2015-01-01", "2015-01-09")).step_holiday("d", country=country).prep()
    )
    assert marked(prepped, days("2010", "2035"), name) == rule.dates("2010", "2035").tolist()


def test_a_holiday_keeps_its_column_when_its_date_is_an_estimate():
    prepped = recipe(data=days("2020", "2021")).step_holiday("d", country="AE").prep()
    assert len(marked(prepped, days("2045", "2046"), "IslamicNewYear")) == 1


def test_days_are_those_of_the_training_zone():
    train = days("2021-12-20", "2021-12-28", freq="h", tz="America/Los_Angeles")
    prepped = recipe(data=train).step_holiday("d", holidays="christmas day").prep()
    found = marked(prepped, train.assign(d=train["d"].dt.tz_convert("UTC")), "ChristmasDay")
    assert found == train["d"][train["d"].dt.day == 25].tolist()
    assert list(prepped.bake()) == ["d", "d_ChristmasDay"]


def test_what_is_unknown():
    rec = recipe(data=days("2020", "2021"))
    with pytest.raises(FstepsError, match="no holidays for 'Narnia'"):
        rec.step_holiday("d", country="Narnia").prep()
    with pytest.raises(FstepsError, match="Did you mean 'LaborDay'"):
        rec.step_holiday("d", holidays=["Labour Day"]).prep()
    with pytest.warns(FstepsWarning, match="known from"):
        baked = rec.step_holiday("d").prep().bake(pd.DataFrame({"d": ["2250-12-25", None]}))
    assert baked["d_ChristmasDay"].isna().all()
