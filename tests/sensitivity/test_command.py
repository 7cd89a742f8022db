import json

import pytest

from credence.cli import run


@pytest.fixture
def command(tmp_path, capsys):
    def command(*arguments, data="x\n1\n3\n"):
        (path := tmp_path / "data.csv").write_text(data)
        status = run(["sensitivity", "--data", str(path), *arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return command


LOCATION = "--family", "location", "--likelihood", "normal", "--prior", "normal"


def test_ranking_in_closed_form(command):
    """The posterior variance is 1/3. A unit shift of the prior pulls by one posterior sd², and of the errors by two."""
    ranking = {row["change"]: row for row in json.loads(command(*LOCATION, "--json")[1])["ranking"]}
    assert ranking["prior shifted up by 1"]["shift"]["θ"] == pytest.approx(3**-0.5)
    assert ranking["likelihood shifted up by 1"]["shift"]["θ"] == pytest.approx(-2 * 3**-0.5)
    pulls = [row["pull"] for row in ranking.values()]
    assert len(pulls) == 8
    assert pulls == sorted(pulls, reverse=True)


def test_ranking_in_words_under_a_flat_prior(command):
    status, text = command("--family", "location", "--likelihood", "student_t(3)", data="Trial\n\nx\n1\n3\n")
    assert status == 0
    assert "depends most on this: likelihood" in text
    assert "prior made proper" in text
    assert "Skipped row 1" in text


def test_given_contaminants(command):
    towards = "--toward-prior", "normal(0, 2)", "--toward-likelihood", "normal(0, 3)"
    record = json.loads(command(*LOCATION, *towards, "--delta", "0.5", "--json", data="2\n")[1])
    assert record["eigenvalues"] == pytest.approx([2, 0.5])
    assert record["influence"] == pytest.approx([0.5625])


def test_a_likelihood_in_theta_needs_no_family(command):
    status, text = command("--likelihood", "poisson(theta)", "--prior", "gamma(2, 1)", "--toward-prior", "gamma(2, 2)")
    assert status == 0
    assert f"{6 / 9 / 2:.6g}" in text


@pytest.mark.parametrize(
    ("arguments", "message"), [(("--likelihood", "normal"), "--family"), ((*LOCATION, "--delta", "1"), "contaminant")]
)
def test_refusals(command, arguments, message):
    status, text = command(*arguments)
    assert status == 2
    assert message in text
