"""Format 1 gives the same list of tables however a person, or their editor, lays it out."""

import pytest

from stat_agent_mcp.presentation.notes.reading import read_notes

BOTH = "- `orders`\n- `payroll`\n"
EXCLUDED = "## Excluded tables\n\n"


def notes_listing(text):
    return read_notes({"overview.md": f"## Tables\n\n{text}"})


@pytest.mark.parametrize(
    "text",
    [
        "* `orders`\n",
        "+ orders\n",
        "- **orders**: checkouts\r\n\r\n## Other\r\n\r\n- payroll\r\n",
        "Allowed:\n2. `orders`\n",
        "- `orders`\n  - `payroll`\n",
        "- `orders`\n - `payroll`\n",
        "- `orders`\n> - `payroll`\n",
        "- `orders`\n\n1) `payroll`\n",
        "- `orders`\n<!-- - `payroll` -->\n",
        "- `orders` <!-- off for now:\n- `payroll`\n-->\n",
        "- `orders`\n\n## Examples\n\n```\n## Tables\n- `payroll`\n```\n",
        "- `orders`\n\n## Other\n\nTables\n------\n\n- `payroll`\n",
        f"{BOTH}\n## Examples\n\n```sql\nSELECT 1\n\n{EXCLUDED}- `payroll`\n",
        f"{BOTH}\n<!-- never closed\n\n{EXCLUDED}- `payroll` <!-- tables/payroll.md -->\n",
        f"{BOTH}\n<details>\n{EXCLUDED}- `payroll`\n",
        f"{BOTH}\n{EXCLUDED}Personal data:\n2. `payroll`\n",
    ],
)
def test_no_layout_allows_a_table_that_is_off(text):
    assert list(notes_listing(text).tables) == ["orders"]


def test_an_entry_goes_on_only_in_indented_lines():
    notes = notes_listing("1. `orders`: one row\n  for each\n\n\tcheckout\nAsk Ada for more.\n")

    assert notes.about("orders").purpose == "one row for each checkout"
    assert notes.overview == {"Tables": "Ask Ada for more."}
