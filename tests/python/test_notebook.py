"""The example notebook, in a real kernel."""

import signal
from pathlib import Path

import nbformat
from nbclient import NotebookClient

EXAMPLE = Path(__file__).parents[2] / "docs/tutorials/notebook.ipynb"


def run(notebook, folder, client=NotebookClient):
    return client(notebook, timeout=600, resources={"metadata": {"path": str(folder)}}).execute()


def test_the_example_runs_and_its_results_show_themselves(tmp_path):
    cells = run(nbformat.read(EXAMPLE, 4), tmp_path).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    pages = [output.data["text/html"] for output in outputs if output.output_type == "execute_result"]
    assert ["<img" in page for page in pages] == [True] * 3
    assert "The fit found a maximum." in pages[0]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert (tmp_path / "runs.html").exists()


def test_a_long_call_shows_progress_which_goes_when_it_is_stopped(tmp_path):
    shown = []

    class Interrupting(NotebookClient):
        def process_message(self, message, *arguments):
            if (page := message["content"].get("data", {}).get("text/html")) is not None:
                shown.append(page)
                if sum("1,000,000,000" in own for own in shown) == 1 and page:
                    self.km.provisioner.process.send_signal(signal.SIGINT)
            return super().process_message(message, *arguments)

    code = """import bellfit
try:
    bellfit.toys(true={"mean_x": 0, "sigma_x": 1}, events=1000, sets=10**9, summary=True, device="cpu")
except KeyboardInterrupt:
    pass"""
    run(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), tmp_path, Interrupting)
    assert shown[0].startswith("<progress")
    assert shown[-1] == ""
