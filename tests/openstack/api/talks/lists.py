"""Filters, order and pages of stacks and events."""

import time

from .talk import Talk, template

EMPTY = "heat_template_version: wallaby"

STACK_QUERIES = [
    "",
    "sort_dir=asc",
    "sort_keys=stack_name",
    "sort_keys=stack_name&sort_dir=desc",
    "sort_keys=creation_time",
    "sort_keys=created_at",
    "sort_keys=created_at&sort_dir=desc&limit=2",
    "sort_keys=stack_status&sort_keys=stack_name&sort_dir=desc",
    "sort_keys=updated_time&sort_keys=stack_name",
    "limit=0",
    "limit=1&marker={c}",
    "limit=1&marker={c}&sort_dir=asc",
    "limit=5&marker={a}&sort_keys=stack_name",
    "marker=00000000-0000-4000-8000-000000000000",
    "marker=none&sort_keys=stack_name",
    "name={prefix}a",
    "stack_name={prefix}a&name={prefix}b",
    "name={prefix}",
    "id={a}&id={b}",
    "status=FAILED",
    "status=CREATE_COMPLETE",
    "stack_status=UPDATE_COMPLETE&stack_status=CREATE_FAILED",
    "action=UPDATE",
    "username=alt&limit=1",
    "username=nobody",
    "tenant=nobody",
    "tags=x,y",
    "not_tags=x,y",
    "not_tags_any=x",
    "stray=1",
]


def stacks(talk: Talk) -> None:
    # A tag of this run's own keeps other stacks, and earlier runs' deleted ones, out of the lists.
    run = f"run{time.time_ns()}"
    talk.aliases[run] = "<run>"
    urls = {}
    for name, tags in [("b", ",x"), ("c", ",x,y"), ("a", ",y"), ("f", ""), ("gone", "")]:
        urls[name] = talk.begin(
            name, template("failing") if name == "f" else EMPTY, tags=run + tags
        )
        talk.reach(urls[name], "CREATE_FAILED" if name == "f" else "CREATE_COMPLETE")
        time.sleep(1)  # Heat orders by whole seconds.
    talk.user.send("PATCH", urls["b"], {})
    talk.reach(urls["b"], "UPDATE_COMPLETE")
    talk.user.send("DELETE", urls["gone"])
    talk.reach(urls["gone"], "DELETE_COMPLETE")
    time.sleep(2)  # Heat says so just before it unlists the stack.

    ids = {name: url.rsplit("/", 1)[1] for name, url in urls.items()}
    ours = f"/stacks?tags_any={run}"
    for query in STACK_QUERIES:
        path = f"{ours}&{query.format(prefix=talk.prefix, **ids)}"
        talk.column(f"?{query}", path, "stack_name")
    talk.column("any of two tags", f"/stacks?tags={run}&tags_any=x,z", "stack_name")
    talk.column("deleted", f"{ours}&show_deleted=True", "stack_name", "stack_status")
    page = talk.get("first page", f"{ours}&limit=3&with_count=True")
    talk.get("last page", page["links"][0]["href"])
    for query in ["limit=-1", "limit=x", "show_deleted=1", "sort_dir=up", "global_tenant=True"]:
        talk.get(f"?{query}", f"{ours}&{query}")
    talk.ask("as another", "GET", ours, user=talk.other)
    talk.ask("as an admin", "GET", f"{ours}&tags=x,y", user=talk.admin)
    detail = talk.read("/stacks/detail")["stacks"]
    talk.note("detail", [stack for stack in detail if stack["id"] == ids["a"]])


EVENT_QUERIES = [
    "",
    "limit=0",
    "limit=2",
    "sort_dir=asc&limit=2&marker={1}",
    "marker={2}",
    "sort_dir=asc&marker={5}",
    "sort_dir=asc&marker=none",
    "sort_dir=asc&marker=00000000-0000-4000-8000-000000000002",
    "sort_keys=event_time",
    "sort_keys=stray",
    "sort_keys=resource_type",
    "sort_keys=resource_type&sort_dir=desc&limit=3",
    "resource_name=first&resource_name=second",
    "resource_status=COMPLETE",
    "resource_action=DELETE",
    "resource_type=OS::Heat::Value",
    "resource_type=OS::Heat::Stack",
]


def events(talk: Talk) -> None:
    stack = talk.create("web", template("pair"))
    found = talk.get("all", f"{stack}/events?sort_dir=asc")["events"]
    ids = [event["id"] for event in found]
    for query in EVENT_QUERIES:
        path = f"{stack}/events?{query.format(*ids)}"
        talk.column(f"?{query}", path, "resource_name", "resource_status")
    for query in ["limit=x", "nested_depth=-1", "nested_depth=1&limit=1"]:
        talk.get(f"?{query}", f"{stack}/events?{query}")
    talk.get("of a resource", f"{stack}/resources/first/events?limit=1")
    talk.get("of no resource", f"{stack}/resources/none/events")
    talk.get("stack's event", found[0]["links"][0]["href"])
    talk.get("resource's event", found[2]["links"][0]["href"])
    talk.get("another resource's event", f"{stack}/resources/second/events/{ids[2]}")
    talk.get("no event", f"{stack}/resources/first/events/none")
