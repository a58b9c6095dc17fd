"""One run of one scenario. Each `do_*` method is a step that a scenario can name."""

import json
import re
import secrets
import time
from urllib.parse import urlsplit

from . import facts
from .cloud import Cloud, Failure, HttpError, Json, poll, send, wait
from .ledger import Ledger, given_objects
from .observe import Observer
from .scenario import Scenario, differences, edited, map_text
from .stack import Resource, Stack, busy

REFERENCE = re.compile(r"\$\((run|id|output|attribute)(?: ([\w/-]+))?\)")
CLOUD_LAG_SECONDS = 5  # Nova and Cinder update some fields after an action has ended


class Play:
    def __init__(self, scenario: Scenario, cloud: Cloud, prefix: str) -> None:
        self.scenario = scenario
        self.cloud = cloud
        self.run = "r" + secrets.token_hex(4)
        self.ids = given_objects(cloud)  # and what `cloud` steps create
        self.stack = Stack(cloud, f"{prefix}-{self.run}")
        self.ledger = Ledger(cloud, self.run, scenario.written, self.ids)
        self.observer = Observer(scenario, self.stack, self.ledger)
        self.inputs = scenario.inputs
        self.snapshot_url = ""
        self.refusal: str | None = None

    def record(self) -> None:
        views = []
        for number, step in enumerate(self.scenario.steps, 1):
            view = self.perform(number, step)
            time.sleep(1)
            view.update(self.observer.cloud_view(view["stack"]))
            failed = "refused" in view or bool(re.search("FAILED|ROLLBACK", view["stack"]))
            if failed != step.get("fails", False):
                raise Failure(f"step {view['step']}: not as `fails` says: {self.reason()}")
            views.append(view)
        strays = [label for label in view["cloud"] if label not in self.ids]
        if strays and not self.scenario.document.get("retains"):
            raise Failure(f"left in the cloud, and `retains` is not set: {', '.join(strays)}")
        self.scenario.record(views)

    def compare(self, is_cresset: bool) -> None:
        views = self.scenario.expected_of_cresset() if is_cresset else self.scenario.expected()
        steps = zip(self.scenario.steps, views, strict=True)
        for number, (step, expected) in enumerate(steps, 1):
            self.verify(expected, self.perform(number, step))

    def verify(self, expected: Json, view: dict[str, Json]) -> None:
        def mismatches() -> list[str]:
            return list(differences(expected, view | self.observer.cloud_view(view["stack"])))

        if not poll(lambda: not mismatches(), CLOUD_LAG_SECONDS) and (lines := mismatches()):
            raise Failure("\n  ".join([f"step {view['step']}", *lines, f"({self.reason()})"]))

    def reason(self) -> str:
        stack = self.stack.show()
        return self.refusal or f"{stack['stack_status']}: {stack.get('stack_status_reason')}"

    def perform(self, number: int, step: Json) -> dict[str, Json]:
        action = getattr(self, "do_" + step["do"].replace("-", "_"), None)
        if not action:
            raise Failure(f"step {number}: there is no step called {step['do']}")
        view: dict[str, Json] = {"step": f"{number} {step['do']}"}
        self.refusal = None
        try:
            view.update(action(step) or {})
        except HttpError as error:
            if step["do"] in ("cloud", "read-user-data"):
                raise
            view["refused"], self.refusal = error.status, str(error)
        return view | self.observer.stack_view(number)

    def clean_up(self) -> None:
        if self.stack.status() != "GONE":
            self.observer.track(0)
            self.do_delete({})
            self.observer.cloud_view("GONE")
        self.ledger.remove_all()

    def expand(self, value: Json) -> Json:
        def lookup(match: re.Match[str]) -> Json:
            what, name = match.groups()
            if what == "run":
                return self.run
            if what == "output":
                return self.stack.outputs()[name]
            if what == "attribute":
                name, attribute = name.rsplit("/", 1)
                body = self.cloud.call("GET", "orchestration", self.resource(name).url)
                return body["resource"]["attributes"][attribute]
            return self.ids.get(name) or self.resource(name).id

        return map_text(lambda text: REFERENCE.sub(lookup, text), value)

    def resource(self, name: str) -> Resource:
        if resource := self.observer.resources.get(tuple(name.split("/"))):
            return resource
        raise Failure(f"the stack has no resource {name}")

    def request(self, inputs: Json, step: Json) -> Json:
        body = self.expand(inputs)
        body["files"] = {
            name: content if isinstance(content, str) else json.dumps(content)
            for name, content in body.get("files", {}).items()
        }
        body.update(timeout_mins=10, disable_rollback=not step.get("rollback"))
        return body | step.get("request", {})

    def finish(self, step: Json, *actions: str) -> None:
        """Wait for the end of the action, or for the resource that `until` names to block."""
        if "until" not in step:
            return self.stack.finish(*actions, rollback=step.get("rollback"))

        def blocked() -> bool:
            resource = self.stack.resources().get((step["until"],))
            return (resource and busy(resource.status)) or self.stack.status().endswith("_FAILED")

        wait(f"{step['until']} to be in progress", blocked)
        time.sleep(3)

    def do_create(self, step: Json) -> None:
        inputs = edited(self.inputs, step)
        self.stack.create(self.request(inputs, step))
        self.inputs = inputs
        self.finish(step)

    def do_update(self, step: Json) -> None:
        inputs = edited(self.inputs, step)
        self.stack.call("PUT", body=self.request(inputs, step))
        self.finish_update(step, inputs)

    def do_patch(self, step: Json) -> None:
        changes = {"parameters": step.get("parameters", {})}
        self.stack.call("PATCH", body=self.request(changes, step))
        self.finish_update(step, edited(self.inputs, step))

    def finish_update(self, step: Json, inputs: Json) -> None:
        if not (step.get("rollback") and step.get("fails")):
            self.inputs = inputs
        self.finish(step, "UPDATE", "ROLLBACK")

    def do_action(self, step: Json) -> None:
        self.stack.call("POST", "/actions", {step["do"]: None})
        self.finish(step, step["do"].upper())

    do_check = do_suspend = do_resume = do_action

    def do_delete(self, step: Json) -> None:
        self.stack.call("DELETE")
        self.finish(step, "DELETE")

    def do_snapshot(self, step: Json) -> Json:
        id_ = self.stack.call("POST", "/snapshots", {"name": "saved"})["id"]
        self.snapshot_url = f"/snapshots/{id_}"

        def status() -> Json:
            return self.stack.call("GET", self.snapshot_url)["snapshot"]["status"]

        wait("the snapshot", lambda: not status().endswith("IN_PROGRESS"))
        self.finish(step)
        return {"snapshot": status()}

    def do_restore(self, step: Json) -> None:
        self.stack.call("POST", self.snapshot_url + "/restore")
        self.finish(step, "RESTORE")

    def do_delete_snapshot(self, step: Json) -> None:
        self.stack.call("DELETE", self.snapshot_url)
        url = self.stack.url + self.snapshot_url
        wait("the snapshot to go", lambda: not self.cloud.get("orchestration", url), 60)
        self.finish(step)

    def do_mark_unhealthy(self, step: Json) -> None:
        body = {"mark_unhealthy": step.get("unhealthy", True)}
        self.cloud.call("PATCH", "orchestration", self.resource(step["resource"]).url, body)

    def do_signal(self, step: Json) -> None:
        """Signal as the stack's owner, or as a guest does when the step has a `url`."""
        step = self.expand(step)
        before, was_busy = self.stack.resources(), busy(self.stack.status())
        if "url" in step:
            self.signal_as_guest(step)
        else:
            url = self.resource(step["resource"]).url + "/signal"
            self.cloud.call("POST", "orchestration", url, step.get("body"))
        if was_busy:
            return self.finish(step)
        # Nothing announces the work that a signal starts, and it may rightly start none.
        poll(lambda: self.stack.resources() != before, 10)
        self.stack.come_to_rest(quiet_seconds=3)

    def signal_as_guest(self, step: Json) -> None:
        if urlsplit(step["url"]).hostname != urlsplit(self.cloud.urls["orchestration"]).hostname:
            raise Failure(f"the signal URL is not on the engine's host: {step['url'][:60]}")
        headers = {"X-Auth-Token": step["token"]} if "token" in step else {}
        send(step.get("method", "POST"), step["url"], step.get("body"), headers)

    def do_cloud(self, step: Json) -> None:
        """Call the cloud behind the stack's back. `as` names the object that this creates."""
        step = self.expand(step)
        method, service, path = step["call"].split()
        answer = self.cloud.call(method, service, path, step.get("body"))
        if "as" in step:
            ((kind, item),) = answer.items()
            self.ids[step["as"]] = item["id"]
            self.ledger.add(kind, item["id"], step["as"])
        if method == "DELETE":
            wait(f"{path} to go", lambda: not self.cloud.get(service, path))
        wait("the cloud to come to rest", self.ledger.at_rest)

    def do_read_user_data(self, step: Json) -> Json:
        """Nova shows an owner a server's user data only in its answer to a rebuild."""
        id_ = self.resource(step["resource"]).id
        body = {"rebuild": {"imageRef": self.cloud.read("server", id_)["image"]["id"]}}
        server = self.cloud.call("POST", "compute", f"/servers/{id_}/action", body)["server"]
        wait("the rebuild", self.ledger.at_rest)
        user_data = facts.user_data(self.ledger, server["user_data"])
        return {"user_data": self.ledger.normalise(user_data)}
