"""A scenario file, the edits that its steps make to a template, and its recording."""

import copy
import functools
import json
import operator
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from .cloud import Failure, Json


def words(value: Json) -> Iterator[str]:
    """Yield every key and scalar in a document, as text."""
    if isinstance(value, dict):
        yield from words([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from words(item)
    else:
        yield str(value)


def map_text(change: Callable[[str], str], value: Json) -> Json:
    """Apply change to every string in a document, keys included."""
    if isinstance(value, dict):
        return {map_text(change, key): map_text(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def edited(inputs: Json, step: Json) -> Json:
    """Return the template, files, environment and parameters as a step leaves them."""
    inputs = copy.deepcopy(inputs)
    inputs["template"] = copy.deepcopy(step.get("template", inputs["template"]))
    for section in ("files", "environment", "parameters"):
        inputs[section].update(step.get(section, {}))

    def locate(path: str) -> tuple[Json, int | str]:
        *parents, last = (int(part) if part.isdigit() else part for part in path.split("."))
        node = inputs["template"]
        for part in parents:
            node = node[part]
        return node, last

    try:
        for path, value in step.get("set", {}).items():
            node, key = locate(path)
            node[key] = copy.deepcopy(value)
        for path in step.get("remove", []):
            node, key = locate(path)
            del node[key]
    except LookupError:
        raise Failure(f"the template has no {path}") from None
    return inputs


class Scenario:
    def __init__(self, path: Path) -> None:
        self.name = path.stem
        self.recording = path.with_suffix(".expected.json")
        # The trip through JSON unshares YAML aliases and turns dates back into text.
        self.document = json.loads(json.dumps(yaml.safe_load(path.read_text()), default=str))
        self.steps = self.document["steps"]
        if self.steps[-1]["do"] != "delete":
            raise Failure(f"{path}: the last step must be a delete")
        self.written = set(words(self.document))
        self.inputs = {
            section: self.document.get(section, {})
            for section in ("template", "files", "environment", "parameters")
        }

    def expected(self) -> Json:
        if not self.recording.exists():
            raise Failure(f"{self.recording.name} is missing; record it from Heat")
        views = json.loads(self.recording.read_text())
        if len(views) != len(self.steps):
            raise Failure(f"{self.recording.name} was recorded from other steps")
        return views

    def expected_of_cresset(self) -> Json:
        views = self.expected()
        for step, view in zip(self.steps, views, strict=True):
            for path, value in step.get("unlike_heat", {}).items():
                *parents, last = path.split(".")
                functools.reduce(operator.getitem, parents, view)[last] = value
        return views

    def record(self, views: list[Json]) -> None:
        self.recording.write_text(layout(views, depth=3) + "\n")


def layout(value: Json, depth: int, indent: str = "") -> str:
    """JSON that stops breaking lines at a depth, so that one object takes one line."""
    if not (depth and value and isinstance(value, (dict, list))):
        return json.dumps(value)
    inner = indent + "  "
    if isinstance(value, list):
        lines = [inner + layout(item, depth - 1, inner) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    lines = [f"{inner}{json.dumps(k)}: {layout(v, depth - 1, inner)}" for k, v in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def differences(expected: Json, found: Json, path: str = "") -> Iterator[str]:
    if isinstance(expected, dict) and isinstance(found, dict):
        for key in {**expected, **found}:
            where = f"{path} > {key}" if path else key
            if key not in found:
                yield f"{where}: missing, expected {json.dumps(expected[key])}"
            elif key not in expected:
                yield f"{where}: unexpected {json.dumps(found[key])}"
            else:
                yield from differences(expected[key], found[key], where)
    # Compared as JSON because Python holds 1, 1.0 and True to be equal.
    elif json.dumps(expected, sort_keys=True) != json.dumps(found, sort_keys=True):
        yield f"{path}: expected {json.dumps(expected)}, found {json.dumps(found)}"
