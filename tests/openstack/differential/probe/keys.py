"""Barbican."""

from .client import NOBODY, Client, Json


def secrets(c: Client) -> None:
    def secret(**fields: Json) -> str:
        return c.post_bare("key-manager /secrets", {"name": c.name, **fields}, "secret_ref")

    def container(kind: str, **parts: str) -> str:
        refs = [{"name": name, "secret_ref": url} for name, url in parts.items()]
        fields = {"type": kind, "name": c.name, "secret_refs": refs}
        return c.post_bare("key-manager /containers", fields, "container_ref")

    binary = {"payload_content_type": "application/octet-stream"}
    text = secret(payload="one", payload_content_type="text/plain")
    data = secret(payload="AAEC", payload_content_encoding="base64", **binary)
    empty = secret()
    secret(payload="one")
    secret(payload="AAEC", **binary)
    secret(payload="one", payload_content_type="text/plain", expiration="2001-01-01T00:00:00")
    for id_ in (text, empty, NOBODY):
        c.call(f"GET key-manager /secrets/{id_}")
        c.call(f"GET key-manager /secrets/{id_}/payload", headers={"Accept": "*/*"})
    c.call(f"GET key-manager /secrets?name={c.name}&limit=100")
    one, two = (c.send(f"GET key-manager /secrets/{it}").body["secret_ref"] for it in (text, data))
    c.call("GET key-manager /containers/" + container("rsa", public_key=one, private_key=two))
    container("rsa", public_key=one)
    container("certificate", private_key=one)
    container("generic", a=one, b=one)
    container("generic", a=one.replace(text, NOBODY))


def orders(c: Client) -> None:
    meta = {"name": c.name, "algorithm": "aes", "bit_length": 256}
    for wrong in ({"algorithm": None}, {"bit_length": 7}):
        c.post_bare("key-manager /orders", {"type": "key", "meta": meta | wrong}, "order_ref")
    meta["payload_content_type"] = "application/octet-stream"
    id_ = c.post_bare("key-manager /orders", {"type": "key", "meta": meta}, "order_ref")
    c.reach(f"key-manager /orders/{id_}", "ACTIVE")
    made = c.call(f"GET key-manager /orders/{id_}")["secret_ref"].rsplit("/", 1)[-1]
    c.call(f"DELETE key-manager /orders/{id_}")
    c.call(f"DELETE key-manager /secrets/{made}")


PROBES = (secrets, orders)
