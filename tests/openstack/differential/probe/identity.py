"""Keystone."""

from .client import NOBODY, Client, Json

LOG_IN = "POST identity /auth/tokens"


def tokens(c: Client) -> None:
    c.call("GET identity /")
    c.call(LOG_IN, c.login("wrong"))
    c.call(LOG_IN, c.login(c.password, scope={"project": {"id": "nowhere"}}))
    c.call(LOG_IN, c.login(c.password, scope="unscoped"))
    c.call(LOG_IN, {"auth": {}})
    c.call(LOG_IN, c.login(c.password))
    second = {"X-Subject-Token": c.answers[-1].headers["X-Subject-Token"]}
    c.call("GET identity /auth/tokens?nocatalog", headers=second)
    c.call("GET identity /auth/tokens", headers={"X-Subject-Token": "nonsense"})
    other = c.send(LOG_IN, c.login(c.password, "demo")).headers["X-Subject-Token"]
    c.call("GET identity /auth/tokens", headers={"X-Subject-Token": other})
    by_token = {"methods": ["token"], "token": {"id": c.token}}
    c.call(LOG_IN, {"auth": {"identity": by_token, "scope": {"project": {"id": c.project}}}})
    c.call(LOG_IN, {"auth": {"identity": {**by_token, "token": {"id": "nonsense"}}}})
    for path in ("/users", "/projects", f"/projects/{c.project}", f"/users/{c.user}"):
        c.call(f"GET identity {path}")
    for where in ("compute /flavors", "network /networks", "volumev3 /volumes", "image /images"):
        c.call(f"GET {where}", headers={"X-Auth-Token": "nonsense"})


def delegation(c: Client) -> None:
    service = c.login(c.password, "heat", "unscoped")
    trustee = c.send(LOG_IN, service).body["token"]["user"]["id"]
    fields = {
        "trustor_user_id": c.user,
        "trustee_user_id": trustee,
        "project_id": c.project,
        "impersonation": True,
        "roles": [{"name": "member"}],
    }
    trusts = "identity /OS-TRUST/trusts"
    refused: list[Json] = [
        {"roles": [{"name": "admin"}]},
        {"roles": []},
        {"trustor_user_id": trustee},
    ]
    for change in refused:
        c.post(trusts, "trust", fields | change)
    trust = c.post(trusts, "trust", fields)
    scope = {"OS-TRUST:trust": {"id": trust}}
    c.call(LOG_IN, c.login(c.password, "heat", scope))
    lent = {"X-Auth-Token": c.answers[-1].headers["X-Subject-Token"]}
    c.call("GET compute /flavors/1", headers=lent)
    c.call(f"POST {trusts}", {"trust": fields}, lent)
    c.call(LOG_IN, c.login(c.password, "demo", scope))
    c.call(f"DELETE {trusts}/{trust}", headers=lent)
    c.call(f"DELETE {trusts}/{trust}")
    c.call(LOG_IN, c.login(c.password, "heat", scope))

    path, kind = f"identity /users/{c.user}/application_credentials", "application_credential"
    credential = c.post(path, kind, {"name": c.name, "secret": "open"})
    for id_, secret in ((NOBODY, "open"), (credential, "shut"), (credential, "open")):
        proof = {"methods": [kind], kind: {"id": id_, "secret": secret}}
        c.call(LOG_IN, {"auth": {"identity": proof}})
    restricted = {"X-Auth-Token": c.answers[-1].headers["X-Subject-Token"]}
    c.call(f"POST {trusts}", {"trust": fields}, restricted)


PROBES = [tokens, delegation]
