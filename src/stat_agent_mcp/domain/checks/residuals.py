"""A plain linear fit of a question on a sample, whose residuals show what the method ignores."""

from dataclasses import dataclass
from typing import Any

from stat_agent_mcp.domain.checks.question import Outcome, Question
from stat_agent_mcp.domain.checks.sample import Sample, SampledColumn
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.summaries import Array

_MOST_LEVELS = 12
"""A column's commonest levels get an indicator each, and the others share the reference."""
_FEWEST_ROWS = 8
_CLIPPED_SHARE = 0.01
_NEGLIGIBLE = 1e-8


@dataclass(frozen=True)
class Residuals:
    rows: Any
    """Where its rows are in the sample."""
    outcome: Array
    basis: Array
    """Orthonormal columns that span the constant and the terms, within the controls."""
    terms: Array
    """Each tested term's own part, of length 1. An estimate moves with that times the residual."""
    errors: Array
    levels: int
    """The most groups that one column compares."""

    @classmethod
    def of(cls, sample: Sample, question: Question, outcome: Outcome) -> "Residuals | None":
        """None where the sample has too little to go on."""
        y = _values(sample, outcome)
        usable = np.isfinite(y)
        for name in question.numbers:
            usable &= np.isfinite(sample[name].numbers)
        for name in (*question.categories, *question.controls):
            usable &= sample[name].codes >= 0
        if question.groups:
            codes, labels = sample[question.categories[0]].labels
            usable &= np.isin(codes, [i for i, x in enumerate(labels) if x in question.groups])
        if len(rows := np.flatnonzero(usable)) < _FEWEST_ROWS:
            return None
        dummies = [indicators(sample[name], rows) for name in question.categories]
        amounts = [_standardised(sample[name].numbers[rows]) for name in question.numbers]
        matrix = np.column_stack([*dummies, *amounts, _standardised(y[rows])])
        for name in question.controls * (1 if len(question.controls) < 2 else 10):
            matrix = within(matrix, sample[name].codes[rows])
        levels = max((1 + x.shape[1] for x in dummies), default=1)
        return cls.fitted(rows, matrix[:, :-1], matrix[:, -1], levels)

    @classmethod
    def fitted(cls, rows: Any, terms: Array, outcome: Array, levels: int) -> "Residuals | None":
        constant = np.full((len(rows), 1), len(rows) ** -0.5)
        centred = terms - terms.mean(axis=0)
        basis = np.column_stack([constant, orthonormal(centred)])
        own = np.linalg.pinv(centred, _NEGLIGIBLE).T if basis.shape[1] > 1 else constant
        lengths = np.linalg.norm(own, axis=0)
        kept = lengths > _NEGLIGIBLE * lengths.max()
        errors = outcome - basis @ (basis.T @ outcome)
        if len(rows) < basis.shape[1] + 4 or errors.std() < _NEGLIGIBLE:
            return None
        return cls(rows, outcome, basis, own[:, kept] / lengths[kept], errors, levels)

    @property
    def compares(self) -> bool:
        return len(self.basis.T) > 1

    @property
    def scores(self) -> Array:
        return self.terms * self.errors[:, None]

    def unexplained(self, columns: Array) -> Array:
        rest: Array = columns - self.basis @ (self.basis.T @ columns)
        return rest


def indicators(column: SampledColumn, rows: Any) -> Array:
    codes = column.labels[0][rows] + 1
    sizes = np.bincount(codes)
    commonest = [code for code in np.argsort(-sizes, kind="stable") if sizes[code]]
    return np.asarray(codes[:, None] == np.array(commonest[1:_MOST_LEVELS]), dtype=float)


def within(matrix: Array, codes: Any) -> Array:
    """Each column less its mean among the rows with the same code."""
    sizes = np.bincount(codes).clip(1)
    means: Array = np.column_stack([np.bincount(codes, x) / sizes for x in matrix.T])[codes]
    return matrix - means


def orthonormal(columns: Array) -> Array:
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, lengths > _NEGLIGIBLE * len(columns) ** 0.5])


def _values(sample: Sample, outcome: Outcome) -> Array:
    """A category becomes whether a row has its commonest value."""
    names = [outcome.column, *filter(None, [outcome.minus])]
    columns = [sample[name].numbers for name in names]
    if outcome.is_category:
        codes, labels = sample[outcome.column].labels
        commonest = labels[np.bincount(codes[codes >= 0]).argmax()] if (codes >= 0).any() else None
        columns = [
            np.array([*(label == commonest for label in found), np.nan])[own]
            for own, found in (sample[name].labels for name in names)
        ]
    return columns[0] - columns[1] if outcome.minus else columns[0]


def _standardised(numbers: Array) -> Array:
    """With the extremes pulled in, so that one wild value hides no pattern and makes none."""
    low, high = np.quantile(numbers, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
    clipped = numbers.clip(low, high) if low < high else numbers
    clipped = clipped - clipped.min()
    scaled: Array = clipped / (clipped.max() or 1)
    return scaled / (scaled.std() or 1)
