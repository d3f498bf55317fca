#!/usr/bin/env bash
# Installs the project into a new environment outside the checkout, and uses it as the README says.
# Usage: scripts/check_install.sh [PYTHON] [wheel|git] [EXTRAS, such as rl,cluster]
set -euo pipefail
python=${1:-python3} source=${2:-wheel} extras=${3:-}
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

"$python" -m venv "$folder/venv"
cd "$folder"
export PATH="$folder/venv/bin:$PATH" PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
if [ "$source" = git ]; then
  url="git+file://localhost$checkout"
else
  pip wheel --no-deps --wheel-dir . "$checkout"
  url="file://$(echo "$folder"/*.whl)"
fi
pip install --no-compile --constraint "$checkout/constraints.txt" "alp-gym${extras:+[$extras]} @ $url"

awk '/^```/ {inside = /python/; next} inside' "$checkout/README.md" > example.py
python example.py
python -c "
from importlib.resources import files
assert all((files(name) / 'py.typed').is_file() for name in ('alp_gym', 'alp_agents', 'alp_bench'))"
# alp-mtr would take minutes, were its episodes not in the package.
timeout 120 alp-bench run --agents uniform,alp-mtr,ppo,dqn --datasets mushroom --markets concave --repetitions 2
(echo id,length; for id in $(seq 100); do echo "$id,$((id * 37 % 20))"; done) > items.csv
alp-campaign start job --items items.csv --classes no,yes --payments 0.02,0.14 --budget 10
alp-campaign next job --out batch.csv
awk -F, 'NR == 1 {print "id,label"} NR > 1 {print $1 "," ($2 > 9 ? "yes" : "no")}' batch.csv > results.csv
alp-campaign add job results.csv
alp-campaign status job > /dev/null
if [[ "$extras" == *rl* ]]; then
  alp-train ppo --steps 2000 --evaluation-episodes 1
else
  (alp-train ppo 2>&1 || true) | grep 'pip install ".\[rl\]"'
fi
echo "The $source install works on $(python --version)."
