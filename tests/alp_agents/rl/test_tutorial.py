from pathlib import Path

import matplotlib
import nbformat
import pytest

NOTEBOOK = nbformat.read(Path(__file__).parents[3] / "docs" / "tutorial.ipynb", as_version=4)
CELLS = [cell for cell in NOTEBOOK.cells if cell.cell_type == "code"]


def test_stored_run_is_whole_and_clean():
    assert [cell.execution_count for cell in CELLS] == list(range(1, len(CELLS) + 1))
    outputs = [output for cell in CELLS for output in cell.outputs]
    assert not [
        output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"
    ]


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_cells_run_at_a_small_size(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {}
    for cell in CELLS:
        exec(
            cell.source.replace("parallel=True", "parallel=False").replace(
                "quiet=True)\nboard", "workers=0)\nboard"
            ),
            names,
        )
        names |= {"STEPS": 1, "REPETITIONS": 1}
    assert set(names["board"]["agent"]) == {"uniform", "alp-mtr-fast", "alp-bayes", "ppo", "mine"}
