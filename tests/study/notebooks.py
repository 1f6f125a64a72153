"""Editing notebooks, and running them as JupyterLab does, in one warm kernel."""

import threading
from concurrent.futures import ThreadPoolExecutor

import nbformat
from jupyter_core.utils import run_sync

from reasonlab.study.running.kernel import Kernel

NAMES = ["01_items", "02_collect", "03_trials", "04_fits", "05_figures", "06_report"]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def edit_cell(project, name, old, new):
    """Replace a line of code in one of the project's notebooks."""
    path = project / "notebooks" / f"{name}.ipynb"
    notebook = nbformat.read(path, 4)
    (cell,) = [cell for cell in notebook.cells if cell.cell_type == "code" and old in cell.source]
    cell.source = cell.source.replace(old, new)
    nbformat.write(notebook, path)


def write_notebook(path, *cells):
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), path)


def on_its_own_thread(method):
    """Playwright keeps an event loop running here. Sockets that are used with and without it can lose a reply."""

    def called(lab, *arguments):
        if threading.current_thread().name.startswith("lab"):
            return method(lab, *arguments)
        return lab.thread.submit(method, lab, *arguments).result()

    return called


class Lab(Kernel):
    """It also stands in for the runner's own kernel, which would take seconds to start."""

    call, execute = on_its_own_thread(Kernel.call), on_its_own_thread(Kernel.execute)

    def __init__(self, folder):
        self.thread = ThreadPoolExecutor(1, "lab")
        on_its_own_thread(Kernel.__init__)(self, folder)

    def close(self, patient=False):
        self.cell("__import__('reasonlab.study.project').study.project._stop_recording()")

    @on_its_own_thread
    def shut_down(self):
        super().close()

    @on_its_own_thread
    def cell(self, source):
        """Run one cell, and return its warnings. An error in it is raised."""
        self.wait()
        printed = []
        reply = run_sync(self.client.execute_interactive)(source, output_hook=lambda said: printed.append(said))
        if reply["content"]["status"] != "ok":
            raise RuntimeError(f"{reply['content']['ename']}: {reply['content']['evalue']}")
        return "".join(said["content"]["text"] for said in printed if said["content"].get("name") == "stderr")

    def run(self, project, *names, cells=None):
        """Run All in each notebook, or only its first ``cells``. Returns the warnings."""
        said = ""
        for name in names:
            self.cell(f"%reset -f\nimport os; os.chdir({str(project / 'notebooks')!r})")
            self.close()
            notebook = nbformat.read(project / "notebooks" / f"{name}.ipynb", 4)
            for source in [cell.source for cell in notebook.cells if cell.cell_type == "code"][:cells]:
                said += self.cell(source)
        return said
