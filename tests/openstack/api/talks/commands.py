"""The `openstack` command, and through it python-heatclient."""

import json
import multiprocessing
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

from .clients import as_user
from .http import Json
from .talk import Talk


def openstack(talk: Talk, line: str) -> tuple[int | None, str]:
    """Runs a command in a fork, which spares it the seconds that its imports take."""
    import heatclient.osc.v1.stack  # noqa: F401
    from openstackclient import shell

    def command() -> None:
        os.dup2(output.fileno(), sys.stdout.fileno())
        os.dup2(output.fileno(), sys.stderr.fileno())
        sys.exit(shell.main(shlex.split(line)))

    with tempfile.TemporaryFile("w+") as output, as_user(talk):
        process = multiprocessing.get_context("fork").Process(target=command)
        process.start()
        process.join()
        output.seek(0)
        return process.exitcode, output.read()


def run(talk: Talk, line: str, label: str | None = None) -> Json:
    """Notes a command's exit status, and the JSON that it prints last. `@` starts a name."""
    status, printed = openstack(talk, line.replace("@", talk.prefix))
    start = re.search(r"^[\[{]", printed, re.MULTILINE)
    result = json.JSONDecoder().raw_decode(printed, start.start())[0] if start else None
    talk.note(label or line, {"exit": status, "printed": result})
    talk.raw[label or line]["text"] = printed
    return result


def url_of(talk: Talk, name: str) -> str:
    return talk.user.send("GET", f"/stacks/{talk.prefix}{name}").headers["Location"]


def everyday(talk: Talk) -> None:
    """A stack with a volume in it, from create to delete."""
    run(talk, "stack create --wait --poll 1 -f json -t disk.yaml --tags a @disk")
    run(talk, "stack list -f json --property name=@disk")
    run(talk, "stack show -f json @disk")
    run(talk, "stack update --wait -f json --existing --parameter word=two @disk")
    run(talk, "stack resource list -f json @disk")
    run(talk, "stack event list -f json @disk")
    run(talk, "stack output show -f json @disk said")
    run(talk, "stack delete --wait --yes @disk")
    run(talk, "stack show -f json @disk", "show the deleted")


def others(talk: Talk) -> None:
    run(talk, "orchestration template validate -f json -t pair.yaml -e environment.yaml")
    run(talk, "stack create --dry-run -f json -c stack_name -t outer.yaml @outer")
    run(talk, "stack create -f json -c stack_name -t outer.yaml --pre-create inner/second @outer")
    stack = url_of(talk, "outer")
    talk.pause(stack)
    run(talk, "stack hook poll -f json --nested-depth 1 @outer")
    run(talk, "stack hook clear --pre-create @outer inner/sec*")
    talk.reach(stack, "CREATE_COMPLETE")
    run(talk, "stack resource list -f json -n 1 --filter name=first @outer")
    run(talk, "stack event list -f json --nested-depth 1 --resource inner @outer")
    run(talk, "stack file list -f json @outer")

    run(talk, "stack create --wait --poll 1 -f json -t pair.yaml -e environment.yaml @web")
    run(talk, "stack environment show -f json @web")
    run(talk, "stack template show -f json @web")
    run(talk, "stack output list -f json --sort-column output_key @web")
    run(talk, "stack resource show -f json @web first")
    run(talk, "stack resource metadata @web first")
    run(talk, "stack resource mark unhealthy @web first")
    run(talk, "stack update --dry-run -f json -c replaced --existing @web")
    run(talk, "stack cancel @web")
    with tempfile.TemporaryDirectory() as folder:
        export, stack = Path(folder, "export.json"), url_of(talk, "web")
        run(talk, f"stack abandon --output-file {export} @web", "stack abandon")
        talk.reach(stack, "DELETE_COMPLETE")
        run(talk, f"stack adopt -f json -c stack_name --adopt-file {export} @new", "stack adopt")
    talk.reach(url_of(talk, "new"), "ADOPT_COMPLETE")
    run(talk, "stack check --wait -f json @new")

    run(talk, "stack create --wait --poll 1 -t failing.yaml @broken")
    _, failures = openstack(talk, f"stack failures list {talk.prefix}broken")
    talk.note("stack failures list", failures.splitlines()[:2])
