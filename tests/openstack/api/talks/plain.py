"""Takes out of an answer what differs from run to run, and what is only prose."""

import re

from .http import Json

PATTERNS = [
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uuid>"),
    (r"\b[0-9a-f]{32}\b", "<hex>"),
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "<time>"),
    (r"(?<=\w)-[a-z0-9]{12}\b", "-<suffix>"),
    (r"file:///[^ ']*/templates/", "<folder>/"),
]

# Fields whose sentences are each server's own.
PROSE = {"message", "explanation", "revision"}

# Heat's reason for a failure holds the name of a Python exception.
FAILURE = r"(?s)^(Resource [A-Z]+ failed: )?(\w+: )?(resources\.\w+: ).*"

# Lists that Heat gives in no fixed order, and the field that they are sorted by here.
UNORDERED = {"outputs": "output_key", "resources": "resource_name"}
UNORDERED |= dict.fromkeys(
    ["added", "deleted", "updated", "replaced", "unchanged"], "resource_name"
)


def plain(value: Json, aliases: dict[str, str], field: str = "") -> Json:
    if isinstance(value, dict):
        keys = sorted(value)
        return {plain(key, aliases): plain(value[key], aliases, key) for key in keys}
    if isinstance(value, list | tuple):
        items = [plain(item, aliases) for item in value]
        return sorted(items, key=lambda item: _rank(item, field)) if field in UNORDERED else items
    if not isinstance(value, str):
        return value
    if field in PROSE:
        return "<prose>"
    for text, alias in aliases.items():
        value = value.replace(text, alias)
    for pattern, alias in PATTERNS:
        value = re.sub(pattern, alias, value)
    return re.sub(FAILURE, r"\1\3<prose>", value)


def _rank(item: Json, field: str) -> str:
    """A preview shows a nested stack as a list of its resources."""
    if isinstance(item, list):
        return "".join(_rank(inner, field) for inner in item)
    return str(item.get(UNORDERED[field], "") if isinstance(item, dict) else item)


def without_prose(value: Json) -> Json:
    """For answers whose descriptions the server wrote, and not the template."""
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if key.lower() != "description"}
        return {key: without_prose(item) for key, item in kept.items()}
    return [without_prose(item) for item in value] if isinstance(value, list) else value
