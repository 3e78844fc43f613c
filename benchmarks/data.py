"""Generated experiments to measure on, kept between runs under `.scratch`."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg

FOLDER = Path(__file__).parent.parent / ".scratch" / "benchmarks"
CHUNK = 1_000_000


def chunks(rows):
    """Three arms, five metrics and a day. Spend is skewed, in cents, and 2% missing."""
    random = np.random.default_rng(0)
    days = pd.date_range("2025-01-01", periods=60).strftime("%Y-%m-%d").to_numpy()
    for start in range(0, rows, CHUNK):
        size = min(CHUNK, rows - start)
        arm = random.choice(["A", "B", "C"], size)
        sessions = 1 + random.poisson(2, size)
        orders = random.binomial(sessions, 0.25)
        spend = (random.gamma(4, 12.5, size) + 0.05 * (arm == "B") + orders).round(2)
        yield pd.DataFrame(
            {
                "day": days[random.integers(0, len(days), size)],
                "arm": arm,
                "spend": np.where(random.random(size) < 0.02, np.nan, spend),
                "sessions": sessions,
                "orders": orders,
                "minutes": random.gamma(2, 3, size),
                "converted": np.minimum(orders, 1),
            }
        )


def _cached(name, write):
    path = FOLDER / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        write(draft)
        draft.rename(path)
    return path


def _parquet(name, frame):
    return _cached(f"{name}/trial.parquet", lambda path: frame().to_parquet(path, index=False))


def sqlite_file(rows, times=1):
    """`times` repeats the rows, which is far quicker than drawing more."""

    def write(path):
        with closing(sqlite3.connect(path)) as database, database:
            if times == 1:
                for chunk in chunks(rows):
                    chunk.to_sql("trial", database, if_exists="append", index=False)
                return
            database.execute("ATTACH ? AS once", [str(sqlite_file(rows))])
            database.execute(*database.execute("SELECT sql FROM once.sqlite_master").fetchone())
            for _ in range(times):
                database.execute("INSERT INTO main.trial SELECT * FROM once.trial")

    return _cached(f"trial-{rows * times}.sqlite3", write)


def parquet_file(rows):
    return _parquet(f"trial-{rows}", lambda: pd.concat(chunks(rows)))


def split_parquet_folder(rows):
    def write(folder):
        folder.mkdir(exist_ok=True)
        whole = pd.concat(chunks(rows))
        for part in range(4):
            whole[part::4].to_parquet(folder / f"{part}.parquet", index=False)

    return _cached(f"split-{rows}", write)


def csv_file(rows):
    def write(path):
        for number, chunk in enumerate(chunks(rows)):
            chunk.to_csv(path, mode="a", header=not number, index=False)

    return _cached(f"csv-{rows}/trial.csv", write)


def postgres_database(server_url, rows, times=1):
    """A database of its own on the scratch server."""
    name = f"benchmark_{rows * times}"
    url = server_url.replace("/postgres?", f"/{name}?")
    with psycopg.connect(server_url, autocommit=True) as admin:
        if not admin.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
            admin.execute(f"CREATE DATABASE {name}")
    with psycopg.connect(url) as database:
        if database.execute("SELECT to_regclass('trial') IS NULL").fetchone()[0]:
            database.execute(
                "CREATE TABLE trial (day date, arm text, spend float8, sessions int4, orders int4, "
                "minutes float8, converted int4)"
            )
            with database.cursor().copy("COPY trial FROM STDIN (FORMAT csv, FREEZE)") as copy:
                text = csv_file(rows).read_bytes().partition(b"\n")[2]
                for _ in range(times):
                    copy.write(text)
            database.execute("ANALYZE trial")
    return url
