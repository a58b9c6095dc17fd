"""Makes stacks through signed calls, and then starts a listener that must hear of them all."""

import hashlib
import json
import os
import queue
import sys
import time
from typing import Any
from urllib.parse import urlencode, urlsplit

import kombu
import oslo_messaging
import requests
from keystoneauth1 import identity, session
from keystoneclient.contrib.ec2.utils import Ec2Signer
from keystoneclient.v3.client import Client
from oslo_config import cfg

URL, BUS, EXCHANGE = f"{sys.argv[1]}/v1/", os.environ["BUS"], os.environ["EXCHANGE"]


def signed(access: str, secret: str, version: int, **given: str) -> Any:
    """Version 2 goes as a query, and version 4 as a form."""
    given["ContentType"] = "JSON"
    request: dict[str, Any] = {"host": urlsplit(URL).netloc, "path": "/v1/"}
    if version == 2:
        given |= {"AWSAccessKeyId": access, "SignatureVersion": "2"}
        given["SignatureMethod"] = "HmacSHA256"
        given["Timestamp"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        signature = Ec2Signer(secret).generate(request | {"verb": "GET", "params": given})
        return requests.get(URL, params=given | {"Signature": signature}, timeout=60)
    date, body = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), urlencode(given)
    scope = f"{access}/{date[:8]}/RegionOne/cloudformation/aws4_request"
    proof = f"AWS4-HMAC-SHA256 Credential={scope},SignedHeaders=host;x-amz-date,Signature="
    headers = {"Host": request["host"], "X-Amz-Date": date, "Authorization": proof}
    request |= {"verb": "POST", "params": {}, "headers": headers}
    request["body_hash"] = hashlib.sha256(body.encode()).hexdigest()
    headers["Authorization"] += Ec2Signer(secret).generate(request)
    return requests.post(URL, data=body, headers=headers, timeout=60)


def live(key: Any, version: int, fails: bool) -> str:
    """Creates and deletes a stack, and gives its id."""

    def call(action: str, **given: str) -> Any:
        answer = signed(key.access, key.secret, version, Action=action, **given)
        assert answer.ok, answer.text
        return answer.json()[f"{action}Response"][f"{action}Result"]

    def settle(arn: str) -> Any:
        while "PROGRESS" in (
            status := call("DescribeStacks", StackName=arn)["Stacks"][0]["StackStatus"]
        ):
            time.sleep(0.2)
        return status

    resources = {"it": {"type": "OS::Heat::TestResource", "properties": {"fail": fails}}}
    template = json.dumps({"heat_template_version": "wallaby", "resources": resources})
    arn: str = call("CreateStack", StackName=f"signed{version}", TemplateBody=template)["StackId"]
    assert settle(arn) == ("CREATE_FAILED" if fails else "CREATE_COMPLETE")
    forged = signed(key.access, "another", version, Action="DeleteStack", StackName=arn)
    assert forged.status_code == 403, forged.text
    call("DeleteStack", StackName=arn)
    assert settle(arn) == "DELETE_COMPLETE"
    return arn.rpartition("/")[2]


class Endpoint:
    def __init__(self) -> None:
        self.heard: queue.Queue[tuple[str, str, str]] = queue.Queue()

    def info(self, context: Any, publisher: str, kind: str, payload: Any, _: Any) -> None:
        assert publisher.startswith("orchestration.")
        self.heard.put((payload["stack_identity"], kind, context["project_id"]))

    error = info


def listen(count: int) -> set[tuple[str, str, str]]:
    transport, endpoint = oslo_messaging.get_notification_transport(cfg.CONF, BUS), Endpoint()
    target = oslo_messaging.Target(topic=EXCHANGE, exchange=EXCHANGE)
    listener = oslo_messaging.get_notification_listener(transport, [target], [endpoint])
    listener.start()
    try:
        return {endpoint.heard.get(timeout=60) for _ in range(count)}
    finally:
        listener.stop()
        listener.wait()
        with kombu.Connection(BUS.replace("rabbit", "amqp")) as connection:
            for level in ("info", "error"):
                connection.default_channel.queue_delete(f"{EXCHANGE}.{level}")
            connection.default_channel.exchange_delete(EXCHANGE)


def main() -> None:
    names = ("auth_url", "username", "password", "project_name")
    account = {name: os.environ[f"OS_{name.upper()}"] for name in names}
    auth = identity.V3Password(**account, user_domain_id="default", project_domain_id="default")
    user = session.Session(auth)
    keys, project = Client(session=user, interface="public").ec2, user.get_project_id()
    key = keys.create(user.get_user_id(), project)
    try:
        good, bad = live(key, 2, fails=False), live(key, 4, fails=True)
    finally:
        keys.delete(user.get_user_id(), key.access)
    expected = {
        (stack, f"orchestration.stack.{kind}", project)
        for stack, end in [(good, "create.end"), (bad, "create.error")]
        for kind in ("create.start", end, "delete.start", "delete.end")
    }
    assert (heard := listen(len(expected))) == expected, heard
    print(f"both versions of signature work, and the listener has heard {len(heard)} notifications")


main()
