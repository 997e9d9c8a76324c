"""Turn Slack's events about members and channels into `ReadersChanged`."""

import time
from datetime import UTC, datetime

from adapters.events import Account, Place, ReadersChanged
from adapters.slack.api import SlackPayload
from adapters.slack.directory import PLATFORM, SlackDirectory
from adapters.slack.readers import SlackReaders, SlackUser

# Each list also has the subtypes of Slack's own notices, which reach an app that subscribes only to messages.
_JOINS = ("member_joined_channel", "channel_join", "group_join")
_LEAVES = ("member_left_channel", "channel_leave", "group_leave")
_OF_A_CHANNEL = (
    *(f"{kind}_{change}" for kind in ("channel", "group") for change in ("archive", "unarchive", "deleted", "left")),
    *("channel_convert_to_private", "channel_convert_to_public", "channel_shared", "channel_unshared"),
)
_OF_A_USER = ("team_join", "user_change")


def changes_readers(event: SlackPayload) -> bool:
    return _kind(event) in (*_JOINS, *_LEAVES, *_OF_A_CHANNEL, *_OF_A_USER)


class SlackReaderChanges:
    def __init__(self, readers: SlackReaders, directory: SlackDirectory) -> None:
        self._readers, self._directory = readers, directory

    async def read(self, event: SlackPayload, team: str | None) -> ReadersChanged | None:
        kind, stamp = _kind(event), event.get("event_ts") or event.get("ts") or str(time.time())
        joined: tuple[Account, ...] = ()
        left: tuple[Account, ...] = ()
        if kind in _OF_A_USER:
            user = SlackUser.read(event["user"], team)
            if not self._readers.has_new_standing(event["user"], stamp) and kind == "user_change":
                return None
            joined = (user.account,) if kind == "team_join" and user.is_person else ()
            left = (user.account,) if event["user"].get("deleted") and not event["user"].get("is_bot") else ()
        elif kind in (*_JOINS, *_LEAVES):
            account = await self._directory.account(event["user"], event.get("team") or team)
            people = () if self._directory.is_bot(account.id) else (account,)
            joined, left = (people, ()) if kind in _JOINS else ((), people)
        self._readers.forget(users=kind in _OF_A_USER)
        return ReadersChanged(
            id=f"readers:{kind}:{stamp}",
            place=Place(platform=PLATFORM, chat=event.get("channel", ""), private=False, workspace=team),
            at=datetime.fromtimestamp(float(stamp), UTC),
            joined=joined,
            left=left,
            whole_workspace=kind in _OF_A_USER,
        )


def _kind(event: SlackPayload) -> str | None:
    return event.get("subtype") if event.get("type", "message") == "message" else str(event["type"])
