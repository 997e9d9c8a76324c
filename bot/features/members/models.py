"""The payloads of the members feature."""

from bot.core import Payload


class GreetNewcomer(Payload):
    stored_as = "members.greet"

    tells_admins: bool = False  # The room has just begun to keep its earlier talk from a newcomer.


class ReviewAccess(Payload):
    stored_as = "members.review"
