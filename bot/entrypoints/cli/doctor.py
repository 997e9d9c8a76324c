"""kith doctor"""

import logging
import os
from collections import Counter
from collections.abc import Awaitable
from pathlib import Path

from adapters.common.markdown import plain
from bot import __version__
from bot.app import Kith
from bot.core import Person
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.cli import checks
from bot.entrypoints.cli.acting import local_account, without_model
from bot.entrypoints.cli.room_rights import check_rights, room_names
from bot.features.accounts.service import AccountService
from bot.features.mcp.service import McpService
from bot.infra.backup.daily import DailyBackups
from bot.infra.backup.folder import BackupFolder
from bot.infra.database import DatabaseHealth, StoreError
from bot.infra.errors import SetupError
from bot.infra.jobs import pools
from bot.infra.jobs.exclusive import ExclusiveJobs
from bot.infra.models.choice import side_choice
from bot.infra.settings import Settings
from bot.runtime.alerts.models import Trouble
from bot.runtime.alerts.service import AlertService, alert_text

_MAX_BACKLOG = 1000


class Findings:
    def __init__(self) -> None:
        self.problems = 0

    def report_problem(self, what: str, error: Exception | str) -> None:
        self.problems += 1
        print(f"PROBLEM  {what}: {error}", flush=True)

    def report_ok(self, what: str, found: str) -> None:
        print(f"ok       {what}: {found}", flush=True)

    async def run(self, what: str, check: Awaitable[str]) -> None:
        try:
            self.report_ok(what, await check)
        except SetupError as error:
            self.report_problem(what, error)


async def doctor(settings: Settings) -> int:
    logging.disable(logging.WARNING)
    print(f"Kith {__version__}")
    findings = Findings()
    try:
        servers = McpService(settings).servers
    except SetupError as error:
        findings.report_problem("MCP servers", error)
        servers, settings = [], settings.model_copy(update={"mcp_config": Path(os.devnull)})
    await findings.run("Settings", checks.variables())
    await findings.run("Disk", checks.disk(settings))
    await findings.run("Extras", checks.extras())
    await findings.run("Model", checks.main_model(settings))
    for what, name in (("Memory model", settings.memory_model), ("Fallback model", settings.fallback_model)):
        if name:
            await findings.run(what, checks.model(settings, side_choice(name, settings)))
    for platform in settings.platforms:
        await findings.run(platform.title(), checks.platform(settings, platform))
    for server in servers:
        await findings.run(f"MCP server {server.name}", checks.mcp_server(server))
    try:
        async with without_model(settings) as kith:
            await findings.run("MongoDB", _database(kith))
            await findings.run("Backups", _backups(kith))
            await findings.run("Search model", _embedder(kith))
            await findings.run("Platforms", _listening(kith))
            for platform in settings.platforms:
                await _rooms(findings, kith, platform)
            await findings.run("Deliveries and jobs", _jobs(kith))
            await findings.run("Learning and jobs", _alerts(kith))
            await findings.run("Model requests", _rejections(kith))
    except (SetupError, StoreError) as error:
        findings.report_problem("MongoDB", error)
    return 1 if findings.problems else 0


async def _rooms(findings: Findings, kith: Kith, platform: str) -> None:
    what, checked = f"Rooms on {platform.title()}", await check_rights(kith, platform)
    for problem in checked.problems:
        findings.report_problem(what, problem)
    if checked.problems:
        print("         If a room is no longer used, `kith people remove ID` closes it.")
    if checked.in_order:
        findings.report_ok(what, f"Kith has the rights that it needs in {room_names(checked.in_order)}")


async def _database(kith: Kith) -> str:
    version = await kith.get(DatabaseHealth).version()
    return f"version {version}, {'at KITH_MONGODB_URL' if kith.settings.mongodb_url else 'private'}, with transactions"


async def _backups(kith: Kith) -> str:
    settings, daily = kith.settings, kith.get(DailyBackups)
    if not daily.is_on:
        return "Kith makes no daily backup, so run `kith backup` yourself, or set KITH_BACKUP_DAILY=true"
    try:
        await daily.copy_ledger()
    except OSError as error:
        raise SetupError(f"{error} Until then the backups there lack later erasures.") from None
    try:
        folder, failure = BackupFolder(settings), daily.last_failure()
        count, backups = await daily.check(folder), folder.backups()
    except (SetupError, OSError) as error:
        raise SetupError(f"The newest cannot be restored. {error}") from None
    state = f"there is no backup yet in {folder.path}"
    if backups:
        newest = backups[-1]
        state = (
            f"{len(backups)} of up to {settings.backup_keep} kept; the newest is {newest.path}, made on "
            f"{newest.made_at.astimezone():%Y-%m-%d at %H:%M}, {'' if newest.is_encrypted else 'not '}encrypted, "
            f"and its {count:,} records restore"
        )
    is_due = folder.is_due(kith.queue.clock.now())
    if failure and is_due:
        raise SetupError(f"The last one failed. {failure} Kith tries again each hour and at each start; {state}.")
    if is_due:
        state += "; one is due, and `kith serve` or `kith chat` makes it soon after it starts"
    if folder.path.stat().st_dev == settings.home.stat().st_dev:
        state += "; they are on the same disk as KITH_HOME, so set KITH_BACKUP_FOLDER to a folder on another"
    return state


async def _embedder(kith: Kith) -> str:
    if not await kith.memory.encoder.ready():
        raise SetupError(
            "It could not be fetched, so recall uses keywords only. Check the network, or set HF_ENDPOINT."
        )
    return "ready"


async def _listening(kith: Kith) -> str:
    if not kith.settings.platforms:
        return "none is set up, so only `kith chat` works; `kith setup` adds one"
    running = await kith.get(ExclusiveJobs).succeeding()
    states = [f"{name} is {'' if name in running else 'not '}being listened to" for name in kith.settings.platforms]
    needs_owner = await kith.get(AccountService).needs_owner()
    unowned = ["there is no owner yet, so `kith serve` prints a code"] if needs_owner else []
    return "; ".join(states + unowned)


async def _alerts(kith: Kith) -> str:
    user = kith.get(TurnFactory).user(Person(name="", accounts=[local_account(kith.settings)]))
    # The other kinds of trouble have checks of their own, which also see that they have been mended.
    unchecked = (Trouble.LEARNING, Trouble.JOB)
    if alerts := [alert for alert in await kith.get(AlertService).current() if alert.trouble in unchecked]:
        raise SetupError(" ".join(plain(alert_text(user, alert)) for alert in alerts))
    return "not stuck"


async def _rejections(kith: Kith) -> str:
    if rejected := await kith.models.rejections.recent():
        listed = "; ".join(f"{count} × {what}" for what, count in rejected.items())
        raise SetupError(
            f"Failed lately, each by itself: {listed}. If there are many, `kith eval` shows what to change."
        )
    return "none has been rejected in the last week"


async def _jobs(kith: Kith) -> str:
    if dead := await kith.queue.dead(limit=_MAX_BACKLOG):
        causes = Counter(
            f"{'undelivered message' if job.kind == 'send' else f'{job.kind} job'} ({job.error})" for job in dead
        )
        listed = "; ".join(f"{count} × {cause}" for cause, count in causes.most_common(5))
        raise SetupError(
            f"Given up in the last week: {await kith.queue.count_dead()}, chiefly {listed}. "
            "A refusal means that a person has blocked Kith, or that a room withheld a right. "
            "For the rest, see the log. Each stays listed for a week, even once it is mended."
        )
    for pool in (pools.TIMED, *(kind(name) for name in kith.settings.platforms for kind in (pools.turns, pools.sends))):
        if await kith.queue.backlog(pool, _MAX_BACKLOG) >= _MAX_BACKLOG:
            raise SetupError(f"Over {_MAX_BACKLOG} jobs are overdue in {pool}. Start `kith serve`, or add a worker.")
    return "none has failed"
