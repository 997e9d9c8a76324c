"""Real MongoDB clusters on loopback, from the same package as the private server."""

import asyncio
import subprocess
from contextlib import ExitStack, asynccontextmanager, suppress

from pymongo import AsyncMongoClient
from pymongo.errors import PyMongoError

from bot.infra.embedded.mongod import MONGOD
from bot.infra.embedded.programs import locate
from bot.infra.embedded.shared import free_port
from tests.prepare import CACHE


class Servers(ExitStack):
    def __init__(self, mongod, folder):
        super().__init__()
        self.mongod, self.folder, self.ports = mongod, folder, set()

    def launch(self, program, *arguments):
        # A server that has just been launched has not bound its port yet, so the system may offer it again.
        port = next(port for port in iter(free_port, None) if port not in self.ports)
        self.ports.add(port)
        common = [f"--port={port}", "--bind_ip=127.0.0.1", "--nounixsocket", f"--logpath={self.folder}/{port}.log"]
        common.append("--setParameter=diagnosticDataCollectionEnabled=false")
        # Linux shares the cores between sessions. In one, the primary's many threads would starve the other nodes.
        process = self.enter_context(subprocess.Popen([program, *common, *arguments], start_new_session=True))
        self.callback(process.kill)
        return f"127.0.0.1:{port}"

    async def replica_set(self, name, size, *options):
        hosts = []
        for number in range(size):
            (data := self.folder / f"{name}-{number}").mkdir(parents=True)
            # On shared cores every call is slow, and logging each would take more time than the call.
            sizes = ["--wiredTigerCacheSizeGB=1.5", "--oplogSize=256", "--slowOpSampleRate=0"]
            hosts.append(self.launch(self.mongod, f"--replSet={name}", f"--dbpath={data}", *sizes, *options))
        for host in hosts:
            await command(host, "ping")
        members = [{"_id": number, "host": host} for number, host in enumerate(hosts)]
        settings = {"electionTimeoutMillis": 3000, "heartbeatIntervalMillis": 500}
        await command(hosts[0], "replSetInitiate", {"_id": name, "members": members, "settings": settings})
        return ",".join(hosts)


async def command(host, *arguments):
    async with AsyncMongoClient(host, directConnection=True, serverSelectionTimeoutMS=90_000) as client:
        return await client.admin.command(*arguments)


@asynccontextmanager
async def replica_set(folder):
    with Servers(await locate(MONGOD, CACHE, show_progress=False), folder) as servers:
        url = f"mongodb://{await servers.replica_set('three', 3)}/?replicaSet=three"
        async with AsyncMongoClient(url) as client:
            await client.admin.command("ping")
        yield url


@asynccontextmanager
async def sharded_cluster(folder):
    with Servers(await locate(MONGOD, CACHE, show_progress=False), folder) as servers:
        config, *shards = await asyncio.gather(
            servers.replica_set("config", 1, "--configsvr"),
            *(servers.replica_set(name, 1, "--shardsvr") for name in ("a", "b")),
        )
        router = servers.launch(servers.mongod.with_name("mongos"), f"--configdb=config/{config}")
        for name, hosts in zip("ab", shards, strict=True):
            await command(router, "addShard", f"{name}/{hosts}")
        yield f"mongodb://{router}/"


async def step_down(client):
    with suppress(PyMongoError):  # it may drop the connection that asked
        await client.admin.command("replSetStepDown", 5, secondaryCatchUpPeriodSecs=3)
