"""Patients, adjustment, survival, accuracy and the report, without a browser."""

import gc
import re
import sys
from contextlib import suppress
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from fsteps import FstepsError, FstepsWarning, load
from fsteps.app import analysis, checks, exports, methods
from fsteps.app.accuracy import Trial, check_estimable
from fsteps.app.describing import why_nothing_passes
from fsteps.app.figures import accuracy_figure
from fsteps.app.knowledge import Knowledge, Rule
from fsteps.app.models import CoxRegression
from fsteps.app.origin import Origin
from fsteps.app.report import report
from fsteps.app.roles import Columns
from fsteps.app.runs import Election, solve
from fsteps.app.settings import Settings, Voting, from_json
from fsteps.app.study import Study
from fsteps.reading.options import Reading
from fsteps.reading.tables import Opened
from tests.app.studies import MARKUP, clinic

OUTCOMES = {
    "classification": {"outcome": "state"},
    "regression": {"outcome": "level"},
    "survival": {
        "task": "survival",
        "outcome": "days",
        "event": "status",
        "event_values": ["died"],
    },
}
BY_SITE = {"given": ["site"], "codes": ["site"]}
NO_KNOWLEDGE = Knowledge()


def study_of(data, task="classification", **choices):
    """The outcomes that are not in use are set aside."""
    usual = {"ids": ["days", "status", "level", "state"], "resamples": 3}
    columns = Columns(Opened(data))
    voting = Voting(**usual | {"size": 2} | OUTCOMES[task] | choices)
    study = Study.of(columns, columns.resolved(voting))
    checks.check_run(study)
    return study


def select(study, knowledge=NO_KNOWLEDGE):
    return solve(Election(study, None).hold(), knowledge)


def estimate(study, knowledge=NO_KNOWLEDGE):
    check_estimable(study)
    return Trial(study, None, knowledge).hold()


@pytest.mark.parametrize("task", OUTCOMES)
def test_the_code_repeats_the_selection_and_the_accuracy(task, tmp_path, monkeypatch):
    data = clinic().assign(smoker=["yes", "no", "no", None] * 30)
    data.loc[3, ["x0", "status", "level", "state"]] = np.nan
    data.loc[8, "x0"] = np.nan
    data.to_csv(tmp_path / "study.csv", index=False)
    origin, knowledge = Origin.of(tmp_path / "study.csv"), Knowledge({"smoker": 50})
    study = study_of(origin.open(Reading()).frame, task, **BY_SITE)
    run, accuracy = select(study, knowledge), estimate(study, knowledge)
    assert run.fitted.selected == ["smoker", "x0"]
    assert "better than site alone" in accuracy.verdict()
    assert "too good" in accuracy.notes()[-1]

    monkeypatch.chdir(tmp_path)
    for name in ["sksurv", *(name for name in sys.modules if name.startswith("sksurv."))]:
        monkeypatch.setitem(sys.modules, name, None)
    exec(exports.script(origin, Reading(), study, knowledge, with_accuracy=True), rerun := {})
    pd.testing.assert_frame_equal(
        rerun["prepped"].tidy("select_ubayfs"), run.prepped.tidy(run.fitted.id)
    )
    pd.testing.assert_frame_equal(rerun["accuracy"].summary, accuracy.evaluation.summary)
    assert len(list(tmp_path.glob("*.png"))) == 2
    run.prepped.save("selection.fsteps")
    assert list(load("selection.fsteps").bake(data[["x0", "smoker", "site"]])) == [
        "x0",
        "site",
        "smoker",
    ]


def test_what_only_follows_the_site_is_not_real():
    choices = {"keep": "real", "members": ["corr"], "decoy_resamples": 12}
    data = clinic()
    assert "x1" in select(study_of(data, "regression", **choices)).fitted.selected
    assert select(study_of(data, "regression", **choices, **BY_SITE)).fitted.selected == ["x0"]


def test_a_tie_with_a_decoy_is_explained():
    study = study_of(clinic(), "regression", keep="real", members=["corr"], decoy_resamples=1)
    with pytest.warns(FstepsWarning, match="found no column"):
        run = select(study)
    assert "won every vote, but so did a decoy" in why_nothing_passes(study, run)[-1]


def test_visits_do_not_make_shuffled_labels_predictable():
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(30), 6)
    data = pd.DataFrame(random.normal(size=(30, 200))[rows]).add_prefix("x")
    data = data.assign(patient=rows, state=random.permutation(["ill", "well"] * 15)[rows])
    choices = {"members": ["fisher"], "size": 10}
    assert not estimate(study_of(data, **choices)).is_better
    unaware = study_of(data, **choices, ids=["patient"])
    assert unaware.columns.repeating_ids(unaware.voting) == ["patient"]
    with pytest.warns(FstepsWarning, match="repeats its values"):
        assert estimate(unaware).is_better


@pytest.mark.parametrize("labels", [(1.0, 0.0), (True, False), ("$a^$", "_b"), (1, 2, 3)], ids=str)
def test_the_roc_curves_are_those_of_the_held_out_rows(labels):
    data = clinic()
    data["state"] = np.array(labels)[pd.qcut(data["level"], len(labels), labels=False)]
    evaluation = estimate(study_of(data, members=["fisher"])).evaluation
    figure = accuracy_figure(evaluation)
    figure.draw_without_rendering()
    curve = figure.axes[0].lines[-2]
    rows = evaluation.predictions
    chances, is_case = rows.iloc[:, -1].to_numpy(), (rows["truth"] == max(labels)).to_numpy()
    area = np.mean(chances[is_case, None] > chances[~is_case])
    assert area > 0.7
    assert np.trapezoid(curve.get_ydata(), curve.get_xdata()) == pytest.approx(area)


def test_cox_regression_agrees_with_scikit_survival():
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    data = clinic()
    x, y = data.filter(like="x"), Surv.from_arrays(data["status"] == "died", data["days"].round(-1))
    theirs = CoxPHSurvivalAnalysis(alpha=1, ties="efron").fit(x, y)
    np.testing.assert_allclose(CoxRegression().fit(x, y).coef_, theirs.coef_, atol=1e-3)


@pytest.mark.parametrize("task", OUTCOMES)
@pytest.mark.parametrize("choices", [{}, BY_SITE], ids=["plain", "adjusted"])
def test_the_methods_offered_are_those_that_can_vote(task, choices):
    study = study_of(clinic(30).assign(smoker=["yes", "no"] * 30), task, **choices)
    can_vote = []
    for name in methods.METHODS:
        member = methods.member(name, task, 1).updated(given=study.voting.given)
        with suppress(FstepsError):
            analysis.build(study).add(member).prep()
            can_vote.append(name)
    assert methods.offered(study) == can_vote


def test_the_usual_methods_take_the_table_as_it_is():
    data = clinic()
    assert methods.members(study_of(data, keep="real")) == ["fisher", "lasso"]
    data = data.assign(smoker=["yes", "no"] * 60, x2=data["x2"].shift())
    assert methods.members(study_of(data, keep="real")) == ["infgain", "fisher"]
    assert methods.members(study_of(data, "survival")) == ["cox"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 1], (1,)),
        ([1, 2], (2,)),
        ([True, False], (True,)),
        ([0, 1, 2], None),
        (["a", "b"], None),
    ],
)
def test_only_the_usual_event_codes_are_guessed(values, expected):
    columns = Columns(Opened(clinic().assign(status=np.resize(values, 120))))
    assert columns.resolved(Voting(task="survival", event="status")).event_values == expected


@pytest.mark.parametrize(
    ("changes", "choices", "message"),
    [
        ({"days": -1.0}, {}, "“Time followed” must be numbers of 0 or more"),
        ({}, {"event": None}, "Choose the “Event column”"),
        ({}, {"event": "x2"}, "must hold a few codes"),
        ({}, {"event_values": ["dead"]}, "No row has an event"),
        ({}, {"patient": "subject"}, "no column 'subject'. Change “Patient column”"),
        ({}, {"given": ["age"]}, "no column 'age'. Change “Adjust for”"),
        ({"patient": lambda d: d["patient"].shift()}, {}, "'patient' is empty in 1 row"),
        ({"ward": "A"}, {"patient": "ward"}, "all rows are one patient's"),
        ({"age": 50}, {"given": ["age"]}, "never varies"),
        ({"age": [None, 60] * 59 + [1, 2]}, {"given": ["age"]}, "“Fill missing values first”"),
        ({"seen": pd.date_range("2020", periods=120)}, {"given": ["seen"]}, "Ids and dates"),
        ({"status": ["died"] * 2 + ["alive"] * 118}, {}, "Only one patient has an event"),
        ({}, {"patient": "site", "ids": ["patient", "level", "state"]}, "at least 5 patients"),
    ],
)
def test_refusals_are_in_the_screens_words(changes, choices, message):
    with pytest.raises(FstepsError, match=re.escape(message)):
        check_estimable(study_of(clinic().assign(**changes), "survival", **choices))


@pytest.mark.filterwarnings("ignore:.* tasks .*:UserWarning:joblib")
def test_an_estimate_that_is_stopped_ends_early():
    trial = Trial(study_of(clinic(), members=["fisher"]), None, NO_KNOWLEDGE)
    trial.stopping.set()
    with pytest.raises(FstepsError, match="stopped"):
        trial.hold()
    gc.collect()  # joblib warns of the folds that were dropped.
    assert trial.progress == 0.2


def test_a_studys_settings_come_back():
    settings = Settings(voting=study_of(clinic(), "survival", keep="real", **BY_SITE).voting)
    assert from_json(settings.to_json().encode()) == settings


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.sources, self.tags, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_keeps_text_as_text():
    odd = {name: f"{MARKUP}</title>{name}" for name in ("x0", "site", "patient", "state", "ill")}
    data = clinic().rename(columns=odd).replace(odd)
    roles = {"outcome": odd["state"], "patient": odd["patient"], "given": [odd["site"]]}
    study = study_of(data, members=["fisher"], **roles)
    knowledge = Knowledge({odd["x0"]: 2}, {}, {MARKUP: ["x2"]}, [Rule("must_include", [odd["x0"]])])
    origin = Origin(f"</title>{MARKUP}")
    page = Page(report(origin, Reading(), study, select(study, knowledge), estimate(study)))
    assert [source[:15] for source in page.sources] == ["data:image/png;"] * 2
    assert not page.tags & {"script", "link"}
    for text in (*odd.values(), "120 observations from 60 patients", "AUC (95% interval) was 0."):
        assert text in page.text
