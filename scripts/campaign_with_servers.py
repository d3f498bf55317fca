"""A whole campaign against a real llama-server and a real Label Studio, both on loopback: `make servers`.

Usage: python scripts/campaign_with_servers.py FOLDER, which holds llama/, label-studio/ and model.gguf.
The texts are made up, and this script is the annotator, through Label Studio's API.
"""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import requests

from alp_agents.campaign import Campaign

WORDS = {
    "bad": ["awful", "broken", "useless", "flimsy", "faulty"],
    "good": ["great", "lovely", "sturdy", "perfect", "reliable"],
}
INTERFACE = """<View><Text name="review" value="$review"/>
<Choices name="label" toName="review"><Choice value="bad"/><Choice value="good"/></Choices></View>"""
QUIET = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}
KEYS = {"LLAMA_API_KEY": secrets.token_hex(20), "LABEL_STUDIO_KEY": secrets.token_hex(20)}
BUDGET, SECONDS_TO_START = 3.05, 900


@contextmanager
def server(command: list[Any], health: str, **variables: str) -> Iterator[str]:
    """The command ends in its option for the port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = Path(f"{Path(command[0]).name}.log")
    with log.open("w") as file:
        process = subprocess.Popen(
            [*command, str(port)], env=os.environ | variables, stdout=file, stderr=file
        )
    try:
        for _ in range(SECONDS_TO_START):
            assert process.poll() is None, log.read_text()
            with suppress(requests.RequestException):
                if requests.get(f"http://127.0.0.1:{port}/{health}", timeout=60).ok:
                    break
            time.sleep(1)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


def reviews(count: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    truth = rng.choice(list(WORDS), count)
    things = rng.choice(["lamp", "chair", "kettle", "phone", "tent", "watch"], count)
    texts = [
        "This {} is {} and {}.".format(thing, *rng.choice(WORDS[label], 2, False))
        for thing, label in zip(things, truth, strict=True)
    ]
    return pd.DataFrame({"id": [f"{number:03d}" for number in range(count)], "review": texts, "truth": truth})


def command(*arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    program = Path(sys.executable).with_name("alp-campaign")
    done = subprocess.run(
        [program, *arguments], env=os.environ | KEYS | variables, capture_output=True, text=True
    )
    print(
        "$ alp-campaign "
        f"{' '.join(arguments)}\n{done.stdout}{done.stderr.strip()[-400:] * bool(done.returncode)}",
        flush=True,
    )
    return done


class Studio:
    def __init__(self, address: str) -> None:
        self.address = address
        self.project = self.call("POST", "projects", title="Reviews", label_config=INTERFACE)["id"]

    def call(self, method: str, path: str, **body: Any) -> Any:
        headers = {"Authorization": f"Token {KEYS['LABEL_STUDIO_KEY']}"}
        response = requests.request(
            method, f"{self.address}/api/{path}", json=body or None, headers=headers, timeout=300
        )
        response.raise_for_status()
        return response.json()

    def tasks(self) -> list[dict[str, Any]]:
        return list(
            self.call("GET", f"projects/{self.project}/export?exportType=JSON&download_all_tasks=true")
        )

    def annotate(self, truth: pd.Series) -> int:
        """Every open task, but the project's first is skipped. Returns how many got a label."""
        waiting = [task for task in self.tasks() if not task["annotations"]]
        for task in waiting:
            value = {"choices": [truth[task["data"]["id"]]]}
            result = [{"from_name": "label", "to_name": "review", "type": "choices", "value": value}]
            self.call(
                "POST",
                f"tasks/{task['id']}/annotations",
                result=result * (task["id"] > 1),
                was_cancelled=task["id"] == 1,
            )
        return sum(task["id"] > 1 for task in waiting)


def play(llama: str, studio: Studio) -> None:
    items, new = reviews(60, seed=0), reviews(100, seed=1)
    items.drop(columns="truth").to_csv("items.csv", index=False)
    new.drop(columns="truth").to_csv("new.csv", index=False)
    model = f"model=smol, base_url={llama}/v1, api_key_env=LLAMA_API_KEY, input_price=0.1, output_price=0.4"
    team = f"price=0.1, trusted=true, label_studio={studio.address}, project={studio.project}"
    sources = [
        "--source",
        f"llm({model}, concurrency=2, timeout=600)",
        "--source",
        f"team({team}, api_key_env=LABEL_STUDIO_KEY)",
    ]
    question = ["--classes", "bad,good", "--instructions", "Is this product review bad or good?"]
    command(
        "start", "c", "--items", "items.csv", "--budget", str(BUDGET), *question, *sources
    ).check_returncode()
    command("run", "c", "--dry-run").check_returncode()
    for variable in KEYS:
        assert f"refused the key in {variable}" in command("run", "c", **{variable: "wrong"}).stderr

    command("run", "c").check_returncode()
    n_tasks = len(studio.tasks())
    personal_token = studio.call("POST", "token/")["token"]
    command("run", "c", LABEL_STUDIO_KEY=personal_token).check_returncode()
    assert len(studio.tasks()) == n_tasks > 0, "posting twice made duplicates"
    n_annotations = 0
    while Campaign("c").accounts().open_batches:
        n_annotations += studio.annotate(items.set_index("id")["truth"])
        command("run", "c").check_returncode()

    command("status", "c").check_returncode()
    command("predict", "c", "new.csv").check_returncode()
    status = Campaign("c").status()
    accuracy = (pd.read_csv("predictions.csv")["label"] == new["truth"]).mean()
    assert status.ending and status.money.spent <= BUDGET and not status.money.unconfirmed
    assert status.sources["used"]["llm"] == status.sources["answers"]["llm"] > 0
    assert status.sources["answers"]["team"] == n_annotations and len(status.workers) == 1
    assert not any(key.encode() in file.read_bytes() for key in KEYS.values() for file in Path("c").iterdir())
    assert accuracy >= 0.8
    print(f"Passed. The model is right on {accuracy:.0%} of 100 new reviews.")


if __name__ == "__main__":
    tools = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as servers:
        serve = [
            tools / "llama/bin/llama-server",
            "-m",
            tools / "model.gguf",
            *["-t", "1", "-c", "2048", "--offline", "--no-ui", "--host", "127.0.0.1", "--port"],
        ]
        llama = servers.enter_context(server(serve, "health", LLAMA_API_KEY=KEYS["LLAMA_API_KEY"]))
        start = [
            tools / "label-studio/bin/label-studio",
            "start",
            "--data-dir",
            folder,
            "--user-token",
            KEYS["LABEL_STUDIO_KEY"],
            "--password",
            secrets.token_hex(8),
        ]
        start += [
            "--username",
            "annotator@example.org",
            "--enable-legacy-api-token",
            "--no-browser",
            "--internal-host",
            "127.0.0.1",
            "-p",
        ]
        address = servers.enter_context(server(start, "health", LABEL_STUDIO_BASE_DATA_DIR=folder, **QUIET))
        play(llama, Studio(address))
