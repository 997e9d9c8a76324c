"""An e-mail, with the text of its attachments."""

import email
import email.policy
from collections.abc import Iterator
from email.message import EmailMessage

from bot.features.documents.readers.html import html_page
from bot.features.documents.readers.pieces import ParseFailed, Piece, ReadInnerFile, inside, left_out
from bot.infra.decoding import decode

_HEADERS = ("Subject", "From", "To", "Cc", "Date")


def mail(content: bytes, read: ReadInnerFile) -> Iterator[Piece]:
    message = email.message_from_bytes(content, EmailMessage, policy=email.policy.default)
    yield "", "", "".join(f"{name}: {message[name]}\n" for name in _HEADERS if message[name])
    yield from _parts(message, read)


def _parts(part: EmailMessage, read: ReadInnerFile) -> Iterator[Piece]:
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        yield from attached(name or "mail.eml", part.get_content().as_bytes(), read)
    elif part.is_multipart():
        parts = [child for child in part.iter_parts() if isinstance(child, EmailMessage)]
        if kind == "multipart/alternative":  # The plain text may only say to read the HTML.
            has_rich = any(child.is_multipart() or child.get_content_subtype() == "html" for child in parts)
            parts = [child for child in parts if not (has_rich and child.get_content_type() == "text/plain")]
        for child in parts:
            yield from _parts(child, read)
    elif part.get_content_maintype() == "image":
        yield left_out("pictures")
    elif name or kind not in ("text/plain", "text/html"):
        if "signature" not in kind:
            yield from attached(name or kind, _payload(part), read)
    else:
        text = _text(part)
        yield from html_page(text, whole=True)[1] if kind == "text/html" else [("", "", text)]


def attached(name: str, content: bytes, read: ReadInnerFile) -> Iterator[Piece]:
    try:
        yield from inside("attachment", name, read(name, content))
    except ParseFailed:  # One attachment must not cost the rest.
        yield left_out("attachment", name)


def _payload(part: EmailMessage) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _text(part: EmailMessage) -> str:
    try:
        return _payload(part).decode(part.get_content_charset() or "utf-8").replace("\r\n", "\n")
    except (LookupError, UnicodeError):  # Mail programs often name the wrong encoding.
        return decode(_payload(part))
