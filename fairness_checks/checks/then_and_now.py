"""Who is in this batch, beside who was in a baseline."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fairness_checks.counting.cells import Floats
from fairness_checks.history.earlier import Count, align
from fairness_checks.judging.lines import divide, plain
from fairness_checks.judging.pair_findings import Located
from fairness_checks.judging.tally import Tally, table_key
from fairness_checks.result import Finding, GroupRow, Status
from fairness_checks.stats.fisher import fisher_two_sided
from fairness_checks.wording import UNKNOWN_LABEL, counted

# A share has moved when it is significantly this far from what it was.
_MATERIAL_SHIFT = 0.05


class ThenAndNow:
    """`now` has a line for each group of either run, and `then` the baseline's counts on the same lines."""

    def __init__(self, own: Tally, earlier: Sequence[Count]) -> None:
        self.now, self.then = align(own, earlier)
        tables = set(map(table_key, own.heads))
        self._vanished = [count.head for count in earlier if table_key(count.head) not in tables]

    def shares(self) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """Each line's share of its table's rows, and each unknown bucket's."""
        runs = {"share": self.now, "baseline_share": self.then}
        return (
            {key: divide(run.total, run.rows[run.table]) for key, run in runs.items()},
            {key: divide(run.unknown_total, run.rows) for key, run in runs.items()},
        )

    def unmatched_rows(self) -> list[list[GroupRow]]:
        """Each table's groups that are in one run only."""
        now, (shares, _) = self.now, self.shares()
        rows: list[list[GroupRow]] = [[] for _ in now.heads]
        at = np.flatnonzero((now.total == 0) | (self.then.total == 0))
        figures = {
            "total": now.total,
            "selected": now.selected,
            "rate": divide(now.selected, now.total),
            **shares,
        }
        for line, *values in zip(plain(at), *(plain(each[at]) for each in figures.values()), strict=True):
            row = {"group": now.labels[line], "unknown": False, **dict(zip(figures, values, strict=True))}
            rows[now.table[line]].append(row)
        return rows

    def vanished_tables(self) -> list[str]:
        return list(dict.fromkeys(head.title for head in self._vanished))

    def findings(self, alpha: float) -> Located:
        now, then = self.now, self.then
        level = alpha / (len(now.table) + len(now.heads))
        rows, old_rows = now.rows[now.table], then.rows[now.table]
        p = fisher_two_sided(now.total, rows, then.total, old_rows)
        (share, old), (unknown, old_unknown) = (each.values() for each in self.shares())
        moved = (p < level) & (np.abs(share - old) >= _MATERIAL_SHIFT)
        new, gone = (then.total == 0) & (old_rows > 0), now.total == 0
        for line in plain(np.flatnonzero(moved | new | gone)):
            table, group = int(now.table[line]), now.labels[line]
            status: Status = "pass"
            if new[line]:
                code, status = "no_evidence", "warn"
                text = f"{group} is not in the baseline, so its ratio has nothing to be compared with"
            elif gone[line]:
                code, status = "group_missing", "warn" if p[line] < level else "pass"
                text = (
                    f"{group} had {counted(int(then.total[line]), 'row')} in the baseline, and has none now"
                )
            else:
                code, text = (
                    "mix_changed",
                    f"{group} went from {old[line]:.1%} to {share[line]:.1%} of the rows",
                )
            message = f"{now.heads[table].title}: {text}"
            yield table, Finding(code=code, status=status, message=message, group=group)

        p = fisher_two_sided(now.unknown_total, now.rows, then.unknown_total, then.rows)
        for table in plain(np.flatnonzero((p < level) & (np.abs(unknown - old_unknown) >= _MATERIAL_SHIFT))):
            message = (
                f"{now.heads[table].title}: the unknown share went from {old_unknown[table]:.1%} to "
                f"{unknown[table]:.1%}. Check how the groups are collected and joined"
            )
            yield (
                table,
                Finding(code="unknown_share_changed", status="warn", message=message, group=UNKNOWN_LABEL),
            )
