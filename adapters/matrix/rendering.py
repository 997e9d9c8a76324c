"""The content of a Matrix message. Matrix has no buttons, so they are a numbered list that takes a number in reply."""

import html
from collections.abc import Sequence
from itertools import groupby
from urllib.parse import quote

from adapters.common.markdown import Run, Style, parse, plain
from adapters.events import Outgoing, Place, Upload
from adapters.matrix.api import MatrixPayload

TEXT_LIMIT = 16_000  # This counts bytes of HTML. An event may have 65,536 with its plain text, buttons and encryption.
BUTTONS = "org.kith.buttons"  # Under this key a message's content says what each number stands for.

_TAGS = {Style.CODE: "code", Style.BOLD: "strong", Style.ITALIC: "em", Style.STRIKE: "del"}
# The key is whether the labels are Chinese.
_HOW_TO_CHOOSE = {False: "Reply with a number.", True: "请回复数字。"}
_HOW_IN_A_ROOM = {False: "Reply to this message with a number.", True: "请用数字回复这条消息。"}


def measure(runs: Sequence[Run]) -> int:
    return 2 * len(_html(runs).encode(errors="replace"))  # JSON may double it, by escaping


def message_content(part: Outgoing) -> MatrixPayload:
    body, formatted = plain(part.text), _html(parse(part.text))
    if ping := part.ping:
        body = f"{ping.name or ping.id}: {body}"
        formatted = (
            f'<a href="https://matrix.to/#/{quote(ping.id)}">{html.escape(ping.name or ping.id)}</a>: {formatted}'
        )
    if part.buttons:
        is_chinese = any("一" <= letter <= "鿿" for button in part.buttons for letter in button.label)
        lines = [
            "",
            "",
            *(f"{n}. {button.label}" for n, button in enumerate(part.buttons, 1)),
            (_HOW_IN_A_ROOM if isinstance(part.to, Place) and not part.to.private else _HOW_TO_CHOOSE)[is_chinese],
        ]
        body, formatted = body + "\n".join(lines), formatted + "<br>".join(map(html.escape, lines))
    # With `m.mentions`, no name or "@room" in the text notifies anyone. A notice would not notify of a reminder.
    content: MatrixPayload = {"msgtype": "m.text", "body": body, "m.mentions": {"user_ids": [ping.id]} if ping else {}}
    content |= {"format": "org.matrix.custom.html", "formatted_body": formatted}
    content |= {BUTTONS: [button.model_dump() for button in part.buttons]} if part.buttons else {}
    if part.replaces:
        edit = {"m.new_content": content, "m.relates_to": {"rel_type": "m.replace", "event_id": part.replaces}}
        return {"msgtype": "m.text", "body": f"* {body[:1000]}", "m.mentions": {}} | edit
    return content


def upload_content(upload: Upload, media_type: str, address: str, keys: MatrixPayload | None) -> MatrixPayload:
    kind = {"file": "m.file", "image": "m.image", "voice": "m.audio"}[upload.kind]
    info: MatrixPayload = {"mimetype": media_type, "size": len(upload.content)}
    content: MatrixPayload = {
        "msgtype": kind,
        "body": upload.name,
        "filename": upload.name,
        "info": info,
        "m.mentions": {},
    }
    if upload.kind == "voice":
        info["duration"] = round(1000 * (upload.seconds or 0))
        content |= {"org.matrix.msc3245.voice": {}, "org.matrix.msc1767.audio": {"duration": info["duration"]}}
    return content | ({"file": keys | {"url": address}} if keys else {"url": address})


def in_thread(content: MatrixPayload, root: str) -> MatrixPayload:
    relation = {"rel_type": "m.thread", "event_id": root, "is_falling_back": True, "m.in_reply_to": {"event_id": root}}
    return {"m.relates_to": relation} | content


def _html(runs: Sequence[Run]) -> str:
    groups = (
        (quoted, "".join(map(_run, some))) for quoted, some in groupby(runs, lambda run: Style.QUOTE in run.style)
    )
    return "".join(f"<blockquote>{text}</blockquote>" if quoted else text for quoted, text in groups)


def _run(run: Run) -> str:
    text = html.escape(run.text)
    if Style.BLOCK in run.style:
        return f"<pre><code>{text}</code></pre>"
    text = text.replace("\n", "<br>")
    for style, tag in _TAGS.items():
        text = f"<{tag}>{text}</{tag}>" if style in run.style else text
    return f'<a href="{html.escape(run.link)}">{text}</a>' if run.link else text
