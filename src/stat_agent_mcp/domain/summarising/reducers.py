"""A repository's table of reducers: the function that answers each kind of need."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from stat_agent_mcp.domain.summarising.needs import Need, Summarised

Rows = TypeVar("Rows")
N = TypeVar("N", bound=Need[Any])
S = TypeVar("S")

Reducer = Callable[[Rows, N], Summarised[S]]


class Reducers(Generic[Rows]):
    def __init__(self) -> None:
        self._by_kind: dict[type, Reducer[Rows, Any, Any]] = {}

    def register(self, kind: type[Need[S]]) -> Callable[[Reducer[Rows, N, S]], Reducer[Rows, N, S]]:
        """A decorator. mypy refuses a reducer whose summary is not the one that `kind` declares."""

        def add(reducer: Reducer[Rows, N, S]) -> Reducer[Rows, N, S]:
            self._by_kind[kind] = reducer
            return reducer

        return add

    def discover(self, package: str) -> None:
        """Import every module of the package, so that a new one needs no listing."""
        for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
            importlib.import_module(f"{package}.{module.name}")

    def __getitem__(self, kind: type[Need[S]]) -> Reducer[Rows, Need[S], S]:
        """Its own reducer, or that of the nearest need that it extends."""
        for base in kind.__mro__:
            if base in self._by_kind:
                return self._by_kind[base]
        raise NotImplementedError(f"{kind.__name__} has no reducer")
