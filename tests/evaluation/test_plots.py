import numpy as np
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score
from sklearn.naive_bayes import GaussianNB

from fsteps import FstepsError, compare, recipe
from tests.support import planted


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_plots_show_the_best_points_weighted_predictions():
    data = planted(classes=3).assign(w=np.arange(120) % 3 + 1)
    rec = recipe("y ~ .", data).update_role("w", role="case_weights")
    rec = rec.step_select_vip(RidgeClassifier(), top_p=1)
    found = rec.evaluate(GaussianNB(), cv=2, grid={"select_vip__top_p": [1, 2]})
    rows = found.predictions.query("select_vip__top_p == 2")
    w, truth, chances = data["w"][rows["row"]] / 2, rows["truth"] == 1, rows["probability_1"]
    area = roc_auc_score(truth, chances, sample_weight=w)
    assert legend(found.plot("roc"))[1] == f"1 (AUC = {area:.2f})"
    area = average_precision_score(truth, chances, sample_weight=w)
    assert legend(found.plot("pr"))[1] == f"1 (AP = {area:.2f})"
    top = (chances > chances.quantile(7 / 8)).to_numpy()
    expected = np.average([chances[top], truth[top]], axis=1, weights=w[top])
    assert_allclose(found.plot("calibration").lines[1].get_xydata()[-1], expected)
    counts = confusion_matrix(rows["truth"], rows["prediction"], sample_weight=w)
    assert_allclose(found.plot("confusion").images[0].get_array(), counts)
    assert [bar.get_width() for bar in found.plot("frequency").patches] == [1, 1]
    with pytest.raises(FstepsError, match="needs a regressor"):
        found.plot("residuals")
    with pytest.raises(FstepsError, match="kind must be one of 'size'"):
        found.plot("lift")


def test_compared_recipes_each_get_a_curve_and_their_names_stay_text():
    recipes = {r"$\all$": recipe("y ~ ."), "one": recipe("y ~ x0")}
    found = compare(recipes, RidgeClassifier(), planted(), cv=2)
    for kind in ("roc", "size"):
        ax = found.plot(kind)
        ax.figure.canvas.draw()
        assert [text.split()[0] for text in legend(ax)[:2]] == list(recipes)
    with pytest.raises(FstepsError, match="needs a model with predict_proba"):
        found.plot("calibration")


def test_residuals_and_given_axes():
    found, ax = recipe("y ~ .", planted(classes=0)).evaluate(Ridge(), cv=2), plt.subplots()[1]
    rows, dots = found.predictions, found.plot("residuals").collections[0].get_offsets()
    assert_allclose(dots.T, [rows["prediction"], rows["truth"] - rows["prediction"]])
    assert found.plot(ax) is found.plot(ax=ax) is ax
    with pytest.raises(FstepsError, match="needs a classifier"):
        found.plot("roc")
