"""The notebook runs from top to bottom, and shows what its text says."""

import base64
import io
import re
from pathlib import Path

import nbformat
import numpy as np
from nbclient import NotebookClient
from PIL import Image
from traitlets.config import Config

NOTEBOOK = Path(__file__).parents[2] / "docs" / "first-agent.ipynb"
PICTURES = ("grade-picture", "ranking-picture", "duels-picture")


def outputs_of(notebook):
    return {cell.id: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}


def table_in(outputs):
    """Return the cells of each row of a Markdown table, without its head."""
    (output,) = outputs
    lines = [line for line in output.data["text/markdown"].splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines[2:]]


def interval(figure):
    mean, margin = map(float, figure.split("±"))
    return mean - margin, mean + margin


def assert_tells_its_story(notebook):
    shown = outputs_of(notebook)
    for output in (output for outputs in shown.values() for output in outputs):
        assert output.get("name") != "stderr", output.text

    before, after = re.findall(r"\d+\.\d+", shown["careful"][0].text)
    assert "exact" in shown["exploit"][0].data["text/plain"]
    assert 0 < float(after) < float(before)

    leaks = table_in(shown["leaks"])
    costs = [float(leak[0]) for leak in leaks]
    assert {len(leak) for leak in leaks} == {6}
    assert costs == sorted(costs, reverse=True)
    assert 0 < sum(costs) < float(before)

    losses = {part: interval(loss) for part, loss, _ in table_in(shown["grade"])}
    assert losses["all"][0] > 0
    assert shown["mistakes"][0].data["text/markdown"].count("the best move was") == 3

    rows = table_in(shown["tournament"])
    won = {name: interval(figure) for _, name, figure, *_ in rows}
    assert won.keys() == {"Threshold", "Careful", "tight", "equity", "expert"}
    assert won["Careful"][0] > won["Threshold"][1]
    assert {faults for *_, faults in rows} == {"0"}

    for name in PICTURES:
        (output,) = shown[name]
        picture = Image.open(io.BytesIO(base64.b64decode(output.data["image/png"])))
        is_coloured = np.ptp(np.asarray(picture.convert("RGB")), axis=2) > 20
        assert is_coloured.mean() > 0.03, name


def test_the_notebook_runs_and_writes_no_files(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # another would show no pictures in place
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(
        notebook,
        config=Config({"KernelManager": {"ip": "127.0.0.1"}}),
        resources={"metadata": {"path": tmp_path}},
    ).execute()
    assert_tells_its_story(notebook)
    assert list(tmp_path.iterdir()) == []


def test_the_stored_notebook_is_small_and_holds_the_outputs_of_one_run():
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbformat.validate(notebook)
    assert_tells_its_story(notebook)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert NOTEBOOK.stat().st_size < 300_000
