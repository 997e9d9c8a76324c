"""`kith` with one safeguard removed, to show that the checker notices. Usage: sabotaged SAFEGUARD ARGUMENTS..."""

import sys
from datetime import timedelta

from bot.entrypoints.cli import main
from bot.infra.jobs import outbox
from bot.infra.jobs.job import Job
from memory import Scope

SAFEGUARDS = {
    "fencing": lambda: setattr(Job, "fence", property(lambda job: {"lane": job.lane, "key": job.key})),
    "retries": lambda: setattr(outbox, "_RETRY_FOR", timedelta(0)),
    "visibility": lambda: setattr(Scope, "spaces", property(lambda scope: [scope.space, f"person:{scope.person}"])),
}

if __name__ == "__main__":
    SAFEGUARDS[sys.argv.pop(1)]()
    main()
