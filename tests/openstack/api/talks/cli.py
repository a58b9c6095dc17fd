"""The command: holds each conversation, and compares or records its notes."""

import argparse
import json
import traceback
from collections.abc import Callable
from pathlib import Path

from . import catalog, commands, lists, refusals, resources, sdk, software, stacks
from .compare import differences
from .known import is_meant
from .talk import Talk

RECORDS = Path(__file__).resolve().parent.parent / "heat"

CONVERSATIONS: dict[str, Callable[[Talk], None]] = {
    "life": stacks.life,
    "actions": stacks.actions,
    "failures": stacks.failures,
    "hooks": stacks.hooks,
    "previews": stacks.previews,
    "adoption": stacks.adoption,
    "lists": lists.stacks,
    "events": lists.events,
    "resources": resources.reading,
    "nested": resources.nested,
    "requests": refusals.requests,
    "addresses": refusals.addresses,
    "catalog": catalog.types,
    "validate": catalog.validate,
    "software": software.configs_and_deployments,
    "openstack": commands.everyday,
    "commands": commands.others,
    "sdk": sdk.stacks,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"any of {', '.join(CONVERSATIONS)}")
    add("--endpoint", metavar="URL", help="the API's root (default: the catalog's)")
    add("--record", action="store_true", help="keep the answers as Heat's")
    add("--dump", type=Path, metavar="DIR", help="write the answers there as they came")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(CONVERSATIONS):
        parser.error(f"no conversation is called {unknown.pop()}")
    return arguments


def hold(name: str, arguments: argparse.Namespace) -> Talk:
    talk = Talk(name, arguments.endpoint)
    talk.tidy()
    try:
        CONVERSATIONS[name](talk)
    finally:
        if arguments.dump:
            (arguments.dump / f"{name}.json").write_text(json.dumps(talk.raw, indent=1))
        talk.tidy()
    return talk


def check(name: str, arguments: argparse.Namespace) -> bool:
    notes, record = hold(name, arguments).notes, RECORDS / f"{name}.jsonl"
    if arguments.record:
        record.write_text("".join(json.dumps(note) + "\n" for note in notes.items()))
    heat = dict(map(json.loads, record.read_text().splitlines()))
    found = list(differences(heat, notes, name))
    unmeant = [difference for difference in found if not is_meant(difference.place)]
    for difference in unmeant:
        print(difference)
    counts = f"{len(notes)} answers, {len(found) - len(unmeant)} known differences"
    print(f"{'failed' if unmeant else 'passed':8}{name}: {counts}", flush=True)
    return not unmeant


def main() -> int:
    arguments, passed = parse_arguments(), 0
    names = arguments.names or list(CONVERSATIONS)
    for name in names:
        try:
            passed += check(name, arguments)
        except Exception:
            print(f"{traceback.format_exc()}failed  {name}", flush=True)
    print(f"{passed} passed, {len(names) - passed} failed")
    return int(passed < len(names))
