import dataclasses
import json
import shlex

import numpy as np
import pytest
from scipy import stats

import credence as cr
from credence.cli import run
from credence.models.base import OutlierModel

CLEAN = np.round(stats.t(4, 10, 2).ppf((np.arange(30) + 0.5) / 30), 3)


@pytest.fixture
def credence(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("id,value\n" + "".join(f"{i},{x}\n" for i, x in enumerate([-70, *CLEAN, 55.5])))

    def call(command):
        status = run(shlex.split(command))
        out, err = capsys.readouterr()
        return status, " ".join(out.split()), err

    return call


def test_the_main_job(credence):
    status, out, _ = credence('check --prior "normal(0,10)" --likelihood "student_t(3)" -n 20 --right 2')
    assert status == 0
    answers = [
        "Outliers rejected",
        "scale fixed at 1",
        "20 = 18 + 2 right",
        "Theorem 1",
        "all 20",
        "how far",
        "recovers",
    ]
    places = [out.index(text) for text in [*answers, "(0, 0, 4, 0) holds holds holds", "The numerics confirm", "1e36"]]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("options", "status", "says"),
    [
        ("--likelihood normal(0,1)", 1, "With the likelihood student_t(4), the outliers are rejected"),
        ("--likelihood laplace", 1, "influence is bounded"),
        ("--likelihood laplace --require bounded", 0, "and stays there"),
        ("--likelihood exp(-sqrt(abs(z)))", 0, "The numerics confirm"),
        ("--family scale --prior log_student_t(3) --likelihood log_student_t(3)", 0, "times too large"),
        ("--prior student_t(nu) --likelihood student_t(10) -n 10 --right 10", 3, "nu > 109"),
        ("--prior student_t(110) --likelihood student_t(10) -n 10 --right 10", 0, "Outliers rejected, but only once"),
        ("--likelihood cauchy -n 1000000000 --right 100000000", 0, "up to 499999999 of"),
        ("--likelihood normal --likelihood cauchy", 1, "normal compromise 0 unbounded never cauchy rejected 9"),
        ("--likelihood cauchy --no-confirm --latex", 0, r"\textbf{Outliers rejected}"),
    ],
)
def test_outcomes_and_exit_statuses(credence, options, status, says):
    found, out, _ = credence(f"check {options}")
    assert (found, says in out) == (status, True), out


def test_numerics_that_contradict_the_verdict_exit_with_4(credence, monkeypatch):
    honest = OutlierModel.confirm

    def confirm_a_false_verdict(model, *args, **options):
        false = dataclasses.replace(model.check(20, right=1), outcome=cr.Outcome.FOLLOWED)
        return honest(model, *args, **options, verdict=false)

    monkeypatch.setattr(OutlierModel, "confirm", confirm_a_false_verdict)
    status, out, _ = credence("check --likelihood cauchy")
    assert status == 4 and "contradict" in out


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("check --likelihood studnet_t(3)", "student_t"),
        ("check --likelihood 1/(1+abs(z))", "integra"),
        ("check --likelihood cauchy -n 3 --right 4", "3"),
        ("check --likelihood cauchy --right 0", "no outliers"),
        ("check --likelihood cauchy -n many", "-n"),
        ("check --liklihood cauchy", "--likelihood"),
        ("check", "--likelihood"),
        ("check --likelihood cauchy --data data.csv --column value", "--family"),
        ("check --likelihood cauchy --family location --data data.csv --column value -n 5", "holds 32"),
        ("check --likelihood cauchy --family location --data absent.csv", "absent.csv"),
        ("check --likelihood cauchy --family location-scale --prior flat", "--location-prior"),
        ("check --likelihood cauchy --column value", "--data"),
        ("check --likelihood cauchy --plot data.csv", ".png"),
        ("check --likelihood cauchy --html absent/report.html", "folder"),
        ("check --likelihood cauchy --json --latex", "choose one"),
        ("tails __import__('os')", "credence:"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(credence, tmp_path, command, says):
    before = (tmp_path / "data.csv").read_text()
    status, out, err = credence(command)
    assert (status, out, err.count("\n"), says in err) == (2, "", 1, True), err
    assert (tmp_path / "data.csv").read_text() == before


def test_data_report_names_the_outliers_and_notices_a_wrong_scale(credence):
    _, out, _ = credence(
        "check --family location-scale --likelihood student_t(4) --data data.csv --column value --no-confirm"
    )
    assert "32 = 30 + 1 left (−70) + 1 right (55.5)" in out and "are consistent" in out
    _, out, _ = credence(
        "check --family location --likelihood student_t(4,0,0.3) --data data.csv --column value --no-confirm"
    )
    assert "does not fit" in out and "--family location-scale" in out


def test_json_has_the_estimates_of_a_conjugate_model(credence):
    status, out, _ = credence("check --family location --likelihood normal(0,2) --data data.csv --column value --json")
    record = json.loads(out)
    law = stats.norm((CLEAN.sum() - 14.5) / 32, 2 / np.sqrt(32))
    assert (status, record["outcome"], record["certificate"]["outcome"]) == (1, "compromise", "compromise")
    assert [record["estimate"]["median"], *record["estimate"]["interval"]] == pytest.approx(
        law.ppf([0.5, 0.025, 0.975])
    )
    assert record["outliers"] == [{"row": 2, "value": "-70", "side": "left"}]
    assert record["confirmation"]["agrees"] is True


def test_each_observation_can_have_its_own_scale(credence, tmp_path):
    (tmp_path / "studies.csv").write_text("x,se\n0,1\n1,1\n-1,1\n0.5,1\n9,0.2\n")
    _, out, _ = credence(
        "check --family location --likelihood laplace --data studies.csv --column x --scale-column se --right 1 --json"
    )
    assert json.loads(out)["outcome"] == "followed"


def test_pictures_and_a_page_that_loads_nothing(credence, tmp_path):
    status, _, _ = credence("check --likelihood 'Piecewise((1,abs(z)<1),(1/z^4,True))' -n 6 --plot a.svg --html a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert status == 0 and "<svg" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert "abs(z)&lt;1" in page and "abs(z)<1" not in page
    assert page.count("src=") == page.count('src="data:image/png') == 1 and "<script" not in page


def test_tails(credence):
    status, out, _ = credence("tails gamma(3,1) --json")
    credences = [tail["cases"][0]["credence"] for tail in json.loads(out)["tails"]]
    assert (status, credences) == (0, [None, ["1", "1", "-2", "0"], ["1", "3", "0", "0"], None])
    assert "the centred density" in credence("tails normal(1,1)")[1]
    assert "support ends" in credence("tails 1-z^2 --support -1,1")[1]
    assert "bounded credence: (0, 0, 2, 0)" in credence("tails (2+sin(z))/(1+z^2)")[1]
    assert "(0, 0, 1, 4.08335…)" in credence("tails lptn")[1]
    assert "A2 = 4 and M2 = 32 (proved)" in credence("tails student_t(3) --witnesses")[1]


def test_a_remedy_that_ties_would_defeat_says_so(credence, tmp_path):
    (tmp_path / "tied.csv").write_text("\n".join(map(str, [*CLEAN[::3], 10, 10, 10, 60])))
    command = "check --family location-scale --likelihood normal --no-confirm --data"
    assert "ties in these data" in credence(f"{command} tied.csv")[1]
    assert "ties" not in credence(f"{command} data.csv --column value")[1].split("to fix it")[1].split()
