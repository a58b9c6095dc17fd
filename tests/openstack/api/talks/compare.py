"""Where two sets of notes differ."""

from collections.abc import Iterator
from dataclasses import dataclass

from .http import Json

ABSENT = "<absent>"


@dataclass
class Difference:
    place: str
    heat: Json
    seen: Json

    def __str__(self) -> str:
        return f"{self.place}\n    Heat: {self.heat!r:.600}\n    seen: {self.seen!r:.600}"


def differences(heat: Json, seen: Json, place: str) -> Iterator[Difference]:
    if isinstance(heat, dict) and isinstance(seen, dict):
        # With another status, the rest of an answer has no reason to be alike.
        is_other_answer = "body" in heat and heat["status"] != seen.get("status")
        for key in ["status"] if is_other_answer else heat | seen:
            yield from differences(heat.get(key, ABSENT), seen.get(key, ABSENT), f"{place}/{key}")
    elif _are_rows(heat) and _are_rows(seen) and len(heat) == len(seen):
        for index, pair in enumerate(zip(heat, seen, strict=True)):
            yield from differences(pair[0], pair[1], f"{place}/{index}")
    elif heat != seen or isinstance(heat, bool) != isinstance(seen, bool):
        yield Difference(place, heat, seen)


def _are_rows(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict | list) for item in value)
