"""The rows that a model's census included, and its regressors and units over them."""

from collections.abc import Iterable
from dataclasses import dataclass

from stat_agent_mcp.adapters.sql.regression.layers import Layer
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import Relation, all_of, bound, unless, when
from stat_agent_mcp.domain.regression.regressors import Regressor
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.needs import Need
from stat_agent_mcp.domain.values import BOOLEAN_WORDS, LARGEST_EXACT_INTEGER


@dataclass(frozen=True)
class ModelRows:
    rows: SelectedRows
    need: Need[object]
    census: Census

    @property
    def relation(self) -> Relation:
        account = self.census.account
        if account.rows_included == account.rows_examined:
            return self.rows.relation
        has_numbers = (f"{number} IS NOT NULL" for number in self.numbers(self.need.numbers))
        has_labels = (
            unless(self.rows.cell(name).is_missing(words_too=self.rows.words_are_missing(name)))
            for name in self.need.categories
        )
        return self.rows.relation.where(all_of([*has_numbers, *has_labels]))

    @property
    def layer(self) -> Layer:
        return Layer(self.rows.session, self.relation)

    def numbers(self, columns: Iterable[str]) -> list[str]:
        return [self.rows.cell(column).number for column in columns]

    def stored(self, columns: Iterable[str]) -> list[str]:
        return [self.rows.cell(column).stored.value for column in columns]

    def regressor(self, regressor: Regressor) -> str:
        applies = all_of(
            self.rows.cell(column).has_value_in(self.census.spellings[column][level])
            for column, level in regressor.levels
        )
        product = " * ".join(self.numbers(regressor.amounts)) or "1"
        return f"({when(applies, product, '0')} - {bound(regressor.centre)})"

    def identity(self, column: str | None) -> list[str]:
        """Expressions that are equal where labels are: `values.label_of`, for a unit's column."""
        if column is None:
            return []
        cell = self.rows.cell(column)
        if not cell.may_be_text:
            return [cell.stored.value]
        dialect = self.rows.session.dialect
        text = dialect.trimmed(cell.stored.text)
        parsed = dialect.parsed(text)
        is_code = f"substr({text}, 1, 2) IN ({', '.join(repr(f'0{d}') for d in range(10))})"
        spelt = when(f"NOT {is_code} AND abs({parsed}) < {LARGEST_EXACT_INTEGER}", parsed)
        truths = " ".join(f"WHEN '{word}' THEN {int(x)}" for word, x in BOOLEAN_WORDS.items())
        from_text = f"COALESCE({spelt}, CASE lower({text}) {truths} END)"
        number = when(cell.stored.is_text, from_text, cell.stored.exact)
        return [number, when(f"{number} IS NULL", cell.stored.value)]
