"""Migration n turns format n into format n + 1. Each is safe to run again after a crash."""

import json
from functools import partial

from bot.core.identity.models import OpenQuestion
from bot.core.identity.repository import PEOPLE
from bot.core.payloads import StoredPayload
from bot.core.questions.models import Confirmation, PendingQuestion, topic_of
from bot.core.questions.repository import QUESTIONS
from bot.core.replies import ANSWER_IN_WORDS_WITHIN
from bot.infra.jobs.job import opaque
from bot.infra.keyring import Keyring
from bot.infra.owned import DERIVED_FROM
from bot.infra.repository import purge_after
from memory.facts.tracked import reassign_commitments
from memory.storage.store import Format, Store


async def _migrate_awaited_answers(store: Store) -> None:
    """Format 1 kept one open question on the person, in `awaited`. Each becomes a stored question."""
    async for person in store[PEOPLE].find({"awaited": {"$type": "object"}}):
        awaited = person["awaited"]
        action, arguments = awaited["action"], awaited["arguments"]
        name = {"person": person["_id"], "id": arguments["offer"] if action == "confirm" else opaque(person["_id"])}
        if action == "confirm":
            confirmation = Confirmation(asked_at=arguments["at"], request=arguments["asked"])
            await store[QUESTIONS].update_one(name, {"$set": {"confirmation": confirmation.model_dump()}})
        else:
            question = PendingQuestion(
                **name,
                on_reply=StoredPayload(action=action, arguments=arguments),
                derived_from=arguments.get(DERIVED_FROM, []),
            )
            document = question.model_dump() | purge_after(ANSWER_IN_WORDS_WITHIN)
            await store[QUESTIONS].replace_one(name, document, upsert=True)
        listed = OpenQuestion(
            id=name["id"],
            action=action,
            conversation=awaited["conversation"],
            until=awaited["until"],
            topic=topic_of(awaited["conversation"], name["id"]),
            stays_open=action == "reminder.zone",
        )
        await store[PEOPLE].update_one({"_id": person["_id"]}, {"$set": {"open_questions": [listed.model_dump()]}})
    await store[PEOPLE].update_many({"awaited": {"$exists": True}}, {"$unset": {"awaited": ""}})


async def _recover_task_provenance(store: Store) -> None:
    """Format 1 put a task's request first in `rests_on`, and after it all that was recalled. Its window is lost."""
    sources, recalled = f"${DERIVED_FROM}", {"$slice": [f"${DERIVED_FROM}", 1, 100_000]}
    split = {DERIVED_FROM: {"$slice": [sources, 1]}, "shown": recalled, "recalled": recalled}
    await store.database["tasks"].update_many({"shown": None, DERIVED_FROM: {"$type": "array"}}, [{"$set": split}])


async def _to_format_2(store: Store) -> None:
    await _migrate_awaited_answers(store)
    await _recover_task_provenance(store)
    await store.database.drop_collection("leases")  # Since format 2, listening to a platform is an exclusive job.


async def _seal_calendar_logins(keyring: Keyring | None, store: Store) -> None:
    """Format 2 kept a calendar's address, user and password in clear."""
    assert keyring, "Prepare a database with `stored_format(keyring)`."
    calendars, in_clear = store.database["calendars"], {"login": {"$type": "object"}}
    async for row in calendars.find(in_clear, {"person": 1, "id": 1, "login": 1}):
        sealed = await keyring.seal(json.dumps(row["login"]))
        await calendars.update_one({"person": row["person"], "id": row["id"]}, {"$set": {"login": sealed}})


async def _migrate_decline_buttons(store: Store) -> None:
    """Format 2 kept no record of what /ask had asked. Its button to decline now sends its label to the asker."""
    async for row in store[QUESTIONS].find({"choices.action": "message.decline"}):
        for choice in (each for each in row["choices"] if each["action"] == "message.decline"):
            arguments = {"to": [choice["arguments"]["sender"]], "text": choice["label"], "asks": False}
            choice.update(action="message.send", arguments=arguments | {DERIVED_FROM: []})
        this = {"person": row["person"], "id": row["id"]}
        await store[QUESTIONS].update_one(this, {"$set": {"choices": row["choices"]}})


async def _to_format_3(keyring: Keyring | None, store: Store) -> None:
    await _seal_calendar_logins(keyring, store)
    await _migrate_decline_buttons(store)
    # Format 2 read a room for its commitments in a job of its own.
    await store.database["jobs"].update_many({"kind": "team.track"}, {"$set": {"kind": "learn"}})
    # Format 2 did not note how a person came in. One who has never been in a room did not come through one.
    await store[PEOPLE].update_many({"rooms": [], "invited": None}, {"$set": {"invited": True}})
    # Format 2 left a commitment with the id that its owner had before they linked their accounts.
    async for former in store[PEOPLE].find({"merged_into": {"$exists": True}}):
        await reassign_commitments(store, former["merged_into"], former["_id"])


def stored_format(keyring: Keyring | None) -> Format:
    """Returns the format of `bot`'s data. It lists no collections, because the plugins declare them."""
    return Format("bot", collections=(), migrations=(_to_format_2, partial(_to_format_3, keyring)))


FORMAT = stored_format(None)  # It has no keyring, so use it only for its name and version.
