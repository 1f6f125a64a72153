"""``reasonlab fit``."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from reasonlab.errors import ReasonlabError
from reasonlab.files.atomic import write
from reasonlab.files.values import typed_table
from reasonlab.stats.engines import ENGINES
from reasonlab.stats.families import FAMILIES
from reasonlab.stats.fit_options import OPTIMIZERS, TESTS
from reasonlab.stats.fitting import fit
from reasonlab.stats.formula.terms import parse
from reasonlab.stats.inference.likelihood_ratio import compare, cross_check
from reasonlab.stats.model.variables import CONTRASTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("formula", help="as in lme4: 'correct ~ approach + (1 | item)'")
    parser.add_argument("table", type=Path, help="a trial table, or any CSV, workbook, JSON or Parquet file")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--reference", nargs=2, metavar=("FACTOR", "LEVEL"), help="a reference level", **repeated)
    parser.add_argument("--contrasts", choices=CONTRASTS, default="treatment")
    parser.add_argument("--family", choices=FAMILIES, default="binomial")
    parser.add_argument("--engine", choices=ENGINES, default="native")
    parser.add_argument("--optimizer", choices=OPTIMIZERS, help="for lme4 (default: bobyqa)")
    parser.add_argument(
        "--penalty", metavar="auto|none|SD", default="auto", help="a normal prior (default: under separation)"
    )
    parser.add_argument("--test", choices=TESTS, default="t", help="t allows for few people or items; z is lme4's")
    parser.add_argument("--quadrature", action="store_true", help="integrate over a single random effect exactly")
    parser.add_argument("--include", metavar="REASON", help="use rows excluded for this reason", **repeated)
    parser.add_argument("--against", metavar="FORMULA", help="a smaller model to test against", **repeated)
    parser.add_argument("--cross-check", action="store_true", help="show both engines side by side")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the tables, the data and an R script")


def run(args: argparse.Namespace) -> None:
    formula, reference = parse(args.formula), dict(args.reference)
    smaller = [parse(text) for text in args.against]
    if len(reference) < len(args.reference):
        raise ReasonlabError("a factor has one reference level", place="--reference")
    try:
        penalty = (
            {"auto": "auto", "none": None}[args.penalty] if args.penalty in ("auto", "none") else float(args.penalty)
        )
    except ValueError:
        raise ReasonlabError(f"expected auto, none or a number, not {args.penalty!r}", place="--penalty") from None
    data = typed_table(args.table)
    try:
        passed = ("contrasts", "family", "engine", "optimizer", "include", "test", "quadrature")
        options = {name: getattr(args, name) for name in passed}
        result = fit(formula, data, reference=reference, penalty=penalty, **options)
    except ReasonlabError as error:
        raise ReasonlabError(error.cause, args.table, error.place) from None
    result = result.with_notes(*data.attrs.get("notes", ()))
    tables = {"coefficients": result.table()}
    if formula.random:
        tables["random-effects"] = result.random_table()
    if smaller:
        tables["comparison"] = compare(*map(result.update, smaller), result)
    if args.cross_check:
        tables["cross-check"] = cross_check(result)
    print(
        *(table for name, table in tables.items() if name != "random-effects" or len(result.correlations)), sep="\n\n"
    )
    if args.out:
        for name, table in tables.items():
            write(args.out / f"{name}.csv", table.to_csv())
            write(args.out / f"{name}.tex", table.to_latex())
        result.export(args.out)
