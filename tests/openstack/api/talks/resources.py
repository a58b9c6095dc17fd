"""Reading resources and nested stacks, marking them, and signalling them."""

from .talk import Talk, template, until

QUERIES = [
    "name=first",
    "name=first&name=second",
    "type=Value",
    "status=COMPLETE",
    "status=CREATE_FAILED",
    "action=CREATE",
    "physical_resource_id=none",
]


def reading(talk: Talk) -> None:
    stack = talk.create("web", template("pair"))
    first = f"{stack}/resources/first"
    for query in ["", "with_detail=True", "stray=1", "nested_depth=MAX", "with_detail=2"]:
        talk.get(f"list?{query}", f"{stack}/resources?{query}")
    for query in QUERIES:
        rows = talk.read(f"{stack}/resources?{query}")["resources"]
        talk.note(f"list?{query}", sorted(row["resource_name"] for row in rows))
    talk.get("show", first)
    talk.get("with attributes", f"{first}?with_attr=output&with_attr=stray")
    talk.get("metadata", f"{first}/metadata")
    talk.get("no metadata", f"{stack}/resources/second/metadata")
    for method, path in [("GET", ""), ("GET", "/metadata"), ("POST", "/signal"), ("PATCH", "")]:
        mark = None if method == "GET" else {"mark_unhealthy": True}
        talk.ask(f"{method} missing{path}", method, f"{stack}/resources/none{path}", mark)
    talk.ask("signal a deaf type", "POST", f"{stack}/resources/second/signal", {"a": 1})

    for label, body in [
        ("no flag", {}),
        ("stray key", {"mark_unhealthy": True, "stray": 1}),
        ("bad flag", {"mark_unhealthy": "maybe"}),
        ("unmark the healthy", {"mark_unhealthy": False}),
        ("mark", {"mark_unhealthy": "True", "resource_status_reason": "it coughs"}),
        ("unmark", {"mark_unhealthy": False}),
    ]:
        talk.ask(label, "PATCH", first, body)
    physical = talk.read(first)["resource"]["physical_resource_id"]
    talk.ask("mark by id", "PATCH", f"{stack}/resources/{physical}", {"mark_unhealthy": True})
    fields = ["resource_status", "resource_status_reason"]
    talk.column("marks", f"{first}/events?sort_dir=asc", *fields)
    talk.user.send("PATCH", stack, {})
    talk.reach(stack, "UPDATE_COMPLETE")
    talk.note("replaced", talk.read(first)["resource"]["physical_resource_id"] != physical)

    stack = talk.create("handle", HANDLE)
    handle = f"{stack}/resources/handle"
    talk.ask("signal", "POST", f"{handle}/signal", {"status": "SUCCESS", "data": "up", "id": "a"})
    until("the signal", lambda: "SIGNAL" in str(talk.read(f"{handle}/events")))
    talk.get("signalled metadata", f"{handle}/metadata")
    talk.column("signalled history", f"{handle}/events?sort_dir=asc", *fields)


HANDLE = (
    "{heat_template_version: wallaby, resources: {handle: {type: OS::Heat::WaitConditionHandle}}}"
)


def nested(talk: Talk) -> None:
    stack = talk.create("outer", template("outer"))
    talk.get("resources", f"{stack}/resources?nested_depth=2")
    talk.column("filtered", f"{stack}/resources?nested_depth=2&name=first", "parent_resource")
    talk.get("environment", f"{stack}/environment")
    inner = talk.get("holder", f"{stack}/resources/inner")["resource"]
    talk.get("group", f"{stack}/resources/group")
    child = talk.ask("look up", "GET", f"/stacks/{inner['physical_resource_id']}")
    for view in ["", "/template", "/environment", "/files", "/resources/first"]:
        talk.get(f"child{view}", child.headers["Location"] + view)
    talk.get("listed", f"/stacks?show_nested=True&id={inner['physical_resource_id']}")
    talk.get("unlisted", f"/stacks?id={inner['physical_resource_id']}")
    talk.history("own history", stack)
    talk.history("whole history", stack, "nested_depth=2")
    talk.get("nested event", f"{stack}/events?nested_depth=1&resource_name=first&limit=1")

    talk.user.send("PATCH", stack, {"parameters": {"word": "two"}})
    talk.reach(stack, "UPDATE_COMPLETE")
    talk.history("updated history", stack, "nested_depth=2&resource_action=UPDATE")
