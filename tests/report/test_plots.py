import pytest
from matplotlib.figure import Figure

from fsteps import recipe, step_select_aov
from fsteps.report.plots.style import short_names
from tests.support import planted

LONG = "Concentration in the plasma of the {} at the second visit, in mmol per litre"


def drawn(prepped, *arguments):
    ax = prepped.plot(1, *arguments, ax=Figure(figsize=(8, 6), layout="constrained").subplots())
    ax.figure.draw_without_rendering()
    return ax


def test_long_names_show_where_they_differ():
    parts = [f"ion {letter}" for letter in "ABCDEFGH"]
    data = planted().set_axis([*map(LONG.format, parts), "y"], axis=1)
    prepped = recipe("y ~ .", data).step_select_mrmr(top_p=8).prep()
    ranked = [parts[list(data).index(name)] for name in prepped.step(1).selected]
    bars = drawn(prepped)
    assert bars.get_position().width > 0.35
    for labels in (bars.get_yticklabels(), drawn(prepped, "path").get_xticklabels()):
        assert all(part in label.get_text() for part, label in zip(ranked, labels, strict=True))


@pytest.mark.parametrize(
    "names",
    [
        [1, "1"],
        ["a" * 80, "a" * 81, "a" * 82],
        [
            f"{'a' * 30}{i}{'b' * 30}{j}{'c' * 30}{k}{'d' * 30}"
            for i in "01"
            for j in "01"
            for k in "01"
        ],
    ],
)
def test_shortened_names_always_differ(names):
    labels = short_names(names)
    assert len(set(labels)) == len(names)
    assert max(map(len, labels)) <= 40


@pytest.mark.parametrize("count", [2, 8, 12])
def test_each_member_has_its_own_colour_and_name(count):
    members = [step_select_aov() for _ in range(count)]
    rec = recipe("y ~ .", planted()).step_select_ubayfs(top_p=2, steps=members, n_resamples=2)
    entries = drawn(rec.prep()).get_legend().get_patches()
    assert len({entry.get_facecolor() for entry in entries}) == count + 1
    assert len({entry.get_label() for entry in entries}) == count + 1
