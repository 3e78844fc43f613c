"""How a receipt's script reads data files. Only the format's own library is imported."""

import csv
import datetime as dt
import glob
import importlib
import io
import json
import re
import tempfile
import unicodedata
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from stat_agent_mcp.adapters.scripts.rows import (
    MISSING_WORDS,
    PADDING,
    Json,
    each,
    is_blank,
    is_numeral,
    label,
    missing,
    moments,
    number,
    word,
)
from stat_agent_mcp.adapters.scripts.sources import double_quoted, frame_of, location


def load_files(source: str, table: str, reading: Json) -> pd.DataFrame:
    """Every row of a data file, read as the receipt records. `source` is the file or its folder."""
    path = Path(source)
    if path.is_dir() and (path.name != reading["file"] or (path / reading["file"]).exists()):
        path /= reading["file"]
    with tempfile.TemporaryDirectory() as folder:
        if "packed" in reading:
            path = unpacked(path, reading["packed"], Path(folder))
        frame = FILE_READERS[reading["format"]](path, reading)
    for name, rule in reading.get("rules", {}).items():
        frame[name] = each(partial(reinterpreted, rule=rule), frame[name])
    if reading["format"] in ("delimited", "workbook", "json", "json_lines"):
        for name in frame.columns:
            if reading.get("rules", {}).get(name, {}).get("type") != "VARCHAR":
                frame[name] = as_amounts(frame[name])
    return frame


def as_amounts(column: pd.Series) -> pd.Series:
    """In a column that was typed as numbers, 2.50 is 2.5. A word, code or id keeps it text."""
    if not any(map(is_numeral, column)):
        return column
    for cell in column[~is_blank(column)]:
        if number(cell) is None or re.fullmatch("[+-]?(0[0-9].*|[0-9]+e[0-9]+)", word(cell) or ""):
            return column
    return each(lambda cell: number(cell) if is_numeral(cell) else cell, column)


def unpacked(path: Path, member: str, folder: Path) -> Path:
    target = folder / f"table{Path(member).suffix}"
    if module := {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}.get(path.suffix.lower()):
        target.write_bytes(importlib.import_module(module).decompress(path.read_bytes()))
    else:
        with zipfile.ZipFile(path) as archive:
            target.write_bytes(archive.read(member))
    return target


def names_in(reading: Json) -> list[str]:
    """The receipt of a wide file names only the columns that were used."""
    if "width" not in reading:
        return list(reading["columns"])
    names = {position: name for name, position in reading["columns"].items()}
    return [names.get(position, f"unused {position}") for position in range(reading["width"])]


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
            texts = {x for x, rule in own.get("rules", {}).items() if rule.get("type") == "VARCHAR"}
            columns = {x: table[x] if x in texts else typed(table[x]) for x in table.columns}
            database.register(name, pd.DataFrame(columns))
        return frame_of(database.execute(sql))


def read_delimited(path: Path, reading: Json) -> pd.DataFrame:
    with path.open(encoding=reading["encoding"], newline="") as stream:
        lines = list(stream)[reading["skipped_lines"] :]
    rows = csv.reader(lines, delimiter=reading["separator"], skipinitialspace=reading["spaced"])
    return tidied(list(rows), reading)


def read_workbook(path: Path, reading: Json) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook

    content = io.BytesIO(path.read_bytes())
    if path.suffix.lower() == ".ods":
        with zipfile.ZipFile(content, "a") as archive:
            if "mimetype" not in archive.namelist():
                archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content.getvalue()))
    return tidied(list(workbook.get_sheet_by_name(reading["sheet"]).iter_rows()), reading)


def read_json_lines(path: Path, reading: Json) -> pd.DataFrame:
    def flattened(record: Json, outer: tuple[str, ...] = ()) -> Iterator[Any]:
        for key, value in record.items():
            if isinstance(value, dict):
                yield from flattened(value, (*outer, key))
            else:
                yield (*outer, key), value

    with path.open(encoding=reading["encoding"]) as stream:
        lines = (json.loads(line) for line in stream if line.strip())
        items = json.load(stream) if reading["format"] == "json" else lines
        records = [dict(flattened(item)) for item in items]
    fields = list(dict.fromkeys(keys for record in records for keys in record))
    rows = [[plain_cell(record.get(keys)) for keys in fields] for record in records]
    return pd.DataFrame(rows, columns=names_in(reading), dtype=object)


def read_labelled(path: Path, reading: Json) -> pd.DataFrame:
    import pyreadstat

    kind = path.suffix.lower()[1:]
    reader = getattr(pyreadstat, "read_" + {"zsav": "sav", "xpt": "xport"}.get(kind, kind))
    stored, meta = reader(path, disable_datetime_conversion="times" in reading)
    frame: pd.DataFrame = stored.set_axis(names_in(reading), axis=1)
    for name, labels in reading.get("labels", {}).items():
        meanings = meta.variable_value_labels[meta.column_names[names_in(reading).index(name)]]
        held = {code: meanings[code] for code in set(frame[name]) & meanings.keys() - {""}}
        texts = list(held.values())
        frame[labels["codes"]] = frame[name]
        frame[name] = frame[name].map(
            {
                code: text
                if texts.count(text) == 1 and text.strip()
                else f"{text} ({label(code)})".strip()
                for code, text in held.items()
            }
        )
    for name, rule in reading.get("times", {}).items():
        frame[name] = each(partial(stored_time, rule=rule), frame[name])
    return frame.astype(object).where(frame.notna(), None)


def stored_time(steps: Any, rule: Json) -> Any:
    """Stata, SPSS and SAS count steps from an epoch. An impossible date is missing."""
    if rule["type"] == "SECONDS":
        return steps / (1 / rule["seconds"])
    epoch = dt.datetime.fromisoformat(rule["epoch"])
    try:
        if "seconds" in rule:
            moment = epoch + dt.timedelta(seconds=steps * rule["seconds"])
        else:
            years, within = divmod(int(steps // 1), rule["per_year"])
            months, weeks = (
                (0, within) if rule["per_year"] > 12 else (within * 12 // rule["per_year"], 0)
            )
            moment = dt.datetime(epoch.year + years, 1 + months, 1) + dt.timedelta(weeks=weeks)
    except (OverflowError, ValueError):
        return None
    return moment.date() if rule["type"] == "DATE" else moment


def read_arrow(path: Path, reading: Json) -> pd.DataFrame:
    import duckdb
    from arro3.io import read_ipc, read_ipc_stream

    with path.open("rb") as file:
        batches = (read_ipc if file.read(6) == b"ARROW1" else read_ipc_stream)(path)
    database = duckdb.connect().execute("SET TimeZone = 'UTC'").register("batches", batches)
    frame = frame_of(database.execute("FROM batches"))
    return frame.apply(
        partial(each, lambda x: x.total_seconds() if isinstance(x, dt.timedelta) else x)
    )


def read_dataset(path: Path, reading: Json) -> pd.DataFrame:
    """Each part, with the values that its folders' names give it."""
    found = [x for x in sorted(path.rglob("*")) if x.suffix.lower() == ".parquet" and x.is_file()]
    places = {x: x.relative_to(path).parts for x in found}
    parts = [x for x in found if not any(y[0] in "._" and "=" not in y for y in places[x])]
    frames = []
    for part in [x for x in parts if "=" in "".join(places[x][:-1])] or parts:
        frame = read_with_duckdb(part, {"format": "parquet"})
        for key, _, value in (folder.partition("=") for folder in places[part][:-1]):
            if unquote(key) in reading["rules"]:
                is_null = value in ("__HIVE_DEFAULT_PARTITION__", "NULL", "")
                frame[unquote(key)] = None if is_null else unquote(value)
        frames.append(frame.astype(object))
    whole = pd.concat(frames, ignore_index=True)
    return whole.where(whole.notna(), None)


def read_with_duckdb(path: Path, reading: Json) -> pd.DataFrame:
    import duckdb

    if reading["format"] == "parquet":
        query = "FROM read_parquet(?, hive_partitioning = false)"
        return frame_of(duckdb.connect().execute(query, [glob.escape(str(path))]))
    table = double_quoted(reading["schema"], reading["table"])
    return frame_of(duckdb.connect(str(path), read_only=True).execute(f"FROM {table}"))


def tidied(rows: list[list[Any]], reading: Json) -> pd.DataFrame:
    """The rows beneath the header, less blank rows, footers and totals."""
    width = len(names_in(reading))
    rows = [[plain_cell(cell) for cell in row] for row in rows[reading["skipped_rows"] :]]
    rows = [(row + [None] * width)[:width] for row in rows]
    rows = [row for row in rows if width == 1 or row != [None] * width]
    frame = pd.DataFrame(rows, columns=names_in(reading), dtype=object)
    return frame.drop(reading.get("dropped_rows", [])).reset_index(drop=True)


def plain_cell(cell: Any) -> Any:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip(PADDING)) or None
    if isinstance(cell, bool | list):
        return json.dumps(cell, ensure_ascii=False)
    if isinstance(cell, int | float) or cell is None:
        return cell
    if isinstance(cell, dt.timedelta):
        return f"{cell.days} days {cell - dt.timedelta(days=cell.days)}"
    return cell.isoformat() if hasattr(cell, "isoformat") else str(cell)


def reinterpreted(cell: Any, rule: Json) -> Any:
    """A number, date or truth value that was written as text."""
    if not isinstance(cell, str) or rule.get("type") in ("VARCHAR", "BIGINT"):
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
    if rule["type"] == "SECONDS":
        days, _, clock = re.sub(r" days?,? \+?", "d", cell).rpartition("d")
        within = sum(
            abs(float(x)) * n for x, n in zip(clock.split(":"), (3600, 60, 1), strict=True)
        )
        return int(days or 0) * 86400 + (-within if clock[0] == "-" else within)
    if rule["date"] == "UTC":
        moment = pd.to_datetime(cell, utc=True).tz_localize(None)
    elif rule["date"] == "ISO8601":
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
    "json": read_json_lines,
    "arrow": read_arrow,
    "dataset": read_dataset,
    "labelled": read_labelled,
    "parquet": read_with_duckdb,
    "duckdb": read_with_duckdb,
}
