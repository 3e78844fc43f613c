"""How a receipt's script reads data files. Only the format's own library is imported."""

import csv
import glob
import json
import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from stat_agent_mcp.adapters.scripts.rows import (
    MISSING_WORDS,
    PADDING,
    Json,
    each,
    missing,
    moments,
    number,
    word,
)
from stat_agent_mcp.adapters.scripts.sources import double_quoted, frame_of, location


def load_files(source: str, table: str, reading: Json) -> pd.DataFrame:
    """Every row of a data file, read as the receipt records. `source` is the file or its folder."""
    path = Path(source) / reading["file"] if Path(source).is_dir() else Path(source)
    frame = FILE_READERS[reading["format"]](path, reading)
    for name, rule in reading.get("rules", {}).items():
        frame[name] = each(partial(reinterpreted, rule=rule), frame[name])
    return frame


def query_files(source: str, sql: str, reading: Json) -> pd.DataFrame:
    """DuckDB runs it on the files as they are read here, with columns of numbers or dates typed."""
    import duckdb

    def typed(column: pd.Series) -> Any:
        present = column[~missing(column)]
        if not any(re.match("0[0-9]", word(cell) or "") for cell in present):
            if each(number, present).notna().all():
                return pd.array(list(each(number, column)))
            if moments(present).notna().all():
                return moments(column).dt.tz_localize(None)
        return column.where(~column.isna(), None)

    with duckdb.connect(config={"enable_external_access": False}) as database:
        for name, own in reading["tables"].items():
            table = load_files(location(own), name, own)
            database.register(name, pd.DataFrame({x: typed(table[x]) for x in table.columns}))
        return frame_of(database.execute(sql))


def read_delimited(path: Path, reading: Json) -> pd.DataFrame:
    with path.open(encoding=reading["encoding"], newline="") as stream:
        lines = list(stream)[reading["skipped_lines"] :]
    rows = csv.reader(lines, delimiter=reading["separator"], skipinitialspace=reading["spaced"])
    return tidied(list(rows), reading)


def read_workbook(path: Path, reading: Json) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook

    sheet = CalamineWorkbook.from_path(path).get_sheet_by_name(reading["sheet"])
    return tidied(list(sheet.iter_rows()), reading)


def read_json_lines(path: Path, reading: Json) -> pd.DataFrame:
    def flattened(record: Json, outer: tuple[str, ...] = ()) -> Iterator[Any]:
        for key, value in record.items():
            if isinstance(value, dict):
                yield from flattened(value, (*outer, key))
            else:
                yield (*outer, key), value

    with path.open(encoding=reading["encoding"]) as stream:
        records = [dict(flattened(json.loads(line))) for line in stream if line.strip()]
    fields = list(dict.fromkeys(keys for record in records for keys in record))
    rows = [[plain_cell(record.get(keys)) for keys in fields] for record in records]
    return pd.DataFrame(rows, columns=reading["columns"], dtype=object)


def read_labelled(path: Path, reading: Json) -> pd.DataFrame:
    import pyreadstat

    reader: Any = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    frame: pd.DataFrame = reader(path)[0].set_axis(reading["columns"], axis=1)
    for name, labels in reading.get("labels", {}).items():
        frame[labels["codes"]] = frame[name]
        frame[name] = frame[name].map(dict(labels["pairs"]))
    return frame.astype(object).where(frame.notna(), None)


def read_with_duckdb(path: Path, reading: Json) -> pd.DataFrame:
    import duckdb

    if reading["format"] == "parquet":
        query = "FROM read_parquet(?, hive_partitioning = false)"
        return frame_of(duckdb.connect().execute(query, [glob.escape(str(path))]))
    table = double_quoted(reading["schema"], reading["table"])
    return frame_of(duckdb.connect(str(path), read_only=True).execute(f"FROM {table}"))


def tidied(rows: list[list[Any]], reading: Json) -> pd.DataFrame:
    """The rows beneath the header, less blank rows, footers and totals."""
    width = len(reading["columns"])
    rows = [[plain_cell(cell) for cell in row] for row in rows[reading["skipped_rows"] :]]
    rows = [(row + [None] * width)[:width] for row in rows]
    rows = [row for row in rows if width == 1 or row != [None] * width]
    frame = pd.DataFrame(rows, columns=reading["columns"], dtype=object)
    return frame.drop(reading.get("dropped_rows", [])).reset_index(drop=True)


def plain_cell(cell: Any) -> Any:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip(PADDING)) or None
    if isinstance(cell, bool | list):
        return json.dumps(cell, ensure_ascii=False)
    if isinstance(cell, int | float) or cell is None:
        return cell
    return cell.isoformat() if hasattr(cell, "isoformat") else str(cell)


def reinterpreted(cell: Any, rule: Json) -> Any:
    """A number, date or truth value that was written as text."""
    if not isinstance(cell, str):
        return cell
    if "decimal" in rule:
        thousands = "," if rule["decimal"] == "." else "."
        bare = re.sub("[$€£¥₹%]", "", cell).replace("−", "-").strip()
        bare = re.sub(r"^\((.*[.,].*)\)$|^(.*[.,].*)-$", r"-\1\2", bare).strip()
        whole, mark, fraction = bare.partition(rule["decimal"])
        gap = f"[{thousands} '’\u00a0\u202f\u2009]"
        grouped = f"[1-9][0-9]{{0,2}}(,[0-9]{{2}})*({gap}[0-9]{{3}})+"
        if re.fullmatch(f"[+-]? ?([0-9]*|{grouped})", whole):
            plain = re.sub(gap, "", whole) + (mark and ".") + fraction
            return cell if number(plain) is None else plain
        return cell
    if word(cell) in MISSING_WORDS:
        return None
    if rule["type"] == "BOOLEAN":
        return word(cell) == "true"
    if rule["date"] == "ISO8601":
        moment = pd.Timestamp(cell).tz_localize(None)
    else:
        day, *time = re.split(r" (?=[0-9]+:)", cell)
        date = pd.to_datetime(day, format=rule["date"]).date()
        moment = pd.Timestamp(" ".join([str(date), *time]))
    return moment.date() if rule["type"] == "DATE" else moment


FILE_READERS = {
    "delimited": read_delimited,
    "workbook": read_workbook,
    "json_lines": read_json_lines,
    "labelled": read_labelled,
    "parquet": read_with_duckdb,
    "duckdb": read_with_duckdb,
}
