import re

import pytest

import fsteps
from fsteps.recipes.r_names import R_NAMES


@pytest.mark.parametrize("owner", [fsteps.recipe("y ~ ."), fsteps], ids=["method", "function"])
@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("step_YeoJohnson", "Use step_yeojohnson"),
        ("step_tokenize", "step_tfidf"),
        ("step_lag", "before the recipe, with shift"),
        ("step_normalise", "Did you mean 'step_normalize'"),
        ("bak", "has no attribute 'bak'"),
    ],
)
def test_the_error_says_what_to_do(owner, name, advice):
    assert not hasattr(owner, name)
    with pytest.raises(AttributeError, match=advice):
        getattr(owner, name)


def test_the_advice_is_for_absent_steps_and_names_present_ones():
    assert [name for name in R_NAMES if hasattr(fsteps, name)] == []
    advised = set(re.findall(r"step_\w+", " ".join(R_NAMES.values())))
    assert [name for name in advised if not hasattr(fsteps, name)] == []
