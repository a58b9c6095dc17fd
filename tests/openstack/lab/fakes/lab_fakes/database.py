"""Stands in for Trove's guest agent. An instance's server, port and volume are real.

Trove's API and task manager both make an `Agent` for each call, so an instance's databases
and users are kept in a file. Passwords are not kept.
"""

import fcntl
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from trove.backup.models import DBBackup
from trove.backup.state import BackupState
from trove.common.strategies.cluster.experimental.galera_common import guestagent
from trove.instance.models import InstanceServiceStatus
from trove.instance.service_status import ServiceStatuses

BOOT_SECONDS = 15
RESIZE_SECONDS = 120


class Agent(guestagent.GaleraCommonGuestAgentAPI):
    """Answers each message with the `Guest` method of that name, or with None."""

    def __init__(self, context: Any, identifier: str, manager: Any = None) -> None:
        super().__init__(context, identifier)

    def get_client(self, *_arguments: Any) -> Any:
        return SimpleNamespace(can_send_version=lambda _version: True)

    def _create_guest_queue(self) -> None:
        pass

    def _call(self, name: str, timeout: Any = None, version: Any = None, **arguments: Any) -> Any:
        method = getattr(Guest(self.id), name, None)
        return method and method(**arguments)

    _cast = _call


class Guest:
    def __init__(self, identifier: str) -> None:
        self.id = identifier

    def prepare(self, databases: Any, users: Any, cluster_config: Any, **_rest: Any) -> None:
        self.create_database(databases or [])
        self.create_user(users or [])
        if cluster_config:
            # Trove reads the members' addresses at once, and Nova must have bound their ports.
            threading.Timer(BOOT_SECONDS, self._report, [ServiceStatuses.INSTANCE_READY]).start()
        else:
            self._report(ServiceStatuses.HEALTHY)

    def restart(self, **_rest: Any) -> None:
        self._report(ServiceStatuses.HEALTHY)

    start_db_with_conf_changes = cluster_complete = restart

    def stop_db(self, **_rest: Any) -> None:
        self._report(ServiceStatuses.SHUTDOWN)
        threading.Thread(target=self._wake_after_resize, daemon=True).start()

    def get_filesystem_stats(self, **_rest: Any) -> Any:
        return {"used": 0.1, "total": 1.0}

    def backup_required_for_replication(self) -> bool:
        return True

    def get_replication_snapshot(self, snapshot_info: Any, **_rest: Any) -> Any:
        """A backup with no bytes, so a replica starts without its source's databases."""
        DBBackup.find_by(id=snapshot_info["id"]).update(state=BackupState.COMPLETED)
        return {"dataset": {"snapshot_id": snapshot_info["id"]}}

    def create_database(self, databases: Any) -> None:
        with self._stored("databases") as stored:
            stored.update({database["_name"]: database for database in databases})

    def delete_database(self, database: Any) -> None:
        with self._stored("databases") as stored:
            stored.pop(database["_name"], None)

    def list_databases(self, **paging: Any) -> Any:
        return self._page("databases", **paging)

    def create_user(self, users: Any) -> None:
        with self._stored("users") as stored:
            stored.update({user["_name"]: {**user, "_password": None} for user in users})

    def delete_user(self, user: Any) -> None:
        with self._stored("users") as stored:
            stored.pop(user["_name"], None)

    def list_users(self, **paging: Any) -> Any:
        return self._page("users", **paging)

    def get_user(self, username: str, hostname: Any) -> Any:
        with self._stored("users") as stored:
            return stored.get(username)

    def update_attributes(self, username: str, hostname: Any, user_attrs: Any) -> None:
        with self._stored("users") as stored:
            user = stored.pop(username)
            user.update(
                {f"_{key}": user_attrs.get(key) or user[f"_{key}"] for key in ("name", "host")}
            )
            stored[user["_name"]] = user

    def list_access(self, username: str, hostname: Any) -> Any:
        return self.get_user(username, hostname)["_databases"]

    def grant_access(self, username: str, hostname: Any, databases: Any) -> None:
        for name in databases:
            self.revoke_access(username, hostname, name)
            with self._stored("users") as stored:
                granted = {"_name": name, "_character_set": None, "_collate": None}
                stored[username]["_databases"].append(granted)

    def revoke_access(self, username: str, hostname: Any, database: str) -> None:
        with self._stored("users") as stored:
            user = stored[username]
            user["_databases"] = [held for held in user["_databases"] if held["_name"] != database]

    def _page(self, kind: str, limit: int | None, marker: str | None, include_marker: bool) -> Any:
        with self._stored(kind) as stored:
            names = sorted(name for name in stored if name >= (marker or ""))
            names = [name for name in names if include_marker or name != marker]
            page = names[:limit]
            return [stored[name] for name in page], page[-1] if page != names else None

    def _report(self, status: Any) -> None:
        record = InstanceServiceStatus.find_by(instance_id=self.id)
        record.set_status(status)
        record.save()

    def _wake_after_resize(self) -> None:
        """Trove marks a resized instance PAUSED, and waits for the agent to say otherwise."""
        for _ in range(RESIZE_SECONDS):
            time.sleep(1)
            status = InstanceServiceStatus.find_by(instance_id=self.id).get_status()
            if status == ServiceStatuses.PAUSED:
                self._report(ServiceStatuses.SHUTDOWN)
            if status != ServiceStatuses.SHUTDOWN:
                return

    @contextmanager
    def _stored(self, kind: str) -> Iterator[Any]:
        path = Path(os.environ["LAB_TROVE_DATA"]) / f"{self.id}.{kind}.json"
        path.touch()
        with path.open("r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            stored = json.loads(file.read() or "{}")
            yield stored
            file.seek(0)
            json.dump(stored, file)
            file.truncate()
