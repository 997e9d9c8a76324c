"""An e-mail as Outlook saves it (.msg), with the text of its attachments."""

from collections.abc import Iterator
from email.header import decode_header, make_header
from email.parser import HeaderParser
from email.utils import format_datetime

import compressed_rtf
from olefile import OleFileIO
from oxmsg.attachment import Attachment
from oxmsg.domain import constants
from oxmsg.properties import Properties
from oxmsg.recipient import Recipient
from oxmsg.storage import Storage

from bot.features.documents.readers.html import html_page
from bot.features.documents.readers.mail import attached
from bot.features.documents.readers.pieces import Piece, ReadInnerFile, inside, left_out
from bot.features.documents.readers.rtf import rich_text
from bot.infra.decoding import decode

# A message's properties follow a header, which is shorter in a message that is attached to another.
_HEADER_BYTES, _ATTACHED_HEADER_BYTES = 32, 24
_ATTACHED_MESSAGE = "__substg1.0_3701000D"
_RECIPIENT_TYPE, _RTF_BODY, _SHORT_FILE_NAME, _START, _END = 0x0C15, 0x1009, 0x3704, 0x0060, 0x0061
_TO, _CC = 1, 2


def outlook_mail(file: OleFileIO, read: ReadInnerFile) -> Iterator[Piece]:
    return _message(Storage.from_ole(file), _HEADER_BYTES, read)


def _message(storage: Storage, header_bytes: int, read: ReadInnerFile) -> Iterator[Piece]:
    properties = Properties(storage, header_bytes)
    yield "", "", "".join(f"{name}: {value}\n" for name, value in _headers(storage, properties).items() if value)
    yield from _body(properties)
    for each in storage.iter_attachment_storages():
        attachment = Attachment(each)
        names = (_text(attachment.properties, id) for id in (_SHORT_FILE_NAME, constants.PID_DISPLAY_NAME))
        name = (attachment.file_name or "").rstrip("\0") or next(filter(None, names), "mail.msg")
        inner = next((child for child in each.storages if child.name == _ATTACHED_MESSAGE), None)
        if inner and any(stream.name == "__properties_version1.0" for stream in inner.streams):
            yield from inside("attachment", name, _message(inner, _ATTACHED_HEADER_BYTES, read))
        elif (attachment.mime_type or "").startswith("image/"):
            yield left_out("pictures")
        else:
            yield from attached(name, attachment.file_bytes or b"", read)


def _text(properties: Properties, id: int) -> str:
    return (properties.str_prop_value(id) or "").rstrip("\0")


def _headers(storage: Storage, properties: Properties) -> dict[str, str]:
    recipients = [Recipient(each) for each in storage.iter_recipient_storages()]
    # Only the headers that the message travelled with give the time in its sender's zone.
    travelled = HeaderParser().parsestr(_text(properties, constants.PID_TRANSPORT_MESSAGE_HEADERS))

    def addressed(kind: int) -> str:
        chosen = (each for each in recipients if each.properties.int_prop_value(_RECIPIENT_TYPE) == kind)
        return ", ".join(_mailbox(each.name.rstrip("\0"), each.email_address.rstrip("\0")) for each in chosen)

    def moment(id: int) -> str:
        return format_datetime(value) if (value := properties.date_prop_value(id)) else ""

    addresses = (
        _text(properties, id) for id in (constants.PID_SENDER_SMTP_ADDRESS, constants.PID_SENDER_EMAIL_ADDRESS)
    )
    sender = _mailbox(_text(properties, constants.PID_SENDER_NAME), next(filter(None, addresses), ""))
    return {
        "Subject": _text(properties, constants.PID_SUBJECT),
        "From": sender or str(make_header(decode_header(travelled.get("From", "")))),
        "To": addressed(_TO),
        "Cc": addressed(_CC),
        "Date": travelled.get("Date") or moment(constants.PID_CLIENT_SUBMIT_TIME),
        "Start": moment(_START),
        "End": moment(_END),
    }


def _mailbox(name: str, address: str) -> str:
    """Exchange's own addresses have no @, and mean nothing to a reader."""
    return f"{name} <{address}>" if name and "@" in address and name != address else name or address


def _body(properties: Properties) -> Iterator[Piece]:
    """The plain text is the last choice, since it shows struck-out words like any others."""
    html = properties.binary_prop_value(constants.PID_HTML)
    if text := decode(html) if html else _text(properties, constants.PID_BODY_HTML):
        yield from html_page(text.rstrip("\0"), whole=True)[1]
    elif compressed := properties.binary_prop_value(_RTF_BODY):
        yield from rich_text(compressed_rtf.decompress(compressed))
    else:
        yield "", "", _text(properties, constants.PID_BODY).replace("\r\n", "\n")
