"""Excel and OpenDocument workbooks. The chosen sheet is copied to CSV, so its cells come out as text."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from fairness_checks.engines.opened import Opened
from fairness_checks.errors import DataError, did_you_mean
from fairness_checks.reading.columns import header_key, nearest
from fairness_checks.sources.files.csv_header import (
    SAMPLE_ROWS,
    Header,
    NumberedRow,
    find_header,
    first_naming,
    fitting_row,
    is_blank,
    most_named,
)
from fairness_checks.sources.files.csv_repair import DataRows, write_csv
from fairness_checks.sources.files.csv_scan import Part, open_parts
from fairness_checks.sources.files.staging import File, Scratch, empty_file
from fairness_checks.wording import counted, listed

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

    from fairness_checks.policy.source import Location


def open_workbooks(
    files: Sequence[File],
    options: Location,
    wanted: Collection[str],
    scratch: Scratch,
    earlier: Sequence[str],
) -> Opened:
    """One sheet of each workbook, as one relation. `earlier` are notes to report before its own."""
    from python_calamine import CalamineError, CalamineWorkbook

    parts, places = [], []
    for file in files:
        notes = []
        # Calamine does not report the merged cells of OpenDocument files.
        merges = b"opendocument" not in file.start()
        try:
            with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
                sheet, sample = _choose_sheet(file.name, book, options, wanted, merges=merges)
                if len(book.sheet_names) > 1 and not options.sheet:
                    notes.append(f"Read the sheet {sheet.name!r} of {file.name}, and none of the others.")
        except CalamineError:
            raise DataError(
                f"{file.name} is truncated, damaged, protected by a password or not a workbook. "
                "Save it again as .xlsx or CSV."
            ) from None
        name = f"{file.name} (sheet {sheet.name!r})"
        header = _header(name, sheet, sample, options, wanted)
        table = DataRows(name, "row", header.names, wanted)
        rows = table.data(partial(_unmerged, sheet, header.lines, merges=merges))
        copy = replace(file, path=scratch.new_path())
        write_csv(copy.path, (cells for _, cells in rows))
        parts.append(Part.of_copy(copy, header.names, [*notes, *header.notes, *table.notes()]))
        places.append((replace(file, name=name), sheet.name, header.lines))
    return replace(open_parts(parts, earlier), line_of=partial(_row_of, places))


def _header(
    name: str, sheet: CalamineSheet, sample: Sequence[NumberedRow], options: Location, wanted: Collection[str]
) -> Header:
    if not options.columns:
        return find_header(name, sample, wanted, "row")
    if len(options.columns) != sheet.width:
        raise DataError(
            f"{name} has {counted(sheet.width, 'column')}, but `columns` names {len(options.columns):,}. "
            "Name each one, in order."
        )
    return Header(tuple(options.columns), options.skip or 0)


def _row_of(places: Sequence[tuple[File, str, int]], text: str) -> str | None:
    """Each place is a file, its sheet and the rows before the data. Keeping the sheets would cost memory."""
    from python_calamine import CalamineError, CalamineWorkbook

    for file, title, skip in places:
        with suppress(OSError, CalamineError), file.path.open("rb") as stream:
            sheet = CalamineWorkbook.from_filelike(stream).get_sheet_by_name(title, load_merged_cells=False)
            for row in _rows(sheet, skip):
                if text in map(str.strip, row.cells):
                    return f"row {row.line:,} of {file.name}"
    return None


def _choose_sheet(
    name: str, book: CalamineWorkbook, options: Location, wanted: Collection[str], *, merges: bool
) -> tuple[CalamineSheet, list[NumberedRow]]:
    """The sheet that the policy names, or else the only one with the wanted columns, and its first rows."""
    from python_calamine import SheetTypeEnum

    titles = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if options.sheet:
        matches = [titles[position] for position in nearest(options.sheet, titles)]
        if len(set(map(header_key, matches))) != 1:
            raise DataError(
                f"{name} has no sheet {options.sheet!r}.{did_you_mean(options.sheet, titles)} "
                f"Set `sheet` to one of {listed(titles, 30)}."
            )
        titles = matches[:1]
    sheets = []
    for title in titles:
        sheet = book.get_sheet_by_name(title, load_merged_cells=merges)
        rows = (row for row in _rows(sheet, options.skip or 0) if not is_blank(row.cells))
        sample = list(islice(rows, SAMPLE_ROWS))
        if sample:
            sheets.append((sheet, sample))
    if not sheets:
        raise empty_file(f"The sheet {titles[0]!r} of {name}" if options.sheet else name)
    fitting = [(sheet, sample) for sheet, sample in sheets if fitting_row(sample, wanted)]
    fitting = [pair for pair in fitting if first_naming(pair[1], wanted, header_key)] or fitting
    if not fitting and any(most_named(sample, wanted) for _, sample in sheets):
        return max(sheets, key=lambda pair: most_named(pair[1], wanted))
    candidates = fitting or sheets
    if len(candidates) > 1:
        raise DataError(
            f"{name} has {len(candidates)} sheets that could hold the data: "
            f"{listed((sheet.name for sheet, _ in candidates), 30)}. Choose one with `sheet`."
        )
    return candidates[0]


def _rows(sheet: CalamineSheet, skip: int) -> Iterator[NumberedRow]:
    """Rows numbered as in Excel, from the first column that is in use."""
    if sheet.start is None:
        return
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for line, cells in islice(enumerate(rows, 1), skip, None):
        yield NumberedRow(
            line, [cell if isinstance(cell, str) else _text(cell) for cell in cells[-sheet.width :]]
        )


def _unmerged(sheet: CalamineSheet, skip: int, *, merges: bool) -> Iterator[NumberedRow]:
    """The rows of data. A cell merged down over several rows is stored once, but belongs to each."""
    left = sheet.start[1] if sheet.start else 0
    starts: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        if 0 <= column - left < sheet.width:
            starts.setdefault(top + 1, []).append((column - left, bottom + 1))
    carried: dict[int, tuple[int, str]] = {}
    for row in _rows(sheet, skip):
        for column, last in starts.get(row.line, ()):
            carried[column] = last, row.cells[column]
        for column, (last, value) in carried.items():
            if row.line <= last:
                row.cells[column] = value
        yield row


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        # Excel shows and compares 15 digits: a formula's 0.6999999999999999 is 0.7 to its author.
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    # An error, such as #N/A, is text and not a blank.
    return str(getattr(cell, "value", cell))
