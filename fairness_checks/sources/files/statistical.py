"""The files of R, SPSS, Stata and SAS, which are recognised only to be refused."""

from __future__ import annotations

import re
from typing import NamedTuple

from fairness_checks.errors import DataError


class _Package(NamedTuple):
    kind: str
    suffixes: tuple[str, ...]
    # What such a file starts with.
    signature: bytes
    export: str


_PACKAGES = (
    _Package(
        "an R",
        (".rds", ".rdata", ".rda"),
        rb"(RD[ABX][23]\r?\n)?(X\n\0\0\0[\x02\x03]|B\n[\x02\x03]\0\0\0|A\r?\n[23](\r?\n[0-9]{6}){2}\r?\n)",
        'write.csv(data, "data.csv", row.names = FALSE, na = "")',
    ),
    _Package(
        "an SPSS",
        (".sav", ".zsav", ".por"),
        rb"\$FL[23]@\(#\)|.{456,470}SPSSPORT",
        "SAVE TRANSLATE /OUTFILE='data.csv' /TYPE=CSV /ENCODING='UTF8' /FIELDNAMES /CELLS=LABELS.",
    ),
    _Package(
        "a Stata",
        (".dta",),
        # Before Stata 13: the format's number, the byte order, and a 1.
        rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
        "export delimited using data.csv",
    ),
    _Package(
        "a SAS",
        (".sas7bdat", ".xpt"),
        rb"\0{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf|HEADER RECORD\*{7}LIB|(\*\*COMPRESSED\*\* ){2}",
        'proc export data=mydata outfile="data.csv" dbms=csv; run;',
    ),
)


def refuse_statistical(name: str, suffix: str, start: bytes) -> None:
    """Raise if a file's first bytes, once unpacked, or else its suffix, are those of one of these programs."""
    by_content = [package for package in _PACKAGES if re.match(package.signature, start, re.DOTALL)]
    by_name = [package for package in _PACKAGES if suffix in package.suffixes]
    for package in by_content or by_name:
        raise DataError(
            f"{name} is {package.kind} data file, which cannot be read. Export it as CSV with "
            f"`{package.export}`, and give that file as the path."
        )
