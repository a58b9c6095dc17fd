"""Changing stacks: the answers, and the events that follow."""

import json
import time

from .talk import Talk, template, until

PAIR, OUTER, FAILING = template("pair"), template("outer"), template("failing")


def life(talk: Talk) -> None:
    given = {"word": "given", "number": "3", "items": "x,y", "password": "hush hush"}
    request = talk.request("web", PAIR, parameters=given, tags="a,b", timeout_mins="7")
    stack = talk.ask("create", "POST", "/stacks", request).headers["Location"]
    talk.aliases[stack.rsplit("/", 1)[1]] = "<web>"
    talk.reach(stack, "CREATE_COMPLETE")
    for view in ["", "?resolve_outputs=False", "/template", "/environment", "/files", "/outputs"]:
        talk.get(f"show{view}", stack + view)
    talk.get("output", f"{stack}/outputs/said")
    talk.get("missing output", f"{stack}/outputs/none")
    talk.ask("create again", "POST", "/stacks", request)

    patch = {"parameters": {"flag": "yes", "stray": 1}, "clear_parameters": ["number"]}
    talk.ask("patch", "PATCH", stack, patch)
    talk.reach(stack, "UPDATE_COMPLETE")
    talk.get("patched", stack)
    talk.get("patched environment", f"{stack}/environment")
    talk.ask("immutable", "PATCH", stack, {"parameters": {"fixed": "sand"}})
    talk.ask("put", "PUT", stack, {"template": PAIR, "disable_rollback": False})
    talk.reach(stack, "UPDATE_COMPLETE")
    talk.get("put back", stack)

    talk.ask("delete", "DELETE", stack)
    talk.reach(stack, "DELETE_COMPLETE")
    time.sleep(2)  # Heat says so just before it frees the name.
    talk.get("deleted by name", f"/stacks/{talk.prefix}web")
    talk.get("deleted by id", f"/stacks/{stack.rsplit('/', 1)[1]}")
    for view in ["", "/resources", "/resources/first", "/outputs", "/snapshots", "/export"]:
        talk.get(f"deleted{view}", stack + view)
    talk.ask("delete again", "DELETE", stack)
    talk.ask("update deleted", "PUT", stack, {"template": PAIR})
    talk.history("history", stack)


def actions(talk: Talk) -> None:
    stack = talk.create("web", PAIR)

    def act(label: str, action: str, status: str | None = None) -> None:
        talk.ask(label, "POST", f"{stack}/actions", {action: None})
        if status:
            talk.reach(stack, status)

    act("cancel at rest", "cancel_update")
    act("cancel at rest without rollback", "cancel_without_rollback")
    act("check", "check", "CHECK_COMPLETE")
    act("suspend", "suspend", "SUSPEND_COMPLETE")
    act("suspend again", "suspend", "SUSPEND_COMPLETE")
    talk.ask("update while suspended", "PATCH", stack, {})
    talk.ask("signal while suspended", "POST", f"{stack}/resources/first/signal", {})
    act("resume", "resume", "RESUME_COMPLETE")
    act("resume again", "resume", "RESUME_COMPLETE")
    talk.history("history", stack, f"resource_name={talk.prefix}web")

    taken = talk.ask("snapshot", "POST", f"{stack}/snapshots", {"name": "before"}).body
    snapshot = f"{stack}/snapshots/{taken['id']}"
    talk.reach(stack, "SNAPSHOT_COMPLETE")
    until("the snapshot", lambda: talk.read(snapshot)["snapshot"]["status"] == "COMPLETE")
    talk.get("show snapshot", snapshot)
    talk.get("list snapshots", f"{stack}/snapshots")
    talk.user.send("PATCH", stack, {"parameters": {"word": "two"}})
    talk.reach(stack, "UPDATE_COMPLETE")
    talk.ask("restore", "POST", f"{snapshot}/restore")
    talk.reach(stack, "RESTORE_COMPLETE")
    talk.get("restored", stack)
    talk.ask("delete snapshot", "DELETE", snapshot)
    until("the snapshot to go", lambda: not talk.read(f"{stack}/snapshots")["snapshots"])
    for method, path in [("GET", ""), ("DELETE", ""), ("POST", "/restore")]:
        talk.ask(f"{method} missing snapshot", method, snapshot + path)


def failures(talk: Talk) -> None:
    stack = talk.begin("broken", FAILING)
    talk.reach(stack, "CREATE_FAILED")
    talk.get("failed", stack)
    talk.get("failed resources", f"{stack}/resources")
    talk.get("unbegun resource", f"{stack}/resources/after")
    talk.ask("signal unbegun", "POST", f"{stack}/resources/after/signal", {})
    talk.history("failed history", stack)

    stack = talk.begin("undone", FAILING, disable_rollback=False)
    talk.reach(stack, "ROLLBACK_COMPLETE")
    talk.get("undone", stack)
    talk.get("undone resources", f"{stack}/resources")
    talk.history("undone history", stack, f"resource_name={talk.prefix}undone")

    stack = talk.create("kept", PAIR)
    talk.user.send("PUT", stack, {"template": FAILING, "disable_rollback": False})
    talk.reach(stack, "ROLLBACK_COMPLETE")
    talk.get("kept", stack)
    talk.history("kept history", stack, f"resource_name={talk.prefix}kept")


def hooks(talk: Talk) -> None:
    points = ["pre-create", "post-create", "pre-update", "pre-delete"]
    environment = {"resource_registry": {"resources": {"second": {"hooks": points}}}}
    stack = talk.begin("web", PAIR, environment=environment)

    def clear(label: str, hook: str) -> None:
        talk.ask(label, "POST", f"{stack}/resources/second/signal", {"unset_hook": hook})

    talk.pause(stack)
    talk.get("paused", stack)
    talk.get("paused resource", f"{stack}/resources/second")
    clear("clear no hook", "sideways")
    clear("clear another hook", "post-delete")
    talk.ask("snapshot while paused", "POST", f"{stack}/snapshots", {})
    clear("clear pre-create", "pre-create")
    talk.pause(stack, 2)
    clear("clear post-create", "post-create")
    talk.reach(stack, "CREATE_COMPLETE")
    fields = ["resource_name", "resource_status", "resource_status_reason"]
    talk.column("history", f"{stack}/events?sort_dir=asc", *fields)

    talk.user.send("PATCH", stack, {"parameters": {"word": "two"}})
    talk.pause(stack, 3)
    talk.ask("cancel", "POST", f"{stack}/actions", {"cancel_without_rollback": None})
    talk.reach(stack, "UPDATE_FAILED")
    talk.get("cancelled", f"{stack}?resolve_outputs=false")

    # In Heat the cancelled update still waits at its hook.
    talk.user.send("POST", f"{stack}/resources/second/signal", {"unset_hook": "pre-update"})
    talk.user.send("DELETE", stack)
    talk.pause(stack, 4)
    talk.ask("update while deleting", "PATCH", stack, {})
    talk.column("resources while deleting", f"{stack}/resources?name=first", "resource_status")
    clear("clear pre-delete", "pre-delete")
    talk.reach(stack, "DELETE_COMPLETE")


def previews(talk: Talk) -> None:
    talk.ask("create", "POST", "/stacks/preview", talk.request("web", PAIR, tags="a"))
    talk.ask("nested", "POST", "/stacks/preview", talk.request("outer", OUTER))
    stack = talk.create("web", PAIR)
    talk.ask("name taken", "POST", "/stacks/preview", talk.request("web", PAIR))
    renamed = {"template": PAIR.replace("second", "third")}
    talk.ask("rename", "PUT", f"{stack}/preview", renamed)

    def summary(label: str, method: str, path: str, body: object) -> None:
        changes = talk.user.send(method, path, body).body["resource_changes"]
        names = {kind: [row["resource_name"] for row in rows] for kind, rows in changes.items()}
        talk.note(label, names)

    summary("same", "PATCH", f"{stack}/preview", {})
    summary("changed", "PATCH", f"{stack}/preview", {"parameters": {"word": "two"}})
    grown = talk.request("web", OUTER)
    summary("other template", "PUT", f"{stack}/preview", grown)
    summary("other template, nested", "PUT", f"{stack}/preview?show_nested=True", grown)


def adoption(talk: Talk) -> None:
    stack = talk.create("old", OUTER, parameters={"word": "kept"}, tags="a")
    talk.get("export", f"{stack}/export")
    export = talk.user.send("DELETE", f"{stack}/abandon").body
    talk.reach(stack, "DELETE_COMPLETE")
    talk.history("abandoned history", stack, f"resource_name={talk.prefix}old")

    stack = talk.begin("new", OUTER, adopt_stack_data=json.dumps(export))
    talk.reach(stack, "ADOPT_COMPLETE")
    talk.get("adopted", stack)
    talk.get("adopted resources", f"{stack}/resources")
