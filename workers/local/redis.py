"""Redis on this machine: one server, or a cluster."""

import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from redis import Redis

from schemas.errors import UserError
from workers.local.process import HOST, Process, free_port
from workers.local.server import Server

_OLDEST_REDIS = 7
_SLOTS = 16_384


class RedisServer(Server):
    """A `redis-server` on a free loopback port, with append-only persistence and no eviction.

    `options` add to or override its configuration, as in `{"maxmemory": "8mb"}`. A change to `self.options` takes
    effect at the next start.
    """

    def __init__(self, directory: Path, options: Mapping[str, object] | None = None) -> None:
        super().__init__(directory)
        self.port = free_port()
        self.url = f"redis://{HOST}:{self.port}"
        self.options = {
            "bind": HOST,
            "port": self.port,
            "dir": self.directory,
            "appendonly": "yes",
            "save": "",
            "maxmemory-policy": "noeviction",
            **(options or {}),
        }
        self._program = _find_redis()
        self.process = Process("Redis", [self._program], self.directory / "redis.log")

    def _launch(self) -> None:
        options = [part for name, value in self.options.items() for part in (f"--{name}", str(value))]
        self.process.command = [self._program, *options]
        self.process.start().wait_for_output("Ready to accept connections")


class RedisCluster:
    """`masters` servers that share the slots evenly, each with `replicas` replicas. `nodes` lists masters first."""

    def __init__(self, directory: Path, masters: int = 3, replicas: int = 0) -> None:
        self._masters = masters
        self.nodes = [
            RedisServer(
                Path(directory, f"node-{number}"),
                {
                    "cluster-enabled": "yes",
                    "cluster-port": free_port(),
                    "cluster-node-timeout": 2000,
                    "repl-diskless-sync-delay": 0,
                    # A replica is listed, and can take over, only once it has received something.
                    "repl-ping-replica-period": 1,
                },
            )
            for number in range(masters * (1 + replicas))
        ]
        self.url = self.nodes[0].url

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Blocks until every node sees every slot served, and every replica has caught up."""
        with ExitStack() as started, ExitStack() as connections:
            for node in self.nodes:
                started.enter_context(node)
            self._form([connections.enter_context(Redis(HOST, n.port, decode_responses=True)) for n in self.nodes])
            started.pop_all()
        return self

    def stop(self) -> None:
        for node in reversed(self.nodes):
            node.stop()

    def kill(self) -> None:
        for node in self.nodes:
            node.kill()

    def _form(self, clients: list[Any]) -> None:
        wait_until = self.nodes[0].process.wait_until
        new = not any(int(client.cluster("INFO")["cluster_slots_assigned"]) for client in clients)
        if new:
            for number, client in enumerate(clients[: self._masters]):
                first, end = (_SLOTS * part // self._masters for part in (number, number + 1))
                client.cluster("ADDSLOTSRANGE", first, end - 1)
                client.cluster("SET-CONFIG-EPOCH", number + 1)
        # Meeting also tells the nodes of an older cluster each other's new ports.
        for number, client in enumerate(clients):
            for other in self.nodes[:number] + self.nodes[number + 1 :]:
                client.cluster("MEET", HOST, other.port, other.options["cluster-port"])
        wait_until(lambda: all(client.cluster("INFO")["cluster_state"] == "ok" for client in clients))
        if new:
            for number, client in enumerate(clients[self._masters :]):
                client.cluster("REPLICATE", clients[number % self._masters].cluster("MYID"))
        wait_until(lambda: all(self._is_settled(client) for client in clients))

    def _is_settled(self, client: Any) -> bool:
        # Each range of slots comes as its first, its last, and then the nodes that hold it.
        ports = {node[1] for slots in client.cluster("SLOTS") for node in slots[2:]}
        in_step = client.info("replication").get("master_link_status", "up") == "up"
        return in_step and ports == {node.port for node in self.nodes}


def _find_redis() -> str:
    program = shutil.which("redis-server") or shutil.which(Path(sys.executable).with_name("redis-server"))
    if program:
        version = re.search(r"v=(\d+)", subprocess.run([program, "--version"], capture_output=True, text=True).stdout)
        if version and int(version[1]) >= _OLDEST_REDIS:
            return program
    raise UserError(
        f"redis-server {_OLDEST_REDIS} or later is not installed: get it with `apt-get install redis-server`, "
        "`brew install redis` or `conda install -c conda-forge redis-server`"
    )
