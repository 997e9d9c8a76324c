"""What every platform does to a message on its way out."""

from adapters.common.markdown import plain, split
from adapters.common.markdown.escaping import literal
from adapters.common.markdown.splitting import Measure
from adapters.events import Outgoing

_ROOM_FOR_PING = 80
_NOTHING = "…"  # every platform refuses an empty message


def parts_of(message: Outgoing, measure: Measure, limit: int) -> list[Outgoing]:
    """Splits a message to fit the limit. An upload goes first and alone, since it allows less text and no buttons."""
    texts = split(message.text, measure, limit - _ROOM_FOR_PING * bool(message.ping))
    if not texts and (message.buttons or not message.upload):
        texts = [_NOTHING]
    bare = Outgoing(key=message.key, to=message.to, text="", addressee=message.addressee)
    parts = [bare.model_copy(update={"upload": message.upload})] if message.upload else []
    for index, text in enumerate(texts):
        parts.append(
            Outgoing(
                key=f"{message.key}#{len(parts)}" if parts else message.key,
                to=message.to,
                text=text,
                addressee=message.addressee,
                buttons=message.buttons if index == len(texts) - 1 else (),
                ping=None if index else message.ping,
                replaces=None if index else message.replaces,
                reply_to=None if index else message.reply_to,
                reply_url=message.reply_url,
            )
        )
    return parts


def unformatted(part: Outgoing) -> Outgoing:
    return part.model_copy(update={"text": literal(plain(part.text)), "ping": None})


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
