"""The table that `long_cells.jsonl` was made from. Its texts differ only at their very end."""

ROWS = 60
LENGTHS = {"medium": 1_050, "longer": 10_000}


def long_columns():
    texts = {
        name: ["é" * length + "cab"[i % 3] for i in range(ROWS)] for name, length in LENGTHS.items()
    }
    return texts | {
        "y": [float(i * i % 23 + i % 3) for i in range(ROWS)],
        "won": [int(i * i % 7 < 2) for i in range(ROWS)],
    }
