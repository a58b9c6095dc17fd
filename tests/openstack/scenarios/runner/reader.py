"""A reader gives what is compared about one kind of cloud object."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from .cloud import Json

if TYPE_CHECKING:
    from .ledger import Ledger

Reader = Callable[["Ledger", Json], Json]


def pick(item: Json, *fields: str) -> Json:
    return {field: item.get(field) for field in fields}


def plain(*fields: str) -> Reader:
    return lambda ledger, item: pick(item, *fields)
