"""The dashboard in a real browser."""

import http.client
import runpy

import pandas as pd
import pytest

import fsteps
from tests.support import noise, planted

MARKUP, FORMULA = "<img src=x onerror=window.injected=1>", "=1+'\"é"


def test_from_upload_to_download(app, monkeypatch):
    data = planted(80, 8).rename(columns={"x0": MARKUP, "x1": FORMULA})
    data = data.assign(y=data["y"].map({0: "well", 1: "ill"}), sample=[f"s{i}" for i in range(80)])
    (app.folder / "study.csv").write_bytes(
        b"A title\n" + data.to_csv(sep=";", decimal=",", index=False).encode("cp1252")
    )
    page = app.page

    page.set_input_files("#file", app.folder / "study.csv")
    app.sees("data_error", "Check the separator")
    page.select_option("#separator", ";")
    app.type("header_row", 2)
    app.sees("data_error", "not utf-8")
    page.select_option("#encoding", "cp1252")
    app.sees("data_error", "decimal mark")
    page.select_option("#decimal", ",")
    app.sees("preview", "80 rows and 10 columns, of which 8 are numbers")
    app.sees("task_note", "Classification")
    page.click("#outcome + .selectize-control")
    page.wait_for_selector(".selectize-dropdown .option:has-text('onerror'):visible")
    page.keyboard.press("Escape")

    app.go("votes")
    app.type("size", 3)
    app.type("resamples", 10)
    page.click("#run")
    app.sees("vote_status", "20 votes are in")

    app.go("knowledge")
    page.get_by_label("Weight of x7", exact=True).fill("500")
    page.keyboard.press("Tab")
    app.sees("knowledge_status", "Selected now: x7")
    app.tick("x5", "x6")
    app.type("block_name", "pair")
    page.click("#add_block")
    app.sees("features", "a block of 2")
    for rule, ticked in (("must_include", [MARKUP, FORMULA]), ("cannot_link", [MARKUP, FORMULA])):
        app.sees("ticked_note", "nothing")
        app.tick(*ticked)
        page.select_option("#rule", rule)
        page.click("#add_rule")
    app.sees("knowledge_status", "contradict")
    page.locator("#rules button").last.click()
    app.sees("knowledge_status", "Selected now: x7")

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
    app.sees("knowledge_status", f"Selected now: {', '.join(rerun['selected'])}.")


def test_twenty_thousand_genes_in_rows(app):
    genes = (
        noise(30, 20_000).round(2).assign(tissue=["liver", "lung"] * 15).rename(index="s{}".format)
    )
    genes.T.to_csv(app.folder / "genes.tsv", sep="\t")
    app.page.check("#features_in_rows")
    app.page.set_input_files("#file", app.folder / "genes.tsv")
    app.sees("preview", "30 rows and 20,002 columns")
    app.sees("task_note", "liver (15 rows)")
    app.go("votes")
    app.type("resamples", 10_000)
    app.page.click("#run")
    app.sees("vote_status", "Voting")
    app.go("knowledge")
    app.type("search", "x1999")
    app.sees("features", "10 found")
    app.go("votes")
    app.page.click("#stop")
    app.sees("vote_status", "stopped")


def test_an_oversized_file_is_refused_and_the_data_stays(app):
    app.page.click("#example")
    app.sees("preview", "569 rows")
    with (app.folder / "huge.csv").open("wb") as file:
        file.truncate(501 * 2**20)
    app.page.set_input_files("#file", app.folder / "huge.csv")
    app.sees("data_error", "limit of 500 MB")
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
