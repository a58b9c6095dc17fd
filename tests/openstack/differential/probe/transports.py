"""Swift and Zaqar."""

import hmac
import time

from .client import Client

ANONYMOUS = {"X-Auth-Token": ""}


def swift(c: Client) -> None:
    container = f"object-store /{c.name}"
    c.call(f"HEAD {container}")
    c.call(f"PUT {container}/a", b"{}")
    for _ in range(2):
        c.call(f"PUT {container}", b"", {"X-Container-Meta-Temp-URL-Key": "secret"})
    c.made += [container, f"{container}/a/b"]
    c.call(f"POST {container}", b"", {"X-Container-Read": ".r:*"})
    c.call(f"POST {container}", b"", {"X-Remove-Container-Read": "x"})
    c.call(f"PUT {container}/a/b", b'{"a": 1}')
    for line in (f"HEAD {container}", f"GET {container}", f"DELETE {container}"):
        c.call(line)
    c.call(f"GET {container}/a/b", headers=ANONYMOUS)
    path = f"/v1/AUTH_{c.project}/{c.name}/a/b"
    for method, signed_for, key, life in (
        ("GET", "GET", b"secret", 600), ("PUT", "PUT", b"secret", 600),
        ("PUT", "GET", b"secret", 600), ("HEAD", "PUT", b"secret", 600),
        ("GET", "GET", b"other", 600), ("GET", "GET", b"secret", -600),
    ):  # fmt: skip
        expires = int(time.time()) + life
        signature = hmac.new(key, f"{signed_for}\n{expires}\n{path}".encode(), "sha256").hexdigest()
        url = f"{container}/a/b?temp_url_sig={signature}&temp_url_expires={expires}"
        c.call(f"{method} {url}", b"{}" if method == "PUT" else None, ANONYMOUS)
    for _ in range(2):
        c.call(f"DELETE {container}/a/b")
    c.call(f"GET {container}")
    c.call(f"DELETE {container}")


def zaqar(c: Client) -> None:
    queue = f"messaging /queues/{c.name}"
    messages = {"messages": [{"body": {"a": 1}, "ttl": 300}]}
    c.call(f"PUT {queue}", {})
    c.call(f"PUT {queue}", {})
    c.call("PUT messaging /queues/a*b", {})
    c.call(f"POST {queue}/messages", messages, {"Client-ID": ""})
    c.call(f"POST {queue}/messages", {"messages": [{"body": 1, "ttl": 1}]})
    for _ in range(2):
        c.call(f"POST {queue}/messages", messages)
    c.call(f"GET {queue}/messages")
    c.call(f"GET {queue}/messages?echo=true")
    c.call(f"DELETE {queue}/messages?pop=1")
    claimed = c.call(f"POST {queue}/claims?limit=1", {"ttl": 60, "grace": 60})["messages"][0]
    c.call(f"POST {queue}/claims", {})
    c.call(f"DELETE {queue}/messages/{claimed['id']}")
    c.call(f"DELETE {queue}/messages?pop=1")
    grant = c.call(f"POST {queue}/share", {"paths": ["messages"], "methods": ["GET", "POST"]})
    signed = {
        **ANONYMOUS,
        "URL-Signature": grant["signature"],
        "URL-Expires": grant["expires"],
        "URL-Methods": ",".join(grant["methods"]),
        "URL-Paths": ",".join(grant["paths"]),
        "X-Project-ID": grant["project"],
    }
    c.call(f"POST {queue}/messages", messages, signed)
    c.call(f"POST {queue}/claims", {}, signed)
    c.call(f"GET {queue}/messages", headers={**signed, "URL-Signature": "0"})
    for _ in range(2):
        c.call(f"DELETE {queue}")


PROBES = [swift, zaqar]
