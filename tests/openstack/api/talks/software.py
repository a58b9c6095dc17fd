"""Software configs and deployments made through the API."""

import uuid

from .talk import Talk

CONFIG = {
    "name": "setup",
    "group": "script",
    "config": "true",
    "inputs": [{"name": "a", "default": 1, "type": "Number"}, {"name": "b", "description": "B"}],
    "outputs": [{"name": "result"}],
    "options": {"a": 1},
}


def configs_and_deployments(talk: Talk) -> None:
    def create(label: str, kind: str, body: object) -> str:
        made = talk.ask(label, "POST", f"/software_{kind}s", body).body[f"software_{kind}"]
        talk.aliases[made["id"]] = f"<{label}>"
        return f"/software_{kind}s/{made['id']}"

    config = create("config", "config", CONFIG)
    bare = create("bare config", "config", {"name": "bare", "inputs": [], "outputs": []})
    talk.get("show config", config)
    listed = talk.read("/software_configs")["software_configs"]
    talk.note("listed config", [row for row in listed if config.endswith(row["id"])])
    talk.note("page of configs", len(talk.read("/software_configs?limit=1")["software_configs"]))
    for label, change in [
        ("nameless", [{}]),
        ("unlisted", {}),
        ("odd", [{"name": "a", "type": "x"}]),
    ]:
        talk.ask(f"{label} input", "POST", "/software_configs", CONFIG | {"inputs": change})

    server = str(uuid.uuid4())
    request = {"config_id": config.rsplit("/", 1)[1], "server_id": server, "action": "CREATE"}
    request |= {"status": "IN_PROGRESS", "status_reason": "begun"}
    deployment = create("deployment", "deployment", request | {"input_values": {"a": 2}})
    talk.get("show deployment", deployment)
    talk.get("list deployments", f"/software_deployments?server_id={server}")
    talk.get("metadata", f"/software_deployments/metadata/{server}")
    talk.get("no metadata", "/software_deployments/metadata/none")
    talk.ask("update", "PUT", deployment, {"status": "COMPLETE", "output_values": {"result": 1}})
    talk.ask("update with nothing", "PUT", deployment, {"status": "", "output_values": {}})
    talk.ask("delete a config in use", "DELETE", config)
    for label, path in [("deployment", deployment), ("config", config), ("bare config", bare)]:
        talk.ask(f"{label} for another", "GET", path, user=talk.other)
        talk.ask(f"delete {label}", "DELETE", path)
        talk.get(f"deleted {label}", path)
        talk.ask(f"delete {label} again", "DELETE", path)
