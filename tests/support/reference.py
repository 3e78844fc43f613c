"""Prints `docs/tests.md`, for `make docs`. A test holds the page to it."""

from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE
from stat_agent_mcp.presentation.guidance import page


def reference():
    rows = (
        f"| [`{name}`](#{name}) | {test.guide.question} |\n" for name, test in CATALOGUE.items()
    )
    return (
        "<!-- Written by `make docs` from the catalogue. -->\n# The tests\n\n"
        "Conventions are R's. Every test also takes `alpha`, `on_invalid`, the "
        "[row arguments](data.md) and, where it has a sound form for them, "
        "[units, counts and weights](data.md#units-counts-and-weights)."
        "\n\n| `test_id` | Question |\n|---|---|\n"
        f"{''.join(rows)}\n" + "\n".join(map(page, CATALOGUE.values()))
    )


if __name__ == "__main__":
    print(reference(), end="")
