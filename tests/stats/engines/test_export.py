"""An exported script runs in plain R and gives the fit's numbers."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from tests.stats.data import MIXED, simulated
from tests.stats.inference.data import nearly_steady

RSCRIPT = str(Path(sys.prefix, "bin", "Rscript"))
CODE = "file.create('ran')"
LEVELS = {"p": f'\\");{CODE};("', "q": "=1+1, é 字\nNA", "r": "NA"}
DATA = simulated().assign(
    **{f"{CODE}\\": lambda d: d["a"].map(LEVELS), "if": lambda d: d["subject"]}, n=3, k=lambda d: d["y"] + d["ceiling"]
)
FITS = {
    "reference": (MIXED, {"reference": {"a": "r"}}),
    "sum": ("y ~ a * b + (1 + b | subject)", {"contrasts": "sum"}),
    "uncorrelated": ("y ~ scale(x) + (1 + x + b || subject)", {}),
    "nested": ("y ~ x + (1 + x || subject) + (1 | subject:b)", {}),
    "counts": ("cbind(k, n - k) ~ 0 + a + I(x > 0)", {}),
    "penalised": ("ceiling ~ b:a + a + b + (1 | subject)", {"penalty": "auto"}),
    "penalised, reordered": ("ceiling ~ b:a + a + (1 | subject)", {"penalty": "auto"}),
    "penalised, plain": ("ceiling ~ a + x + I(2 * x)", {"penalty": "auto"}),
    "quadrature": ("y ~ a + (1 | subject)", {"quadrature": True}),
    "quadrature, penalised": ("ceiling ~ a + (1 | subject)", {"quadrature": True}),
    "gaussian": ("log(rt) ~ a + (1 + x | subject)", {"family": "gaussian"}),
    "ordinal": ("rating ~ b + (1 + x || subject)", {"family": "ordinal"}),
    "odd names": (f"y ~ `{CODE}\\` + (1 | if)", {}),
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """Every script, sourced in one R process."""
    root = tmp_path_factory.mktemp("exports")
    fits = {name: rl.fit(formula, DATA, **options) for name, (formula, options) in FITS.items()}
    fits["pooled"] = rl.default_model(nearly_steady()[0], "approach")
    fits["pooled, penalised"] = fits["pooled"].update(penalty=True)
    for name, fit in fits.items():
        fit.export(root / name)
    runner = """for (path in Sys.glob("*/fit.R")) local({
      source(path, local = TRUE, chdir = TRUE)
      write.csv(cbind(estimates[, 1:2], loglik), file.path(dirname(path), "found.csv"), row.names = FALSE)
    })"""
    (root / "all.R").write_text(runner)
    done = subprocess.run([RSCRIPT, "all.R"], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return root, fits


@pytest.mark.r
@pytest.mark.parametrize("name", [*FITS, "pooled", "pooled, penalised"])
def test_the_script_gives_the_fit(ran, name):
    root, fits = ran
    wanted = fits[name].coef[["estimate", "se"]].assign(loglik=fits[name].loglik)
    np.testing.assert_allclose(pd.read_csv(root / name / "found.csv"), wanted, atol=1e-3)
    assert not (root / name / "ran").exists()


@pytest.mark.r
def test_the_script_runs_from_any_folder_and_at_ceiling(tmp_path):
    script = rl.fit("ceiling ~ a + (1 | subject)", DATA, penalty=None).export(tmp_path / "for the reviewer")
    done = subprocess.run([RSCRIPT, str(script)], capture_output=True, text=True)
    assert done.returncode == 0 and "Fixed effects" in done.stdout
    assert "Separation: a = r is at 100%" in script.read_text()


def test_only_the_fitted_rows_and_columns_are_exported(tmp_path):
    rl.fit(MIXED, DATA.assign(y=DATA["y"].mask(DATA.index < 2))).export(tmp_path)
    data = pd.read_csv(tmp_path / "data.csv", float_precision="round_trip")
    assert set(data) == {"y", "a", "x", "subject", "item"} and data["x"].tolist() == DATA["x"][2:].tolist()


def test_cells_that_share_a_name_stay_apart(tmp_path):
    data = DATA.assign(g=DATA["b"].map({"left": "u:v", "right": "u"}), h=np.where(DATA["a"] == "p", "w", "v:w"))
    rl.fit("y ~ x + (1 | g:h)", data).export(tmp_path)
    assert pd.read_csv(tmp_path / "data.csv")["g_h"].nunique() == 4
