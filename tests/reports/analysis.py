"""The rows and the calls that the reports are about."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd
from markdown_it import MarkdownIt

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TABLE = GROUP = "<script>"
OTHER = "</td><script>document.title='ran'</script>|[a](b)\n# *c*"
WORKSPACE = "Spring <b>offer</b>"

_rng = np.random.default_rng(1)
_is_other = np.arange(400) % 2
ORDERS = pd.DataFrame(
    {
        "arm": np.where(_is_other, OTHER, GROUP),
        "spend": _rng.normal(50, 9, 400) + 0.8 * _is_other,
        "age": _rng.integers(18, 70, 400),
        "returned": _rng.binomial(1, 0.3, 400),
        "region": _rng.choice(["north", "south", "west"], 400),
    }
)
ORDERS.loc[:6, "spend"] = np.nan
VISITS = pd.DataFrame({"page": ["old", "new"] * 60, "seconds": _rng.normal(30, 5, 120).round(2)})

_SPEND = {"table": TABLE, "outcome_column": "spend"}
_WELCH = {"test_id": "welch_t_test", "grouping_column": "arm", "group_values": [GROUP, OTHER]}
_QUERY = f'SELECT arm, count(*) AS "n|`" /* ``` */ FROM "{TABLE}" GROUP BY arm'
STEPS = {
    "load": ("load_data", {"path": "visits.csv", "table": "seen"}),
    "welch": ("run_test", _SPEND | _WELCH),
    "loaded": (
        "run_test",
        _WELCH
        | {"table": "seen", "outcome_column": "seconds", "grouping_column": "page"}
        | {
            "group_values": ["old", "new"],
            "where": [{"column": "seconds", "op": "gt", "value": 22}],
        },
    ),
    "experiment": (
        "analyze_experiment",
        {"table": TABLE, "grouping_column": "arm", "control_value": GROUP, "chart": True}
        | {"metrics": [{"column": "returned"}]},
    ),
    "model": (
        "fit_model",
        _SPEND | {"model": "ols", "predictors": ["age"], "standard_errors": "classical"},
    ),
    "plan": ("plan_experiment", _SPEND | {"metric": "mean", "minimum_effect": 2, "power": 0.8}),
    "chart": ("plot", _SPEND | {"kind": "box", "grouping_column": "arm"}),
    "query": ("run_query", {"sql": _QUERY}),
    "failed": ("run_test", _SPEND | _WELCH | {"outcome_column": "<img src=x>"}),
    "repeat": ("run_test", _SPEND | _WELCH),
    "profile": ("profile_table", {"table": TABLE}),
    "preview": ("preview_rows", {"table": TABLE, "max_rows": 2}),
    "tables": ("list_tables", {}),
    "schema": ("describe_schema", {}),
    "columns": ("get_table_schema", {"table": TABLE}),
    "check": ("validate_query", {"sql": _QUERY}),
    "explain": ("explain_query", {"sql": _QUERY}),
}


def step(name):
    return list(STEPS).index(name) + 1


def spend_by_arm():
    return [ORDERS.spend[ORDERS.arm == arm].dropna() for arm in (GROUP, OTHER)]


class Page(HTMLParser):
    """What a reader sees of HTML, with what is folded away kept apart."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.rows, self.folded, self.text = [], [], [], ""
        self._open = set()
        self.feed(html)

    def tags(self):
        return {tag for tag, _ in self.elements}

    def values(self, attribute):
        return [given[attribute] for _, given in self.elements if attribute in given]

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._open.add(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
        elif tag == "pre" and "details" in self._open:
            self.folded.append("")

    def handle_endtag(self, tag):
        self._open.discard(tag)

    def handle_data(self, data):
        if {"details", "pre"} <= self._open:
            self.folded[-1] += data
        elif not self._open & {"details", "style"}:
            self.text += data
        if self._open & {"td", "th"}:
            self.rows[-1][-1] += " ".join(data.split())
