"""The file name endings that mean data. Start-up imports this, so it imports no reader."""

DELIMITED = frozenset({".csv", ".tsv", ".tab", ".txt"})
PARQUET = frozenset({".parquet"})
ARROW = frozenset({".feather", ".arrow", ".arrows"})
JSON_LINES = frozenset({".jsonl", ".ndjson"})
JSON = JSON_LINES | {".json"}
WORKBOOK = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
SAS = frozenset({".sas7bdat", ".xpt"})
LABELLED = SAS | {".dta", ".sav", ".zsav"}
DATABASE = frozenset({".duckdb"})
TABLES = DELIMITED | PARQUET | ARROW | JSON | WORKBOOK | LABELLED | DATABASE

COMPRESSED = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
"""With the standard library's module that opens each."""
ZIP = ".zip"
SUFFIXES = TABLES | {*COMPRESSED, ZIP}

YIELDING = ARROW | SAS | {".json", *COMPRESSED, ZIP}
"""These leave a shared stem to a file of another format, which stored receipts know by it."""

_UNREAD = {
    "an R data file": ".rds .rda .rdata",
    "an Access database": ".mdb .accdb",
    "a binary Excel workbook": ".xlsb",
    "an Apple Numbers document": ".numbers",
    "a link to a Google sheet": ".gsheet",
    "an ORC file": ".orc",
    "an Avro file": ".avro",
    "an HDF5 or NetCDF file": ".h5 .hdf5 .nc",
    "a Python pickle": ".pkl .pickle",
    "a NumPy or MATLAB file": ".npy .npz .mat",
    "a JMP table": ".jmp",
    "an SPSS portable file": ".por",
    "a dBase table": ".dbf",
    "a Power BI or Tableau file": ".pbix .hyper .twbx",
    "XML or HTML": ".xml .html .htm",
    "a PDF or Word document": ".pdf .doc .docx",
    "SQL text": ".sql",
}
_OTHER_ARCHIVES = (".tar", ".tgz", ".7z", ".rar", ".zst", ".lz4")
UNREAD = {
    **{
        suffix: f"it is {kind}, a format that is not read. Export the table as CSV or Parquet."
        for kind, suffixes in _UNREAD.items()
        for suffix in suffixes.split()
    },
    **{x: f"it is a {x} archive, which is not opened. Unpack it first." for x in _OTHER_ARCHIVES},
}
KNOWN_ENDINGS = f"its name must end in {', '.join(sorted(SUFFIXES))}."


def why_unread(suffix: str) -> str | None:
    """For a file that is not read, if its format is known."""
    if suffix in {".db", ".sqlite", ".sqlite3"}:
        return "it is a database, which must be the source itself."
    if suffix in SUFFIXES:
        return "it is an archive within an archive. Unpack it first."
    return UNREAD.get(suffix)
