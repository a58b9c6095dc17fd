"""Aims the real clients at the server under test."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any
from unittest import mock

from .talk import TEMPLATES, Talk


@contextlib.contextmanager
def as_user(talk: Talk) -> Iterator[None]:
    """Sets the variables that the clients read, and enters the templates' folder."""
    from keystoneauth1.session import Session

    from_catalog = Session.get_endpoint

    # python-heatclient obeys no override, and the lab's catalog names real Heat.
    def endpoint(session: Any, *args: Any, **wanted: Any) -> Any:
        is_ours = wanted.get("service_type") == "orchestration"
        return talk.user.base if is_ours else from_catalog(session, *args, **wanted)

    settings = {"OS_USERNAME": talk.user.name, "OS_PROJECT_NAME": talk.user.name}
    with contextlib.ExitStack() as changes:
        if talk.user.root != talk.user.listed_root:
            settings["OS_ORCHESTRATION_ENDPOINT_OVERRIDE"] = talk.user.base
            changes.enter_context(mock.patch.object(Session, "get_endpoint", endpoint))
        changes.enter_context(mock.patch.dict(os.environ, settings))
        changes.enter_context(contextlib.chdir(TEMPLATES))
        yield
