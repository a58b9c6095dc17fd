"""What one edit costs in the language server, beside a `validate` of the same template."""

import json
import statistics
import subprocess
import time
from typing import IO, Any

from . import report
from .cost import median, run
from .site import Site

LINES, EDITS = 2000, 41

PAIR = """\
  port{n}:
    type: OS::Neutron::Port
    properties:
      network: {{get_resource: network}}
  server{n}:
    type: OS::Nova::Server
    properties:
      flavor: {{get_param: flavor}}
      image: fedora
      networks: [port: {{get_resource: port{n}}}]
"""
HEAD = """\
heat_template_version: wallaby
parameters:
  flavor: {type: string, default: m1.small}
resources:
  network: {type: OS::Neutron::Net}
"""


def _send(pipe: IO[bytes], **message: object) -> None:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    pipe.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    pipe.flush()


def _receive(pipe: IO[bytes]) -> dict[str, Any]:
    length = int(pipe.readline().split(b":")[1])
    pipe.readline()
    message: dict[str, Any] = json.loads(pipe.read(length))
    return message


def one_edit(site: Site) -> None:
    report.table(f"A template of {LINES:,} lines", "Work", "Time (ms)")
    file, env = site.folder() / "main.yaml", site.env({"CRESSET_HOME": str(site.folder())})
    text = HEAD + "".join(PAIR.format(n=n) for n in range(LINES // PAIR.count("\n")))
    file.write_text(text)
    validate = [str(site.binary), "validate", "-t", str(file)]
    run(validate, env)
    report.row("A warm validate", median([run(validate, env) for _ in range(21)]).seconds * 1000)

    piped = subprocess.PIPE
    with subprocess.Popen([site.binary, "lsp"], env=env, stdin=piped, stdout=piped) as server:
        if server.stdin is None or server.stdout is None:
            raise RuntimeError("the language server has no pipes")
        _send(server.stdin, id=1, method="initialize", params={"capabilities": {}})
        _receive(server.stdout)
        _send(server.stdin, method="initialized", params={})
        opened = {"uri": file.as_uri(), "version": 0, "languageId": "yaml", "text": text}
        _send(server.stdin, method="textDocument/didOpen", params={"textDocument": opened})
        _receive(server.stdout)
        for work, typed, findings in [
            ("An edit", "  port100:\n    # {}\n", 0),
            ("An edit that leaves a line unfinished", "  port100:\n    metadata: [{}\n", 1),
        ]:
            took = []
            for version in range(1, EDITS + 1):
                change = {"text": text.replace("  port100:\n", typed.format(version))}
                named = {"uri": file.as_uri(), "version": version}
                params = {"textDocument": named, "contentChanges": [change]}
                started = time.perf_counter()
                _send(server.stdin, method="textDocument/didChange", params=params)
                found = _receive(server.stdout)["params"]["diagnostics"]
                took.append(time.perf_counter() - started)
                if len(found) != findings:
                    raise RuntimeError(f"{work} gave {found[:3]}")
            report.row(work, statistics.median(took) * 1000)
