"""The payloads and results of the members feature."""

from dataclasses import dataclass
from typing import Literal

from bot.core import Payload, Person


class GreetNewcomer(Payload):
    stored_as = "members.greet"

    tells_admins: bool = False  # The room has just begun to keep its earlier talk from a newcomer.


class ReviewAccess(Payload):
    stored_as = "members.review"


RoleAction = Literal["name_admin", "drop_admin", "ban", "unban"]


class SetRole(Payload):
    """The button that picks one of several people with the same name."""

    stored_as = "members.set_role"

    action: RoleAction
    person: str


@dataclass(frozen=True)
class RoleOutcome:
    """`result` names an entry of wording.toml."""

    result: Literal[
        "now_admin", "no_longer_admin", "not_named", "not_a_member",
        "shut_out", "banned", "is_admin", "let_back_in", "still_shut_out", "not_banned",
    ]  # fmt: skip
    person: Person
