#!/usr/bin/env bash
# Runs the README's example, a benchmark and a campaign on the newest versions of the dependencies, without
# the pins. A warning that users would see is a failure.
# Usage: scripts/check_newest.sh [PYTHON]
set -euo pipefail
python=${1:-python3}
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

"$python" -m venv "$folder/venv"
cd "$folder"
unset PYTHONPATH
export PATH="$folder/venv/bin:$PATH" PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
pip install --no-compile --only-binary :all: "$checkout"

cat > tables.py <<'PYTHON'
import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
truth = rng.integers(2, size=600)
table = pd.DataFrame(
    {
        "id": [f"{number:04}" for number in range(600)],
        "text": [f"{['dull', 'fine'][label]} film from Zürich, seen {rng.integers(500)} times" for label in truth],
        "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=600), "D")).strftime("%d.%m.%Y"),
        "time": [f"{hour}:30" for hour in rng.integers(24, size=600)],
        "kind": rng.choice(["short", "long"], 600),
        "cost": rng.integers(1, 900, size=600) / 100,
        "label": np.array(["no", "yes"])[truth],
    }
)
table.to_csv("labeled.csv", index=False, sep=";", decimal=",", encoding="cp1252")
table.drop(columns="label").to_parquet("items.parquet")
PYTHON
cat > answer.py <<'PYTHON'
import pandas as pd

batch = pd.read_csv("batch.csv", dtype=str)
batch["label"] = batch["text"].str.contains("fine").map({False: "no", True: "yes"})
batch[["id", "label"]].to_json("results.jsonl", orient="records", lines=True)
PYTHON
awk '/^```python/ {inside = 1; next} inside && /^```/ {exit} inside' "$checkout/README.md" > example.py

run() {
  if ! PYTHONWARNINGS=error::FutureWarning "$@" > output.txt 2>&1 || grep -q 'Warning:' output.txt; then
    cat output.txt
    echo "Failed on the newest versions: $*"
    exit 1
  fi
}
run python example.py
run python tables.py
for command in alp-bench alp-campaign alp-train; do run "$command" --help; done
(alp-campaign start 2>&1 || true) | grep -q 'Missing argument'
run alp-bench run --agents uniform,alp-bayes --datasets labeled.csv --exclude id --markets concave --budget 20 --repetitions 2
run alp-bench allocation --tasks 50 --repetitions 2
run alp-campaign allocate labeled.csv --budget 5000
run alp-campaign start job --items items.parquet --id-column id --classes no,yes --payments 0.02,0.14 --budget 20
for _ in 1 2 3 4; do
  run alp-campaign next job --out batch.csv
  run python answer.py
  run alp-campaign add job results.jsonl --id-column id --label-column label
  rm batch.csv
done
run alp-campaign status job
run alp-campaign export job --out labels.csv --predict
echo "The newest versions work on $(python --version):" \
  "$(pip freeze | grep -iE '^(gymnasium|numba|numpy|pandas|scikit-learn|typer)==' | xargs)"
