"""Aims the real clients at the server under test."""

import contextlib
import os
from collections.abc import Iterator
from unittest import mock

from .talk import TEMPLATES, Talk


@contextlib.contextmanager
def as_user(talk: Talk) -> Iterator[None]:
    """Sets the variables that the clients read, and enters the templates' folder."""
    settings = {"OS_USERNAME": talk.user.name, "OS_PROJECT_NAME": talk.user.name}
    if talk.user.root != talk.user.listed_root:
        settings["OS_ORCHESTRATION_ENDPOINT_OVERRIDE"] = talk.user.base
    with mock.patch.dict(os.environ, settings), contextlib.chdir(TEMPLATES):
        yield
