"""Spreadsheets. A sheet is read by the same rules as a CSV file."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile
from zlib import error as ZlibError  # noqa: N812

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from stat_agent_mcp.adapters.files.conversion import MOST_CELLS, Conversion
from stat_agent_mcp.adapters.files.file_table import Unreadable
from stat_agent_mcp.adapters.files.header import HEAD_ROWS, read_header
from stat_agent_mcp.adapters.files.staging import spelled, stage_rows
from stat_agent_mcp.adapters.files.tidying import write_tidied

MOST_UNPACKED_BYTES = 200_000_000

_DAMAGE = (CalamineError, BadZipFile, ZlibError, ParseError, LookupError, ValueError)
_BLOCK_BYTES = 1 << 22
_REFERENCE = re.compile(
    rb"""\sr=["']([A-Z]{1,3})([0-9]{1,9})["'][^>]*[^/>]>|\sr="([A-Z]{1,3})([0-9]{1,9})">"""
)
_ERROR = re.compile(rb"""\st=["']e["']""")
_RESULT = re.compile(rb"(?:</f>|<f[^<>]*/>)<v>([^<]+)</v>")
_UNCALCULATED = re.compile(rb"<c(?![^>]*t=\"str\")[^>]*><f[^<]*(</f>)?(<v ?/>|<v></v>)?</c>")


def sheet_names(path: Path) -> list[str]:
    check_size(path)
    with _opened(path) as workbook:
        return [s.name for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]


def read(conversion: Conversion) -> Path:
    sheet = _load(conversion)
    if not sheet.height:
        raise Unreadable("it is empty.")
    skipped, names = read_header(conversion, list(islice(_rows(sheet), HEAD_ROWS)))
    conversion.reading |= {"format": "workbook", "sheet": sheet.name, "skipped_rows": skipped}
    if any(skipped <= top < bottom for (top, _), (bottom, _) in sheet.merged_cell_ranges or ()):
        conversion.warn(
            "Cells merged across rows count in their first row only, and are missing in the "
            "rest. Unmerge them and fill each row."
        )
    stage_rows(conversion, islice(_rows(sheet), skipped, None), len(names))
    return write_tidied(conversion, names)


def _load(conversion: Conversion) -> CalamineSheet:
    path = conversion.path
    try:
        check_size(path)
        name = conversion.table.part or sheet_names(path)[0]
        inspect_sheet(conversion, name)
        with _opened(path) as workbook:
            return workbook.get_sheet_by_name(name)
    except _DAMAGE as error:
        raise Unreadable(
            "it is damaged, has a password or is not a workbook. Save it again as .xlsx or CSV."
        ) from error


def _opened(path: Path) -> CalamineWorkbook:
    """Some programs leave out the part that names an .ods file's type, which calamine requires."""
    if path.suffix.lower() != ".ods" or not zipfile.is_zipfile(path):
        return CalamineWorkbook.from_path(path)
    content = io.BytesIO(path.read_bytes())
    with zipfile.ZipFile(content, "a") as archive:
        if "mimetype" not in archive.namelist():
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    return CalamineWorkbook.from_filelike(io.BytesIO(content.getvalue()))


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    return ([spelled(cell) for cell in row] for row in sheet.iter_rows())


def check_size(path: Path) -> None:
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > MOST_UNPACKED_BYTES:
        raise Unreadable(
            f"it unpacks to over {MOST_UNPACKED_BYTES // 10**6} MB. Save the sheet as CSV."
        )


def inspect_sheet(conversion: Conversion, sheet: str) -> None:
    """Calamine reads #DIV/0! as a blank, and one stray cell at XFD1048576 would fill memory."""
    errors = uncalculated = formulas = zeros = height = width = 0
    for block in _blocks(conversion.path, sheet):
        conversion.deadline.check()
        errors += len(_ERROR.findall(block))
        if b"<f" in block:
            uncalculated += len(_UNCALCULATED.findall(block))
            results = _RESULT.findall(block)
            formulas, zeros = formulas + len(results), zeros + results.count(b"0")
        cells = [(a or c, b or d) for a, b, c, d in _REFERENCE.findall(block)]
        height = max(height, max((int(row) for _, row in cells), default=0))
        width = max([width, *map(_column_number, {letters for letters, _ in cells})])
    if height * width > MOST_CELLS:
        raise Unreadable(
            f"it spans over {MOST_CELLS:,} cells. Delete stray cells far from the table, "
            "or save it as CSV."
        )
    if errors:
        conversion.warn(f"Cells with an error such as #DIV/0! were read as missing: {errors:,}.")
    if uncalculated:
        conversion.warn(
            f"Formulas with no saved result were read as missing: {uncalculated:,}. Open the "
            "workbook in a spreadsheet program and save it."
        )
    if zeros and (zeros == formulas > 1 or _asks_for_calculation(conversion.path)):
        conversion.warn(
            f"Formulas that seem never to have been calculated were read as 0: {zeros:,}. Do not "
            "rely on them. Open the workbook in a spreadsheet program, recalculate it and save it."
        )


def _asks_for_calculation(path: Path) -> bool:
    """Libraries that write formulas store 0 for each, and mark the workbook so."""
    with zipfile.ZipFile(path) as archive:
        settings = ElementTree.fromstring(archive.read("xl/workbook.xml")).find("{*}calcPr")
    return settings is not None and settings.get("fullCalcOnLoad") in {"1", "true"}


def _blocks(path: Path, sheet: str) -> Iterator[bytes]:
    """The sheet's XML in stretches of whole rows, or nothing for formats other than Excel's XML."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        with archive.open(_member(archive, sheet)) as stream:
            rest = b""
            while block := stream.read(_BLOCK_BYTES):
                rows, _, rest = (rest + block).rpartition(b"row>")
                yield rows


def _member(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    attributes = {element.get("name"): element.attrib for element in sheets}[sheet]
    [link] = [value for key, value in attributes.items() if key.endswith("}id")]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {element.get("Id"): element.attrib["Target"] for element in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
