"""The command and its report."""

import html.parser
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from alp_bench import cli

LABEL = "+<i>a|b $x^$"
OWN_CODE = """
from sklearn.naive_bayes import GaussianNB
classifier = GaussianNB()
def market(payment, share): return 0.6 + payment
def broken(observation): raise ValueError("<no weights>")
"""


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def invoke(*arguments):
    return CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    table.rename(columns={"label": "Is spam"}).to_csv(folder / "mail.csv", index=False, sep=";", decimal=",")
    (folder / "prices.csv").write_text("price,accuracy\n0.05,0.6\n0.30,0.95\n")
    result = invoke(
        *("run", "--agents", f"{LABEL}=max-pay,{LABEL}=min-pay", "--hindsight", "--workers", 1),
        *("--datasets", folder / "mail.csv", "--target", "is spam", "--exclude", "d", "--positive", "1"),
        *("--markets", folder / "prices.csv", "--payments", "0.05,$0.3", "--budget", 15),
        *("--repetitions", 5, "--out", folder / "out"),
    )
    (folder / "mail.csv").unlink()
    return result, folder / "out"


def test_a_run_prints_and_writes_the_same_figures(run):
    result, out = run
    summary = pd.read_csv(out / "summary.csv").set_index("agent")
    row = summary.loc["hindsight"]
    assert (result.exit_code, row.dataset, row.market, row.spent) == (0, "mail", "prices", 15)
    assert f"{row.final_auc:.4f}" in result.stdout
    for shown in (
        (out / "tables.tex").read_text(),
        Page(out / "report.html").text,
        (out / "tables.md").read_text(),
    ):
        assert f"{row.final_auc:.4f} ({row.final_auc_low:.4f} to {row.final_auc_high:.4f})" in shown


def test_the_page_stands_alone_and_a_users_text_stays_text(run):
    _, out = run
    page = Page(out / "report.html")
    assert LABEL in page.text and "Across training seeds" in page.text and "Against hindsight" in page.text
    assert not page.tags & {"i", "script", "link"}
    assert len(page.links) == 5 and all(link.startswith("data:image/png;base64,") for link in page.links)
    assert f"'{LABEL}" in pd.read_csv(out / "leaderboard.csv")["agent"].tolist()
    assert (
        r"+\textless{}i\textgreater{}a\textbar{}b \$x\textasciicircum{}\$ &"
        in (out / "tables.tex").read_text()
    )
    assert r"+\<i\>a\|b" in (out / "tables.md").read_text()


def test_the_report_is_rebuilt_without_the_data(run):
    _, out = run
    before = (out / "report.html").read_bytes()
    (out / "report.html").unlink()
    assert invoke("report", out, "--pdf").exit_code == 0
    assert (out / "report.html").read_bytes() == before
    pdf = (out / "curves.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 234 " in pdf, "3.25 inches wide"
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_a_users_classifier_and_market_and_a_failing_agent(table, module, tmp_path):
    name = module(OWN_CODE)
    table.to_csv("table.csv", index=False)
    options = f"--datasets table.csv --markets {name}:market --learner {name}:classifier --budget 5"
    result = invoke(
        "run", "--agents", f"max-pay,{name}:broken", *options.split(), "--repetitions", 1, "--workers", 0
    )
    assert result.exit_code == 1
    assert pd.read_csv("runs/bench/summary.csv")["agent"].tolist() == ["uniform", "max-pay"]
    assert "ValueError: <no weights>" in Page(tmp_path / "runs/bench/report.html").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --payments cheap,dear", "--payments must be prices in dollars"),
        ("run --datasets missing.csv", "'missing.csv' is not a file"),
        ("run --learner json:JSONDecoder(depth=3)", "cannot build json:JSONDecoder"),
        ("report .", "has no episodes.sqlite"),
    ],
)
def test_a_mistake_is_one_line(arguments, message, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["alp-bench", *arguments.split()])
    with pytest.raises(SystemExit, match=f"^Error: .*{message}.*$"):
        cli.main()


def test_help_imports_nothing_heavy():
    code = "import sys, alp_bench.cli; print({'pandas', 'numba', 'scipy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
