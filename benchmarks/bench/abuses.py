"""What a careless or hostile tenant does to a server. Each function is one round of one abuse."""

import json
import socket
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import urlsplit

from .dimensions import text
from .tenant import WATCH, Answer, Failed, Tenant
from .workloads import Json, attr, group, param, resource, scaled, template, value

# The simulator delays each create of a network with this name.
SLOW_NAME, SLOW_SECONDS = "dawdler", 20
# More than the default of `server.max_connections`.
CONNECTIONS, HOLD_SECONDS = 1000, 10


@dataclass(frozen=True)
class Abuser:
    member: Tenant
    reader: Tenant
    scale: float

    def size(self, full: int) -> int:
        return scaled(full, self.scale)


# It yields what came of each try: a status, or a word.
Abuse = Callable[[Abuser], Iterator[object]]


def _insist(tenant: Tenant, method: str, path: str) -> Answer:
    """The other abuses may have used up the project's rate, or its connections."""
    while (answer := tenant.ask(method, path)).status in (0, 409, 429, 503):
        time.sleep(1)
    return answer


def _outcome(tenant: Tenant, stack: str) -> str:
    while not (news := _insist(tenant, "GET", stack + WATCH).json())["finished"]:
        pass
    return str(news["stack_status"])


@contextmanager
def _stack(tenant: Tenant, body: Json) -> Iterator[str]:
    """A stack whose create has begun."""
    stack = tenant.begin(f"s{uuid.uuid4().hex}", body)
    try:
        yield stack
    finally:
        _insist(tenant, "DELETE", stack)
        _outcome(tenant, stack)


def _build(tenant: Tenant, body: Json) -> Iterator[object]:
    with _stack(tenant, body) as stack:
        yield _outcome(tenant, stack)


@contextmanager
def _guests(tenant: Tenant, count: int) -> Iterator[list[tuple[str, str]]]:
    """The token and the resource's path of each of a stack's guests."""
    handles = {f"h{n}": resource("OS::Heat::WaitConditionHandle") for n in range(count)}
    logins = {"value": [[attr(name, "token"), attr(name, "endpoint")] for name in handles]}
    with _stack(tenant, {"template": template(handles, outputs={"o": logins})}) as stack:
        if (status := _outcome(tenant, stack)) != "CREATE_COMPLETE":
            raise Failed(status)
        given = _insist(tenant, "GET", f"{stack}/outputs/o").json()["output"]["output_value"]
        yield [(token, urlsplit(url).path.removesuffix("/signal")) for token, url in given]


def _head(method: str, path: str, token: str, length: int = 0) -> str:
    fields = f"Host: bench\r\nX-Auth-Token: {token}\r\nContent-Length: {length}"
    return f"{method} {path} HTTP/1.1\r\n{fields}\r\n\r\n"


def _hold(abuser: Abuser, openings: Iterable[str], spread: bool = False) -> Iterator[object]:
    """Sends each text on a connection of its own, keeps them all open, and says what came back.

    They come from the other tenant's address, or if `spread` each from another of loopback's.
    """
    with ExitStack() as held:
        links = []
        for n, opening in enumerate(openings):
            source = (f"127.2.{n >> 7}.{(n & 127) + 1}" if spread else "127.0.0.1", 0)
            try:
                link = socket.create_connection(("127.0.0.1", abuser.member.port), 5, source)
                held.enter_context(link).sendall(opening.encode())
                links.append(link)
            except OSError:
                yield "not connected"
        time.sleep(abuser.size(HOLD_SECONDS))
        yield from map(_first_words, links)


def _first_words(link: socket.socket) -> str:
    link.setblocking(False)
    try:
        return link.recv(len("HTTP/1.1 200"))[-3:].decode() or "closed"
    except BlockingIOError:
        return "open"
    except OSError:
        return "closed"


def _computed_members(abuser: Abuser) -> Iterator[object]:
    """A template of a few kilobytes, whose members each compute 3 MB."""
    grown: object = "###"
    for mark, filling in [("#", "+" * 1000), ("+", "." * 1000)]:
        grown = {"str_replace": {"template": grown, "params": {mark: filling}}}
    member = template({"r": resource("OS::Heat::TestResource", value=grown)})
    top = template({"group": group(abuser.size(200), {"type": "member.yaml"})})
    return _build(abuser.member, {"template": top, "files": {"member.yaml": json.dumps(member)}})


@cache
def _preview_of_zeros(size: int) -> bytes:
    declared = template({}, parameters={"p": {"type": "json"}})
    body = json.dumps({"stack_name": "s", "template": declared, "parameters": {"p": ["ZEROS"]}})
    return body.replace('"ZEROS"', "0," * (size // 2) + "0").encode()


def _large_parameters(abuser: Abuser) -> Iterator[object]:
    for size in (1_000_000, 4_000_000, 24_000_000):
        body = _preview_of_zeros(abuser.size(size))
        yield abuser.reader.ask("POST", "/stacks/preview", body).status


def _slow_pattern(abuser: Abuser) -> Iterator[object]:
    """A password rule on a long value, from a client that does not stay for the answer."""
    rule = {"type": "string", "constraints": [{"allowed_pattern": r"(?=.*\d)(?=.*[A-Z]).{8,}"}]}
    body = {
        "stack_name": "s",
        "template": template({}, parameters={"p": rule}),
        "parameters": {"p": "q" * abuser.size(200_000)},
    }
    yield replace(abuser.member, patience=1).ask("POST", "/stacks", body).status


@cache
def _config(size: int) -> bytes:
    return json.dumps({"name": "filler", "config": text(size, size)}).encode()


def _full_store(abuser: Abuser) -> Iterator[object]:
    """Large configs until one is refused, and then smaller ones. They go again at the end."""
    for size in (40_000_000, 1_000_000):
        for _ in range(600):
            answer = abuser.member.ask("POST", "/software_configs", _config(abuser.size(size)))
            yield answer.status
            if answer.status != 200:
                break
    for config in _insist(abuser.member, "GET", "/software_configs").json()["software_configs"]:
        _insist(abuser.member, "DELETE", f"/software_configs/{config['id']}")


def _deep_signals(abuser: Abuser) -> Iterator[object]:
    with _guests(abuser.member, 1) as [(token, path)]:
        for levels in (90, 110, 126, 5000):
            body = b'{"data": %b%b}' % (b"[" * levels, b"]" * levels)
            yield abuser.member.holding(token).ask("POST", f"{path}/signal", body).status


def _hidden_values(abuser: Abuser) -> Iterator[object]:
    """Many hidden parameters, all of which go to a group's members."""
    given = {f"p{n}": f"{text(16, n)}-%index%" for n in range(abuser.size(1500))}
    declared = {name: {"type": "string", "hidden": True} for name in given}
    top = template({"group": group(3, value(list(map(param, given))))}, parameters=declared)
    body = {"template": top, "parameters": given}
    yield abuser.reader.ask("POST", "/plan", {**body, "stack_name": "s"}).status
    yield from _build(abuser.member, body)


def _slow_calls(abuser: Abuser) -> Iterator[object]:
    network = resource("OS::Neutron::Net", name=SLOW_NAME)
    return _build(abuser.member, {"template": template({"g": group(abuser.size(64), network)})})


def _guest_connections(abuser: Abuser) -> Iterator[object]:
    """Guests that stay after a poll, and then guests that never finish a signal."""
    with _guests(abuser.member, abuser.size(CONNECTIONS)) as guests:
        polls = (_head("GET", f"{path}/metadata", token) for token, path in guests)
        yield from _hold(abuser, polls, spread=True)
        signals = (_head("POST", f"{path}/signal", token, 100) + "{" for token, path in guests)
        yield from _hold(abuser, signals, spread=True)


def _user_connections(abuser: Abuser) -> Iterator[object]:
    """In turn: silence, half a head, half a body, and watches of a stack that is waiting."""
    count, token = abuser.size(CONNECTIONS), abuser.member.token
    for opening in ("", "GET /v1/-/sta", _head("POST", "/v1/-/stacks", token, 100) + "{"):
        yield from _hold(abuser, [opening] * count)
    waiting = template({"r": resource("OS::Heat::TestResource", wait_secs=2 * HOLD_SECONDS)})
    with _stack(abuser.member, {"template": waiting}) as stack:
        yield from _hold(abuser, [_head("GET", f"/v1/-{stack}{WATCH}", token)] * count)


def _bad_tokens(make: Callable[[], str]) -> Abuse:
    def abuse(abuser: Abuser) -> Iterator[object]:
        for _ in range(abuser.size(1000)):
            yield abuser.member.holding(make()).ask("GET", "/stacks").status
            time.sleep(0.004)

    return abuse


ABUSES: dict[str, Abuse] = {
    "computed-members": _computed_members,
    "large-parameters": _large_parameters,
    "slow-pattern": _slow_pattern,
    "full-store": _full_store,
    "deep-signals": _deep_signals,
    "hidden-values": _hidden_values,
    "slow-calls": _slow_calls,
    "guest-connections": _guest_connections,
    "user-connections": _user_connections,
    "one-bad-token": _bad_tokens(lambda: "expired"),
    "new-bad-tokens": _bad_tokens(lambda: uuid.uuid4().hex),
    "bad-guest-tokens": _bad_tokens(lambda: f"guest.{uuid.uuid4().hex}.wrong"),
}
