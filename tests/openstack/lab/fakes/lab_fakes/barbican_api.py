"""Barbican's WSGI application. Its own module insists on a pipeline file in /etc."""

import sys

import barbican.api.app  # noqa: F401 (loads the configuration, which the middleware needs)
from paste import deploy

application = deploy.loadapp(f"config:{sys.prefix}/etc/barbican/barbican-api-paste.ini")
