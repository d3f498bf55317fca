"""The public sets, from a server on this machine."""

import gzip
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

from alp_gym import InputError
from alp_gym.datasets import load_task
from alp_gym.datasets.download import checksum, fetch
from alp_gym.datasets.public import PUBLIC_SETS
from alp_gym.datasets.recorded import RECORDED, load_recorded

SHARED = Path(__file__).parents[4] / "shared" / "data" / "recorded"
SONGS = b"id,tempo,class\na.mp3,1.5,pop\nb.mp3,2.5,jazz\n"
VOTES = b"WorkerID,Input.song,Answer.pred_label\rA1,a.mp3,pop\rA1,a.mp3,jazz\rA2,b.mp3,pop\rA2,a.mp3,polka"
MADE_UP = {
    "headlines": (
        [
            b'query,query_raw,ref_answer,gpt-4o\nq,"Q: Gold up\nA:",up,up\n',
            b"query,query_raw,ref_answer,gpt-4o\nq,Q: Dips A:,down,?\n",
        ],
        [("Gold up", "up", "gpt-4o", "up")],
    ),
    "babe": (
        [
            b"text;label_bias\nSo, bad!;Biased\nFine;Non-biased\nAlone;Biased\n",
            b"text,label,gpt_4_label\nso bad,0,0\nFine,0,?\n",
        ],
        [("So, bad!", "1", "gpt_4", "0")],
    ),
    "appendicitis": (
        [
            b'abstractId,title,abstract,pmid\n1,\xc9tude.,"A \\"b\\"<br />c",11\n2,T,U,12\n3,V,W,13\n',
            b"WorkerId,PMID,AbstractId,Question1,Question2,Question3,Question4,Relevant,Honeypot\n"
            b"A,11,1,Yes,10,CantTell,Yes,1,0\nB,11,1,Yes,9,Yes,Yes,1,0\nA,12,2,Yes,NoInfo,Yes,Yes,0,0\n"
            b"B,99,2,No,-,-,-,0,0\nA,13,3,No,-,-,-,0,1\n",
        ],
        [
            ("T U", "0", "mturk", "1"),
            ('Étude. A "b" c', "1", "mturk", "0"),
            ('Étude. A "b" c', "1", "mturk", "1"),
        ],
    ),
    "music": ([SONGS, VOTES], [("1.5", "pop", "mturk", "pop"), ("2.5", "jazz", "mturk", "pop")]),
}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """What the mirror serves, by path. Each file is served only once."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = files.pop(self.path[1:], None)
            self.send_response(404 if content is None else 200)
            self.send_header("Content-Length", str(len(content or b"")))
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("ALP_GYM_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("ALP_GYM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield files
        server.shutdown()


@pytest.fixture
def small_music(served, monkeypatch):
    items = b"id,tempo,truth\n29,2.5,jazz\n524,1.5,pop\n"
    answers = (
        b"id,source,worker,label\n29,mturk,7,pop\n524,mturk,24,pop\n29,expert,0,jazz\n524,expert,0,pop\n"
    )
    monkeypatch.setitem(
        PUBLIC_SETS, "music", replace(PUBLIC_SETS["music"], checksum=checksum(items, answers))
    )
    served.update(zip(PUBLIC_SETS["music"].files, [SONGS, VOTES], strict=True))


@pytest.mark.skipif(not SHARED.is_dir(), reason="the published files in ../shared/data/recorded are missing")
@pytest.mark.parametrize("name", RECORDED)
def test_the_published_files_give_the_reference_tables(served, name):
    folder = SHARED / name
    for file in PUBLIC_SETS[name].files:
        served[file] = gzip.decompress((folder / "origin" / f"{file.split('/', 3)[3]}.gz").read_bytes())
    tables = {"sources": folder / "sources.csv", "answers": folder / "answers.csv.gz"}
    reference = load_recorded(folder / "items.csv.gz", target="truth", **tables)
    assert load_recorded(name).digest() == reference.digest()
    assert pd.read_csv(fetch(name).items).equals(pd.read_csv(folder / "items.csv.gz"))


@pytest.mark.parametrize("name", RECORDED)
def test_made_up_files_follow_each_sets_rules(tmp_path, name):
    contents, expected = MADE_UP[name]
    for number, content in enumerate(contents):
        (tmp_path / str(number)).write_bytes(content)
    items, answers = PUBLIC_SETS[name].build(tmp_path / "0", tmp_path / "1")
    rows = items.merge(answers, on="id").drop(columns=["id", "worker"])
    by_expert = rows["source"] == "expert"
    assert sorted(rows[~by_expert].itertuples(index=False, name=None)) == expected
    assert rows["label"][by_expert].tolist() == items["truth"].tolist()
    assert len(items) == 2


def test_a_set_is_downloaded_once_with_credit_and_progress(small_music, capsys):
    recorded = load_recorded("music")
    shown = capsys.readouterr().err
    assert "Rodrigues, Pereira and Ribeiro" in shown and "100%" in shown
    assert [(s.name, s.price, s.trusted) for s in recorded.sources] == [
        ("mturk", 0.05, False),
        ("expert", 0.5, True),
    ]
    assert recorded.budget == 100
    assert load_task("music") is recorded.task
    assert load_recorded("music", positive="jazz").task.classes == ("pop", "jazz")
    assert capsys.readouterr().err == ""


def test_sources_picks_and_prices_some_of_a_sets(small_music):
    recorded = load_recorded("music", sources=[{"source": "expert", "price": 2}])
    assert (recorded.sources[0].price, recorded.answer_sources.tolist()) == (2, [0, 0])
    with pytest.raises(InputError, match=r"no source 'gpt'.*'mturk', 'expert'"):
        load_recorded("music", sources=[{"source": "gpt", "price": 2}])


def test_a_damaged_cache_is_downloaded_again(small_music, served):
    files = dict(served)
    digest = load_recorded("music").digest()
    fetch("music").answers.write_text("id,source\n")
    served.update(files)
    assert load_recorded("music").digest() == digest


@pytest.mark.parametrize(
    ("votes", "message"),
    [(None, "HTTP 404"), (b"<html>Sign in</html>", "not the published ones"), (VOTES[:-35], "checksum")],
)
def test_a_wrong_download_is_refused_and_not_kept(small_music, served, tmp_path, votes, message):
    served[PUBLIC_SETS["music"].files[1]] = votes
    with pytest.raises(InputError, match=message):
        load_recorded("music")
    assert not (tmp_path / "cache").exists()


def test_being_offline_is_explained(served, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALP_GYM_MIRROR", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(InputError, match=r"cannot download 'babe'.*needs the internet once"):
            load_recorded("babe")
