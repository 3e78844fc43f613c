"""The columns of a design matrix, described so that any repository can compute them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.summaries import Array, Key
from stat_agent_mcp.domain.values import Label


class Role(Enum):
    """In the order of the design matrix. Of two collinear columns, the later one is dropped."""

    CONSTANT = auto()
    FIXED_EFFECT = auto()
    PREDICTOR = auto()
    ENDOGENOUS = auto()
    INSTRUMENT = auto()
    OUTCOME = auto()


@dataclass(frozen=True)
class Regressor:
    """One column of the design: `x:plan=pro` is `x * (plan == 'pro') - centre`."""

    name: str
    role: Role
    amounts: tuple[str, ...] = ()
    """The numeric columns that are multiplied."""
    levels: tuple[tuple[str, Label], ...] = ()
    centre: float = 0.0

    @property
    def is_interaction(self) -> bool:
        return len(self.amounts) + len(self.levels) > 1

    def applies_to(self, labels: Mapping[str, Label]) -> bool:
        return all(labels[column] == level for column, level in self.levels)


def basis_of(regressors: Sequence[Regressor]) -> list[Regressor]:
    """The constant and the numeric terms. Among rows with the same labels they span the rest:
    where plan is 'pro', `plan=pro` is the constant and `x:plan=pro` is `x`."""
    return [regressor for regressor in regressors if not regressor.levels]


def expanded(
    regressors: Sequence[Regressor], categories: Sequence[str], cells: Mapping[Key, Array]
) -> Array:
    """The regressors' sums of products, from the basis's in each combination of categories."""
    basis = basis_of(regressors)
    positions = [[x.amounts for x in basis].index(regressor.amounts) for regressor in regressors]
    selecting = np.eye(len(basis))[positions]
    origins = selecting @ [x.centre for x in basis]
    centres = np.array([regressor.centre for regressor in regressors])
    total = np.zeros((len(regressors), len(regressors)))
    for key, products in cells.items():
        labels = dict(zip(categories, key, strict=True))
        applies = np.array([regressor.applies_to(labels) for regressor in regressors])
        mapping = selecting * applies[:, None]
        mapping[:, 0] += applies * origins - centres
        total += mapping @ products @ mapping.T
    return total
