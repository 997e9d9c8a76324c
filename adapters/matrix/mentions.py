"""Reads the mentions in a message. Clients write one as a Markdown link, as a pill in the HTML, or as plain text."""

import re
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import unquote

from adapters.common.inbound import without_own_mention
from adapters.matrix.api import MatrixPayload, object_at, strings_at
from adapters.matrix.rooms import RoomState

_USER_ADDRESS = r"(?:https://matrix\.to/#/(?:@|%40)|matrix:u/)([^\s?/()]{1,400})(?:\?[^\s()]{0,400})?"
_MARKDOWN_LINK = re.compile(rf"\[(?:[^\[\]\\\n]|\\.|\[[^\[\]\n]{{0,50}}\]){{0,256}}\]\({_USER_ADDRESS}\)")
_REPLY_FALLBACK = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*\n")
_MOST_PILLS = 200


@dataclass(frozen=True)
class MentionedText:
    text: str  # Kith's own mention is removed, and the others read @Name.
    users: list[str]  # The text itself mentions these, Kith included.


def body_of(content: MatrixPayload) -> str:
    """Returns the plain text. Older clients open a reply with a quotation of the message that it answers."""
    body = content.get("body")
    body = body if isinstance(body, str) else ""
    return _REPLY_FALLBACK.sub("", body) if object_at(content, "m.relates_to", "m.in_reply_to") else body


def notified_by(content: MatrixPayload) -> list[str]:
    return strings_at(object_at(content, "m.mentions"), "user_ids")


def read_mentions(room: RoomState, content: MatrixPayload, me: str) -> MentionedText:
    def written(user: str) -> str:
        return me if user == me else f"@{room.account(user).name}"

    body = plain_body = body_of(content)
    pills = _pills(content)
    if linked := [_user(link) for link in _MARKDOWN_LINK.finditer(body)]:
        body = _MARKDOWN_LINK.sub(lambda link: written(_user(link)), body)
    else:
        for pill in reversed(pills[:_MOST_PILLS]):  # Going backwards leaves the earlier occurrences as they were.
            if pill.user in plain_body:  # Some clients write the id there, and not the label.
                body = body.replace(pill.user, written(pill.user))
                continue
            labels = list(re.finditer(re.escape(pill.label), body)) if pill.label.strip() else []
            if found := labels[pill.occurrence : pill.occurrence + 1]:
                body = body[: found[0].start()].removesuffix("@") + written(pill.user) + body[found[0].end() :]
    users = [*linked, *(pill.user for pill in pills)]
    # Someone else of the same name may be meant, and then only Kith's id counts.
    has_namesake = any(user != me and room.account(user).name == room.account(me).name for user in users)
    own = _own_mention(me, None if has_namesake else room.account(me).name, is_notified=me in notified_by(content))
    users += [me] * bool(re.search(own, body))
    return MentionedText(without_own_mention(body, own), list(dict.fromkeys(users)))


def _own_mention(me: str, name: str | None, *, is_notified: bool) -> str:
    """The display name without an @ counts only where it opens the message."""
    ends = r"(?![A-Za-z0-9_]|[.:-][A-Za-z0-9])"
    by_id = rf"(?<!#/){re.escape(me)}{ends}"
    if name is None:
        return by_id
    after_opening = r"[,:，：\s]|\Z" if is_notified else "[,:，：]"
    return rf"{by_id}|(?i:(?<![A-Za-z0-9/])@{re.escape(name)}{ends}|\A{re.escape(name)}(?={after_opening}))"


def _user(address: re.Match[str]) -> str:
    return f"@{unquote(address[1])}"


@dataclass
class _Pill:
    user: str
    label: str
    occurrence: int  # The label's text occurs this many times before the pill.


def _pills(content: MatrixPayload) -> list[_Pill]:
    html, parser = content.get("formatted_body"), _PillParser()
    if isinstance(html, str):
        parser.feed(html.rpartition("</mx-reply>")[2])  # The quotation that opens a reply has a pill of its author.
    return parser.pills


class _PillParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pills: list[_Pill] = []
        self._text = ""
        self._open: tuple[str, int] | None = None  # These are the user of the open link, and where its label starts.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (address := re.fullmatch(_USER_ADDRESS, dict(attrs).get("href") or "")):
            self._open = _user(address), len(self._text)

    def handle_data(self, data: str) -> None:
        self._text += data

    def handle_endtag(self, tag: str) -> None:
        if tag == "a" and self._open:
            (user, start), self._open = self._open, None
            self.pills.append(_Pill(user, label := self._text[start:], self._text.count(label, 0, start)))
