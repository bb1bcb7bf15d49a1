"""Information gain and FCBF."""

from tests.support import planted, select


def test_fcbf_never_keeps_a_redundant_column():
    data = planted(500)
    fitted = select("fcbf", data.assign(echo=data["x0"] + 0.3 * data["x7"]), top_p=3)
    assert fitted.scores["variable"][1] == "echo"
    assert fitted.selected == ["x0", "x1"]
