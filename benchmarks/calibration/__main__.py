"""Prints the tables of docs/calibration.md, and fails if any rate is out of its bounds."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase

from benchmarks.calibration import (
    accuracy,
    concerns,
    faulty,
    healthy,
    models,
    procedures,
    readouts,
    sampling,
)

SECTIONS = {
    "Tests": (accuracy.HEADINGS, procedures.DESIGNS),
    "Units, counts and weights": (accuracy.HEADINGS, sampling.DESIGNS),
    "Readouts": (accuracy.HEADINGS, readouts.DESIGNS),
    "Models": (accuracy.HEADINGS, models.DESIGNS),
    "Missed concerns": (concerns.FAULTY_HEADINGS, faulty.SCENARIOS),
    "False concerns": (concerns.HEALTHY_HEADINGS, healthy.SCENARIOS),
}
ROWS = {row.name: row for _, rows in SECTIONS.values() for row in rows}


def judged(name):
    """By name, since a row holds lambdas and so cannot be sent to another process."""
    return ROWS[name].judged()


def printed(title, headings, lines):
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for line in lines:
        print(f"| {' | '.join(line.cells)} |", flush=True)
        yield line


def main(argv=None):
    parser = argparse.ArgumentParser("python -m benchmarks.calibration", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", default=["*"], metavar="ROW", help="names, or patterns such as 'ols/*'"
    )
    parser.add_argument("--jobs", type=int, default=1, help="processes to use (default 1)")
    options, chosen, lines = parser.parse_args(argv), set(), []
    for pattern in options.only:
        if not (matches := {name for name in ROWS if fnmatchcase(name, pattern)}):
            parser.error(f"no row is called {pattern}. The rows are {', '.join(ROWS)}")
        chosen |= matches
    with ProcessPoolExecutor(options.jobs) as pool:
        for title, (headings, rows) in SECTIONS.items():
            if names := [row.name for row in rows if row.name in chosen]:
                found = (line for own in pool.map(judged, names) for line in own)
                lines += printed(title, headings, found)
    if chosen >= {row.name for row in healthy.SCENARIOS}:
        own = [line for line in lines if isinstance(line, concerns.HealthyLine)]
        by_code = concerns.by_code(own, {row.code for row in faulty.SCENARIOS})
        lines += printed("False concerns by code", concerns.CODE_HEADINGS, by_code)
    return "\n".join(fault for line in lines for fault in line.faults) or 0


if __name__ == "__main__":
    sys.exit(main())
