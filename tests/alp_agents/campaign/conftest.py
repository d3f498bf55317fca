import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from alp_agents.campaign import Campaign
from alp_agents.campaign.cli import app


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def items():
    """Ids are 000, 001 and so on. The true class is the sign of x."""
    rng = np.random.default_rng(0)

    def make(count=200):
        ids = [f"{number:03d}" for number in range(count)]
        return pd.DataFrame({"id": ids, "x": rng.normal(size=count), "y": rng.normal(size=count)}).round(3)

    return make


@pytest.fixture
def start(items):
    """By default, a campaign in the folder c whose batches are the next ten items at $0.10."""

    def make(table=None, **settings):
        usual = {"classes": ["no", "yes"], "payments": [0.1, 0.5], "budget": 10, "agent": "min-pay"}
        usual |= {"batch_size": 10, "keep_order": True}
        return Campaign.start("c", items() if table is None else table, **usual | settings)

    return make


@pytest.fixture
def answers():
    """True answers for a batch, each kept with the chance `quality`."""
    rng = np.random.default_rng(1)

    def make(batch, quality=1.0):
        says_yes = (batch.items["x"].astype(float) > 0) ^ (rng.random(len(batch.items)) > quality)
        return pd.DataFrame({"id": batch.items["id"], "label": np.where(says_yes, "yes", "no")})

    return make


@pytest.fixture
def run():
    def invoke(command, *arguments, exit_code=0):
        result = CliRunner().invoke(app, [*command.split(), *arguments], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    return invoke


@pytest.fixture
def serve():
    """Starts a server on loopback. Its function gives each reply's status, JSON and any headers."""
    servers = []

    def start_server(respond):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, reply, *headers = respond(self.path, self.headers, json.loads(body or "null"))
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in (("Content-Type", "application/json"), *headers):
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(json.dumps(reply).encode())

            do_GET = do_POST

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start_server
    for server in servers:
        server.shutdown()
        server.server_close()
