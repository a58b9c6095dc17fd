"""Requests that are wrong: the status and the type of each refusal."""

from urllib.parse import quote

from .http import Json, send
from .talk import Talk, template

PAIR = template("pair")


def resource(definition: Json, **sections: Json) -> Json:
    return {"heat_template_version": "wallaby", "resources": {"it": definition}} | sections


NONE = {"type": "OS::Heat::None"}
RANDOM = {"type": "OS::Heat::RandomString"}

BAD_TEMPLATES: dict[str, Json] = {
    "empty": "",
    "not YAML": "a: [",
    "a list": "[1]",
    "no version": {"resources": {}},
    "unknown version": {"heat_template_version": "1999-01-01"},
    "unknown section": resource(NONE, stray={}),
    "unknown type": resource({"type": "No::Such::Type"}),
    "no type": resource({}),
    "unknown key": resource(NONE | {"stray": 1}),
    "unknown property": resource(RANDOM | {"properties": {"stray": 1}}),
    "bad property": resource(RANDOM | {"properties": {"length": "long"}}),
    "missing property": resource({"type": "OS::Heat::Value"}),
    "missing dependency": resource(NONE | {"depends_on": "other"}),
    "missing reference": resource(NONE | {"properties": {"a": {"get_resource": "other"}}}),
    "cycle": resource(NONE | {"depends_on": "it"}),
    "missing file": resource(
        {"type": "OS::Heat::Value", "properties": {"value": {"get_file": "f"}}}
    ),
    "missing parameter": resource(NONE, parameters={"p": {"type": "string"}}),
    "bad parameter type": resource(NONE, parameters={"p": {"type": "word"}}),
    "bad default": resource(NONE, parameters={"p": {"type": "number", "default": "x"}}),
    "bad attribute": resource(RANDOM, outputs={"o": {"value": {"get_attr": ["it", "stray"]}}}),
    "output with no value": resource(NONE, outputs={"o": {"description": "none"}}),
    "bad deletion policy": resource(NONE | {"deletion_policy": "Burn"}),
}

BAD_FIELDS: dict[str, Json] = {
    "name with a slash": {"stack_name": "a/b"},
    "name with a digit first": {"stack_name": "1st"},
    "long name": {"stack_name": "n" * 256},
    "negative time-out": {"timeout_mins": -1},
    "wordy time-out": {"timeout_mins": "soon"},
    "bad flag": {"disable_rollback": "maybe"},
    "long tag": {"tags": "t" * 81},
    "converge": {"converge": True},
    "unknown parameter": {"parameters": {"stray": 1}},
    "parameter of another type": {"parameters": {"number": "x"}},
    "parameter out of range": {"parameters": {"number": 10}},
    "environment not YAML": {"environment": "a: ["},
    "unknown environment section": {"environment": {"stray": {}}},
    "unknown hook": {"environment": {"resource_registry": {"resources": {"it": {"hooks": "x"}}}}},
    "adopt data not YAML": {"adopt_stack_data": "a: ["},
    "adopt data with no template": {"adopt_stack_data": "{}"},
}


def requests(talk: Talk) -> None:
    good = talk.request("web", PAIR)
    for label, text in BAD_TEMPLATES.items():
        talk.ask(f"create: {label}", "POST", "/stacks", good | {"template": text})
        talk.ask(f"validate: {label}", "POST", "/validate", {"template": text})
    for label, fields in BAD_FIELDS.items():
        talk.ask(label, "POST", "/stacks", good | fields)
    talk.ask("no name", "POST", "/stacks", {"template": PAIR})
    talk.ask("no template", "POST", "/stacks", {"stack_name": "web"})
    talk.ask("not JSON", "POST", "/stacks", b"{")
    talk.ask("no body", "POST", "/stacks")


def addresses(talk: Talk) -> None:
    stack, name, root = talk.create("web", PAIR), f"{talk.prefix}web", talk.user.root
    own_id = stack.rsplit("/", 1)[1]
    arn = f"arn:openstack:heat::{talk.user.project}:stacks/{name}/{own_id}"
    for label, tail in [("name", name), ("id", own_id), ("ARN", arn), ("escaped", quote(arn, ""))]:
        talk.get(f"by {label}", f"/stacks/{tail}")
    for view in ["resources", "events?limit=1&marker=x", "template", "environment", "files"]:
        talk.get(f"look up {view}", f"/stacks/{name}/{view}")
    talk.ask("look up actions", "POST", f"/stacks/{name}/actions", {"check": None})
    for method in ["PUT", "PATCH", "DELETE"]:
        talk.ask(f"look up by {method}", method, f"/stacks/{name}", {})
    talk.get("final slash", f"{stack}/outputs/")
    talk.get("no such name", "/stacks/none")
    talk.get("wrong name", f"/stacks/other/{own_id}")
    talk.get("wrong id", f"/stacks/{name}/none")

    for label, body in [("none", {}), ("two", {"check": 1, "resume": 1}), ("unknown", {"a": 1})]:
        talk.ask(f"action: {label}", "POST", f"{stack}/actions", body)
    talk.ask("update with no template", "PUT", stack, {})

    talk.ask("another's token", "GET", stack, user=talk.other)
    talk.ask("in another's project", "GET", f"/stacks/{name}/{own_id}", user=talk.other)
    talk.ask("looked up by another", "GET", f"/stacks/{own_id}", user=talk.other)
    talk.ask("looked up by an admin", "GET", f"/stacks/{own_id}", user=talk.admin)
    talk.ask("read by an admin", "GET", f"{stack}/outputs/said", user=talk.admin)
    talk.get("services", "/services")

    for label, method, url, token in [
        ("no token", "GET", stack, None),
        ("bad token", "GET", stack, "wrong"),
        ("no such path", "GET", f"{talk.user.base}/none", talk.user.token),
        ("no such method", "DELETE", f"{talk.user.base}/stacks", talk.user.token),
        ("options", "OPTIONS", f"{talk.user.base}/stacks", talk.user.token),
    ]:
        answer = send(method, url, token=token)
        challenge = (answer.headers["WWW-Authenticate"] or "").split(" ")[0]
        allowed = {word.strip() for word in (answer.headers["Allow"] or "").split(",")}
        talk.note(label, [answer.status, challenge, sorted(allowed - {"", "HEAD"})])
    for path in ["/", "/versions", "/v2", "/v2/any/stacks"]:
        talk.get(f"versions at {path}", root + path)
    talk.get("version 1.0", f"{root}/v1.0/{talk.user.project}/build_info")
