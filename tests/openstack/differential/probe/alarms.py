"""Aodh."""

from .client import NOBODY, Client, Json


def alarms(c: Client) -> None:
    def alarm(kind: str, rule: Json, **fields: Json) -> str:
        body = {"name": f"{c.name}-{len(c.answers)}", "type": kind, f"{kind}_rule": rule, **fields}
        return c.post_bare("alarming /alarms", body, "alarm_id")

    threshold = {"aggregation_method": "mean", "threshold": 80}
    metrics = {**threshold, "metrics": [NOBODY]}
    of_servers = {**threshold, "metric": "cpu", "resource_type": "instance", "granularity": 300}
    by_metrics = "gnocchi_aggregation_by_metrics_threshold"
    by_resources = "gnocchi_aggregation_by_resources_threshold"
    alarm(by_metrics, metrics)
    alarm(by_metrics, {"metrics": [NOBODY], "threshold": 80})
    alarm(by_metrics, {**metrics, "comparison_operator": "near"})
    alarm(by_resources, {**of_servers, "query": '{"=": {"server_group": "web"}}'})
    alarm(by_resources, {**of_servers, "query": "web"})
    alarm("gnocchi_resources_threshold", {**of_servers, "resource_id": "web"})
    alarm("prometheus", {"query": "up", "threshold": 1})
    alarm("composite", {"or": [{**metrics, "type": by_metrics}] * 2})
    for action in ("https://pager.example/", "log://", "mailto:a@example.org"):
        alarm("event", {}, alarm_actions=[action])
    alarm("event", {}, severity="fatal")
    window = {"name": "day", "start": "0 8 * * *", "duration": 60}
    where = "alarming /alarms/" + alarm("event", {}, time_constraints=[window], enabled=False)
    c.call(f"PUT {where}", {"enabled": True})
    c.call(f"PUT {where}", {"name": c.name, "type": "event", "event_rule": {"event_type": "a.*"}})
    c.call(f"GET {where}")
    c.call(f"DELETE {where}")
    c.call(f"DELETE {where}")


PROBES = (alarms,)
