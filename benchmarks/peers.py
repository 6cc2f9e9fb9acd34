"""The same three tables by other means. As a script: peers.py script|fairlearn|duckdb|polars FILE."""

import sys

GROUPINGS = [["sex"], ["race"], ["sex", "race"]]


def script(frame):
    """What an engineer would write with pandas and SciPy."""
    from scipy.stats import fisher_exact

    for columns in GROUPINGS:
        counts = frame.groupby(columns, observed=True)["hired"].agg(["sum", "count"])
        y, m = counts.iloc[(counts["sum"] / counts["count"]).argmax()]
        yield [(x / n / (y / m), fisher_exact([[x, n - x], [y, m - y]]).pvalue) for x, n in counts.to_numpy()]


def fairlearn(frame):
    from fairlearn.metrics import MetricFrame, selection_rate

    for columns in GROUPINGS:
        hired = frame["hired"]
        yield MetricFrame(
            metrics=selection_rate, y_true=hired, y_pred=hired, sensitive_features=frame[columns]
        ).ratio()


def fairlearn_error_rates(frame):
    from fairlearn.metrics import MetricFrame, false_positive_rate, true_positive_rate
    from sklearn.metrics import precision_score

    rates = {"tpr": true_positive_rate, "fpr": false_positive_rate, "ppv": precision_score}
    for columns in GROUPINGS:
        yield MetricFrame(
            metrics=rates, y_true=frame["repaid"], y_pred=frame["hired"], sensitive_features=frame[columns]
        ).ratio()


if __name__ == "__main__":
    peer, path = sys.argv[1:]
    if peer == "duckdb":
        import duckdb

        print(duckdb.sql(f"SELECT sex, race, hired, count(*) FROM '{path}' GROUP BY ALL").fetchall())
    elif peer == "polars":
        import polars as pl

        scan = pl.scan_csv if path.endswith(".csv") else pl.scan_parquet
        print(scan(path).group_by("sex", "race", "hired").len().collect(engine="streaming").rows())
    else:
        import pandas as pd

        needed = ["sex", "race", "hired"]
        data = (
            pd.read_csv(path, usecols=needed)
            if path.endswith(".csv")
            else pd.read_parquet(path, columns=needed)
        )
        print(list({"script": script, "fairlearn": fairlearn}[peer](data)))
