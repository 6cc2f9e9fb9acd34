"""The command line on files, beside its peers, and on shapes that strain it."""

import sys

from benchmarks import peers
from benchmarks.data import dataset
from benchmarks.shapes import SHAPES
from benchmarks.timing import BIN, POLICY, gate, heading, process, row, times

TEN_MILLION = 10_000_000


def against_peers() -> None:
    heading(
        "Files",
        "Input",
        "fairness-checks",
        "Bare DuckDB",
        "Bare Polars",
        "aedt-audit",
        "pandas script",
        "Fairlearn",
    )
    for rows, suffix in ((10_000, "csv"), (TEN_MILLION, "csv"), (TEN_MILLION, "parquet")):
        path = dataset("ordinary", rows, suffix)
        ours = gate(path)

        def peer(name, path=path, ours=ours):
            return times(process(sys.executable, peers.__file__, name, path), ours)

        audit = [
            "summary",
            path,
            "--outcome",
            "hired",
            "--race",
            "race",
            "--significance",
            "--format",
            "html",
        ]
        aedt = times(process(BIN / "aedt-audit", *audit), ours) if suffix == "csv" else "reads no Parquet"
        fairlearn = "not run" if (rows, suffix) == (TEN_MILLION, "csv") else peer("fairlearn")
        row(f"{rows:,}-row {suffix}", ours, peer("duckdb"), peer("polars"), aedt, peer("script"), fairlearn)


def large_shapes() -> None:
    heading("Ten million rows", "Shape", "CSV", "Parquet")
    ordinary = {suffix: gate(dataset("ordinary", TEN_MILLION, suffix)) for suffix in ("csv", "parquet")}
    row("ordinary", *ordinary.values())
    for name in ("500 groups", "5,000 segments", "8 attributes, 6 stages", "above: median"):
        shape, policy = SHAPES[name]
        row(
            name,
            *(
                times(gate(dataset(shape, TEN_MILLION, form), policy), base)
                for form, base in ordinary.items()
            ),
        )
    joined = []
    for form, base in ordinary.items():
        attributes = {"path": str(dataset("people", TEN_MILLION, form)), "key": "id"}
        policy = {**POLICY, "data": {"attributes": attributes}}
        joined.append(times(gate(dataset("decisions", TEN_MILLION, form), policy), base))
    row("joined to 10 million people", *joined)
    row(
        "100 million rows",
        "",
        times(gate(dataset("ordinary", 10 * TEN_MILLION, "parquet")), ordinary["parquet"]),
    )
