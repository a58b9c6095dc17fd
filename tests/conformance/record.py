#!/usr/bin/env python3
"""Records what a Heat does with each case of a file, as the case's `expect`.

Usage: record.py CASES.jsonl HEAT_URL, with a project's token in OS_TOKEN.
HEAT_URL ends in /v1/PROJECT_ID. Only cases with no `expect` yet are run. One that Heat never
finishes is named, and left without.
"""

import json
import os
import re
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]
INPUTS = ("template", "parameters", "environment", "environment_files", "files")
POLLS, PAUSE, AT_ONCE = 60, 1, 4
# The one name that outputs may show.
NAME = "conformance"
NAME_IS_FREE = threading.Lock()


def call(method: str, url: str, body: Json | None = None) -> Json:
    headers = {"X-Auth-Token": os.environ["OS_TOKEN"], "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, headers, method=method)
    with urllib.request.urlopen(request, timeout=120) as response:
        answer: Json = json.loads(response.read() or "{}")
    return answer


def settled(url: str) -> Json:
    """The stack, once its creation has ended."""
    for _ in range(POLLS):
        stack: Json = call("GET", url)["stack"]
        if stack["stack_status"] in ("CREATE_COMPLETE", "CREATE_FAILED"):
            return stack
        time.sleep(PAUSE)
    raise TimeoutError(url)


def delete(url: str, heat: str, name: str) -> None:
    """Deletes the stack, and waits until its name is free again if that is needed."""
    call("DELETE", url)
    for _ in range(POLLS):
        if name != NAME or not call("GET", f"{heat}/stacks?name={name}")["stacks"]:
            return
        time.sleep(PAUSE)
    raise TimeoutError(url)


def outcome(case: Json, heat: str, name: str) -> Json:
    body = {key: case[key] for key in INPUTS if key in case}
    try:
        created = call("POST", f"{heat}/stacks", {"stack_name": name, **body})
    except urllib.error.HTTPError as refusal:
        # Heat answers some bad templates with 500, which refuses them all the same.
        if refusal.code not in (400, 404, 413, 500):
            raise
        return {"stage": "validate"}
    url = f"{heat}/stacks/{name}/{created['stack']['id']}"
    try:
        stack = settled(url)
    finally:
        delete(url, heat, name)
    if stack["stack_status"] == "CREATE_FAILED":
        return {"stage": "create"}
    if any("output_error" in output for output in stack["outputs"]):
        return {"stage": "output"}
    return {"outputs": {each["output_key"]: each["output_value"] for each in stack["outputs"]}}


def record(case: Json, heat: str) -> None:
    try:
        if re.search("stack_?name|stackid", json.dumps(case), re.IGNORECASE):
            with NAME_IS_FREE:
                case["expect"] = outcome(case, heat, NAME)
        else:
            case["expect"] = outcome(case, heat, f"case-{uuid.uuid4()}")
    except TimeoutError:
        print(f"Heat did not finish {case['name']}", flush=True)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    path, heat = Path(sys.argv[1]), sys.argv[2]
    cases = [json.loads(line) for line in path.read_text().splitlines()]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for _ in pool.map(lambda it: record(it, heat), [it for it in cases if "expect" not in it]):
            path.write_text("".join(json.dumps(each) + "\n" for each in cases))


if __name__ == "__main__":
    main()
