"""The dashboard in a real browser."""

import http.client
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import fsteps
from tests.app.studies import MARKUP, clinic
from tests.support import ROOT, noise, planted

FORMULA = "=1+'\"é"
SCREENS = ("data", "votes", "knowledge", "result", "export")


def study():
    data = planted(60, 8)
    return data.assign(y=data["y"].map({0: "well", 1: "ill"}))


def test_from_upload_to_download(app, monkeypatch):
    data = planted(80, 8).rename(columns={"x0": MARKUP, "x1": FORMULA})
    data = data.assign(y=data["y"].map({0: "well", 1: "ill"}), sample=[f"s{i}" for i in range(80)])
    (app.folder / "study.csv").write_bytes(
        b"A title\n" + data.to_csv(sep=";", decimal=",", index=False).encode("cp1252")
    )
    page = app.page

    page.set_input_files("#file", app.folder / "study.csv")
    app.sees("data_error", "not utf-8")
    page.select_option("#encoding", "cp1252")
    app.sees("data_error", "header row")
    app.type("header_row", 2)
    app.sees("preview", "80 rows and 10 columns, of which 8 are numbers")
    app.sees("task_note", "Classification")
    page.click("#outcome")
    page.wait_for_selector(".option:has-text('onerror'):visible")
    page.keyboard.press("Escape")

    app.go("votes")
    app.type("size", 3)
    app.type("resamples", 10)
    page.click("#run")
    app.sees("vote_status", "20 votes are in")

    app.go("knowledge")
    page.get_by_label("Weight of x7", exact=True).fill("500")
    page.keyboard.press("Tab")
    app.sees("status", "Selected now: x7")
    app.tick("x5", "x6")
    app.type("block_name", "pair")
    page.click("#add_block")
    app.sees("features", "a block of 2")
    for rule, ticked in (("must_include", [MARKUP, FORMULA]), ("cannot_link", [MARKUP, FORMULA])):
        app.sees("ticked_note", "nothing")
        app.tick(*ticked)
        page.select_option("#rule", rule)
        page.click("#add_rule")
    app.sees("status", "No selection meets")
    page.locator("#rules button").last.click()
    app.sees("status", "Selected now: x7")

    app.go("result")
    app.sees("metrics", "proven the best")
    app.sees("selected", MARKUP)
    app.sees("alternatives", "x7")
    page.wait_for_selector("#figure img")

    app.go("export")
    scores = pd.read_csv(app.download("scores_file"))
    assert set(scores["variable"][scores["selected"]]) == {"x7", MARKUP, f"'{FORMULA}"}
    saved = fsteps.load(app.download("recipe_file"))
    script = app.download("code_file")
    monkeypatch.chdir(app.folder)
    rerun = runpy.run_path(script)
    assert rerun["selected"] == saved.step(1).selected
    pd.testing.assert_frame_equal(rerun["prepped"].tidy(1), saved.tidy(1))

    settings = app.download("settings_file")
    page.reload()
    app.go("export")
    page.set_input_files("#saved_settings", app.folder / "study.csv")
    app.sees("load_status", "not a settings file")
    page.set_input_files("#saved_settings", settings)
    app.sees("load_status", "are loaded")
    app.go("data")
    page.set_input_files("#file", app.folder / "study.csv")
    app.sees("task_note", "Classification")
    app.go("votes")
    page.click("#run")
    app.sees("vote_status", "20 votes are in")
    app.go("knowledge")
    app.sees("status", f"Selected now: {', '.join(rerun['selected'])}.")


def test_a_study_of_survival_from_upload_to_report(app):
    page = app.page
    app.open(clinic().drop(columns=["state", "level"]).rename(columns={"x0": MARKUP}))
    app.sees("patient_chosen", "patient")
    expect(page.locator("#event")).to_be_hidden()
    page.select_option("#task", "survival")
    app.pick("outcome", "days")
    app.pick("event", "status")
    app.sees("task_note", "tick the values of 'status'")
    page.locator("#event_values").get_by_label("died").check()
    app.pick("given", "site")
    expect(page.locator("#codes").get_by_label("site")).to_be_checked()
    app.sees("task_note", "from 60 patients")

    app.go("votes")
    expect(page.get_by_label("Relief")).to_be_hidden()
    page.select_option("#keep", "real")
    expect(page.locator("#size")).to_be_hidden()
    page.get_by_label("Lasso").uncheck()
    page.get_by_label("Cox test").uncheck()
    app.type("decoy_resamples", 8)
    page.click("#run")
    app.sees("status", f"Selected now: {MARKUP}")

    app.go("result")
    page.click("#estimate")
    app.sees("accuracy", "Adjusted columns alone")
    figure = page.locator("#accuracy td").nth(1).inner_text()
    app.go("export")
    app.sees("code", "compare(recipes, CoxRegression()")
    report = app.download("report_file").read_text(encoding="utf-8")

    app.go("knowledge")
    app.weigh("x3", 5)
    app.go("result")
    app.sees("accuracy_status", "out of date")
    app.lacks("accuracy", "Concordance")
    page.click("#estimate")
    page.click("#stop_estimating")
    app.sees("accuracy_status", "stopped")

    page.set_content(report)
    for text in (MARKUP, figure, "from 60 patients", "false-discovery rate of 10%"):
        expect(page.locator("body")).to_contain_text(text)
    assert (
        page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 2
    )


def test_twenty_thousand_genes_in_rows(app):
    genes = (
        noise(30, 20_000).round(2).assign(tissue=["liver", "lung"] * 15).rename(index="s{}".format)
    )
    genes.T.to_csv(app.folder / "genes.tsv", sep="\t")
    app.page.check("#features_in_rows")
    app.page.set_input_files("#file", app.folder / "genes.tsv")
    app.sees("preview", "30 rows and 20,002 columns")
    app.sees("task_note", "liver (15 rows)")

    app.page.click("#outcome")
    options = app.page.locator("#outcome_options .option")
    expect(options.nth(9)).to_be_in_viewport(ratio=1)
    app.page.keyboard.type("x1999")
    expect(options).to_have_count(10)
    options.nth(3).click()
    app.sees("outcome_chosen", "x19993")
    app.sees("task_note", "Regression")
    app.pick("outcome", "tissue")

    app.go("votes")
    app.type("resamples", 10_000)
    app.page.click("#run")
    app.sees("status", "Voting")
    app.go("knowledge")
    app.type("search", "x1999")
    app.sees("features", "10 found")
    app.go("votes")
    app.page.click("#stop")
    app.sees("status", "stopped")


def test_a_run_waits_for_numbers_with_exceptions(app):
    data = study().astype({"x2": object, "x3": object, "x4": object})
    data.loc[5, ["x2", "x3"]] = "not done", "<0.1"
    data["x4"] = [1, 2, 3, "3+"] * 15
    app.open(data)
    app.sees("preview", "text: has 'not done'")
    app.go("votes")
    app.page.click("#run")
    app.refuses("'x2' looks like numbers, but holds 'not done'")
    app.go("data")
    for remedy, column in [
        ("Treat as missing", "x2"),
        ("Set aside", "x3"),
        ("Keep as categories", "x4"),
    ]:
        app.click(remedy)
        app.lacks("data_error", column)
    app.sees("preview", "6 are numbers. 1 values are missing")
    app.sees("ids_chosen", "x3")
    expect(app.page.locator("#missing")).to_have_value(re.compile("; not done$"))

    app.go("votes")
    app.page.get_by_label("Lasso").check()
    app.page.click("#run")
    app.refuses("Lasso cannot use the missing values in x2. Switch on “Fill missing values first”")
    app.page.check("#fill_missing")
    app.run(size=9)
    app.sees("status", "7 of the 9 asked for, because the table has only 7 features")


def test_saved_roles_come_back_whatever_is_open(app):
    data = study().assign(patient=np.arange(60) * 7, site=["a", "b"] * 30)
    data.loc[3, "x5"] = -999
    app.open(data)
    app.type("missing", "-999; no value")
    app.sees("preview", "1 values are missing")
    app.pick("outcome", "y")
    app.pick("ids", "patient")
    app.go("export")
    settings = app.download("settings_file")

    for other_table_is_open in (False, True):
        app.page.reload()
        app.sees("preview", "Open a file")
        if other_table_is_open:
            app.page.click("#example")
            app.load(settings)
            app.sees("load_status", "no column 'y'")
            app.open(data)
        else:
            app.open(data)
            app.sees("outcome_chosen", "site")
            app.load(settings)
            app.sees("load_status", "are loaded")
            app.go("data")
        app.sees("preview", "1 values are missing")
        app.sees("task_note", "well (30 rows)")
        app.sees("ids_chosen", "patient")


def test_a_run_that_gives_nothing_says_why(app):
    for last, message in [(1, "nothing to select"), (np.inf, "in x. Under Data, add inf")]:
        app.open(study()[["y"]].assign(x=[1] * 59 + [last]), f"{last}.csv")
        app.go("votes")
        app.page.click("#run")
        app.refuses(message)

    app.open(noise(40, 8).assign(y=["a", "b"] * 20))
    app.go("votes")
    app.page.select_option("#keep", "real")
    app.type("decoy_resamples", 2)
    app.page.get_by_label("Lasso").uncheck()
    app.page.click("#run")
    app.sees("status", "nothing. No feature passes the false-discovery rate of 10%")
    app.go("result")
    app.sees("selected", "40 rows may be too few")
    app.page.wait_for_selector("#figure img")
    app.go("knowledge")
    app.constrain("must_include", "x2")
    app.sees("status", "Kept only by a constraint")


def test_settings_of_version_0_1_0_fill_the_controls(app):
    app.load(Path(__file__).with_name("settings-0.1.0.json"))
    app.sees("load_status", "are loaded")
    shown = {"separator": ";", "sheet": "2", "missing": "NA; -999", "size": "4", "lambda_": "0.4"}
    for control, value in shown.items():
        expect(app.page.locator(f"#{control}")).to_have_value(value)
    app.go("knowledge")
    app.sees("rules", "At most 2 of g1, g4, block panel")


def test_nothing_stale_is_shown(app):
    def is_out_of_date():
        app.sees("status", "out of date")
        for screen, output in zip(
            SCREENS[1:], ("vote_counts", "status", "selected", "code"), strict=True
        ):
            app.go(screen)
            expect(app.page.locator("#status .alert")).to_be_in_viewport()
            app.lacks(output, re.compile("x\\d|recipe"))

    app.open(study())
    app.run()
    app.go("result")
    app.sees("selected", "x")
    app.go("data")
    app.pick("outcome", "x0")
    is_out_of_date()
    app.go("data")
    app.pick("outcome", "y")
    app.sees("status", "Selected now")

    app.go("votes")
    app.page.get_by_label("Relief").uncheck()
    app.sees("status", "out of date")
    app.click("Run again")
    app.sees("vote_counts", "x0")
    app.type("resamples", 100_000)
    app.page.click("#run")
    app.sees("status", "Voting")
    app.page.click("#stop")
    app.sees("status", "stopped")
    is_out_of_date()


def test_numbered_samples_are_never_a_feature(app):
    genes = study().head(40).set_axis(range(1, 41)).rename_axis(columns="gene").T
    app.open(genes.reset_index())
    app.sees("data_error", "switch on “Features are in rows”")
    app.click("Switch it on")
    expect(app.page.locator("#features_in_rows")).to_be_checked()
    app.click("Take back gene")
    app.refuses("always an id")
    app.run(size=9)
    app.sees("status", "8 of the 9")


def test_at_most_two_of_a_block(app):
    app.open(study().rename(columns=lambda name: name.replace("x", "worst ")))
    app.run(size=5)
    app.go("knowledge")
    app.type("search", "worst")
    app.page.click("#tick_all")
    app.make_block("worst")
    app.sees("features", "a block of 8")
    app.page.select_option("#rule", "at_most")
    app.type("limit", 2)
    for ticking in ("all found", "the block", "both"):
        if ticking != "the block":
            app.page.click("#tick_all")
            app.sees("ticked_note", "and 2 more")
        app.constrain("at_most", *["block worst"] * (ticking != "all found"))
        app.sees("status", "2 of the 5 asked for, because the constraints")
        app.page.locator("#rules button").click()
        app.lacks("status", "asked for")


def test_a_box_shows_the_value_in_use(app):
    app.open(study())
    app.go("knowledge")
    app.weigh("x1", 20)
    app.sees("weights", "x1\t20")
    for refused in ("", -3):
        box = app.weigh("x1", refused)
        app.refuses("A weight must be a number above 0.")
        expect(box).to_have_value("20")
    app.weigh("x1", 1)
    app.sees("weights", "None")
    app.page.fill("#lambda_", "")
    app.page.keyboard.press("Tab")
    app.refuses("must be a number, 0 or more.")
    expect(app.page.locator("#lambda_")).to_have_value("1")

    app.tick("x1", "x2")
    app.make_block("pair")
    app.weigh("block pair", 5)
    expect(box).to_have_value("5")
    app.tick("x3")
    app.make_block("pair")
    app.refuses("already a block 'pair'")
    app.sees("blocks", "x1, x2")
    app.page.click("#reset_weights")
    expect(box).to_have_value("1")

    app.constrain("cannot_link", "x4")
    app.constrain("cannot_link", "x5", "x6")
    app.page.locator("#rules button").first.hover()
    for count in (1, 2):
        app.page.mouse.down(click_count=count)
        app.page.mouse.up(click_count=count)
        app.lacks("rules", "x4")
    app.constrain("must_include", "x7")
    app.sees("rules", "At most one of x5, x6")


def test_clashes_are_marked_and_old_knowledge_blocks_nothing(app):
    app.open(study())
    app.run()
    app.go("knowledge")
    app.weigh("x7", 500)
    app.constrain("must_include", "x2", "x3")
    app.constrain("cannot_link", "x5", "x6")
    app.constrain("cannot_link", "x2", "x3")
    app.sees("status", "No selection meets all of these: Each of x2, x3; At most one of x2, x3.")
    expect(app.page.locator("#rules .table-danger")).to_have_text([re.compile("x2, x3")] * 2)

    app.open(study().drop(columns=["x3", "x7"]), "other.csv")
    app.run()
    app.sees("status", "used without x7, x3")
    app.click("Forget them")
    app.lacks("status", "used without")
    app.go("knowledge")
    expect(app.page.locator("#rules tbody tr")).to_have_count(2)
    app.page.click("#reset_knowledge")
    app.sees("rules", "No constraints")


def test_many_long_names(app):
    long = "Concentration in plasma of the metabolite {} at the second visit, in mmol/l".format
    names = [f"data.{j}" for j in range(5999, 4799, -10)] + ["data.5", *map(long, range(130))]
    app.open(noise(30, 251).set_axis(names, axis=1).assign(y=["a", "b"] * 15))
    app.go("knowledge")
    app.type("search", "data.5")
    expect(app.page.locator("#features tbody td").nth(1)).to_have_text("data.5")
    app.run(size=200)
    app.go("result")
    app.sees("selected", "Concentration")
    assert app.page.wait_for_selector("#figure img").bounding_box()["height"] < 800
    expect(app.page.locator("#selected th").last).to_be_in_viewport(ratio=0.99)


def test_a_cover_sheet_and_an_oversized_file(app):
    app.page.set_input_files("#file", ROOT / "tests" / "reading" / "german.xlsx")
    app.sees("data_error", "Check the sheet. Its sheets are 1 (Übersicht), 2 (Daten).")
    app.type("sheet", 2)
    app.sees("task_note", "Prüfung (2 rows)")
    app.sees("ids_chosen", "Nr")

    app.page.click("#example")
    app.sees("preview", "569 rows")
    with (app.folder / "huge.csv").open("wb") as file:
        file.truncate(501 * 2**20)
    app.page.set_input_files("#file", app.folder / "huge.csv")
    app.refuses("limit of 500 MB")
    app.sees("preview", "569 rows")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "example.test"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Content-Length": str(2**30)}, 413),
    ],
)
def test_the_server_answers_only_its_own_page(address, headers, status):
    connection = http.client.HTTPConnection(address.removeprefix("http://"), timeout=60)
    connection.request("GET", "/", headers=headers)
    assert connection.getresponse().status == status
    connection.close()
