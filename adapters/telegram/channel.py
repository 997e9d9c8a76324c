import asyncio
import hashlib
import hmac
import json
import warnings
import zlib
from collections.abc import Mapping, Sequence
from datetime import timedelta

import telegram
from telegram.constants import FileSizeLimit
from telegram.error import BadRequest, ChatMigrated

from adapters.channel import Inbox, Membership, MenuEntry, Misconfigured, MissingRight, Readers
from adapters.common.http import best_effort, check_size, fetch, signing_in
from adapters.common.outbound import parts_of, shortened
from adapters.common.rate_limits import ONE_A_SECOND, Pace, Rate
from adapters.events import (
    Account,
    Attachment,
    Outgoing,
    Place,
    Refused,
    Upload,
)
from adapters.telegram.failures import WRONG_TOKEN, hide_tokens_in_logs, translate_errors
from adapters.telegram.listener import TelegramListener
from adapters.telegram.readers import membership_in, readers_of
from adapters.telegram.reading import PLATFORM, UPDATES
from adapters.telegram.rendering import TEXT_LIMIT, keyboard, measure, render
from adapters.telegram.rights import missing_rights
from adapters.telegram.transport import Transport

_API = "https://api.telegram.org"
_IN_A_GROUP, _IN_ALL = Rate(20, 60), Rate(30, 1)
_DRAFTS = Rate(10, 1)  # the rest of the bot's rate is left for real messages
_TOKEN_CHECK_SECONDS = 300
_SUPERGROUPS = -(10**12)  # The Bot API subtracts a supergroup's own id from this.
_NO_PREVIEW = telegram.LinkPreviewOptions(is_disabled=True)


class TelegramChannel:
    platform = PLATFORM
    deletable_for: timedelta | None = timedelta(hours=48)

    def __init__(self, token: str, api_url: str | None = None, *, webhook_url: str | None = None) -> None:
        """With `webhook_url`, Telegram posts updates there, and the web server must pass them to `receive`."""
        hide_tokens_in_logs()
        warnings.filterwarnings("ignore", "Please use 'Bot.")  # `do_api_request` is used to leave answers unparsed
        self._token, self._api, self._webhook_url = token.strip(), (api_url or _API).rstrip("/"), webhook_url
        self._pace = Pace() if self._api == _API else None
        # The secret is derived from the token, so that every process agrees on it with no further setting.
        self._webhook_secret = hmac.new(self._token.encode(), b"webhook", hashlib.sha256).hexdigest()
        self._listener: TelegramListener | None = None
        self._has_webhook = False

    @property
    def is_listening(self) -> bool:
        return self._has_webhook or bool(self._listener and self._listener.is_polling)

    async def open(self) -> str:
        if not self._token.isascii() or not self._token.replace(":", "").replace("-", "").replace("_", "").isalnum():
            raise Misconfigured(WRONG_TOKEN)
        self._transport = Transport(self._api)
        self._bot = telegram.Bot(
            self._token,
            base_url=f"{self._api}/bot",
            base_file_url=f"{self._api}/file/bot",
            request=self._transport,
            get_updates_request=self._transport,
        )
        try:
            with signing_in(), translate_errors(signing_in=True):
                await self._bot.initialize()
        except BaseException:
            await self.close()
            raise
        return self._bot.username or self._bot.first_name

    async def close(self) -> None:
        if hasattr(self, "_transport"):
            await self._transport.shutdown()

    async def listen(self, inbox: Inbox, menu: Sequence[MenuEntry]) -> None:
        publishing = asyncio.create_task(self._publish(menu))
        try:
            if self._webhook_url:
                with signing_in(), translate_errors(signing_in=True):
                    # One connection keeps updates in order.
                    await self._bot.set_webhook(
                        self._webhook_url, max_connections=1, allowed_updates=UPDATES, secret_token=self._webhook_secret
                    )
                    self._has_webhook = True
                    while True:  # nothing else would show that the token has been revoked
                        await asyncio.sleep(_TOKEN_CHECK_SECONDS)
                        await self._bot.get_me()
            async with best_effort("remove Telegram's webhook"):
                await self._bot.delete_webhook()
            self._listener = TelegramListener(self._bot, inbox)
            await self._listener.poll()
        finally:
            self._listener, self._has_webhook = None, False
            publishing.cancel()

    async def receive(self, inbox: Inbox, headers: Mapping[str, str], body: bytes) -> tuple[int, bytes]:
        """Answer one webhook request. Telegram repeats it unless the status is 200."""
        secret = {name.lower(): value for name, value in headers.items()}.get("x-telegram-bot-api-secret-token", "")
        if not hmac.compare_digest(secret.encode(), self._webhook_secret.encode()):
            return 401, b""
        try:
            update = dict(json.loads(body))
        except (ValueError, TypeError):
            return 400, b""
        await TelegramListener(self._bot, inbox).take([update])
        return 200, b""

    def split(self, message: Outgoing) -> list[Outgoing]:
        return parts_of(message, measure, TEXT_LIMIT)

    async def send(self, part: Outgoing) -> str:
        chat = part.to.chat if isinstance(part.to, Place) else part.to.id
        if self._pace:
            in_group = {f"group:{chat}": _IN_A_GROUP} if isinstance(part.to, Place) and not part.to.private else {}
            await self._pace.admit({chat: ONE_A_SECOND, "all": _IN_ALL} | in_group)
        with translate_errors():
            try:
                return await self._send(_chat_id(chat), part)
            except ChatMigrated as moved:
                return await self._send(moved.new_chat_id, part)

    def draft_interval(self, place: Place) -> float | None:
        return 1 if place.private else None

    async def show_draft(self, draft: Outgoing) -> None:
        assert isinstance(draft.to, Place)
        if self._pace:
            await self._pace.admit({"drafts": _DRAFTS, "all": _IN_ALL}, patience=0)
        text, entities = render(draft)
        where = {"chat_id": _chat_id(draft.to.chat), "message_thread_id": _topic(draft.to)}
        content = {"draft_id": zlib.crc32(draft.key.encode()) // 2 + 1, "text": text, "entities": entities or None}
        with translate_errors():
            await self._bot.do_api_request("sendMessageDraft", where | content)

    async def end_draft(self, draft: Outgoing) -> None:
        """Does nothing, since Telegram removes the draft when the next message arrives."""

    async def delete(self, to: Place | Account, message_id: str) -> None:
        chat = to.chat if isinstance(to, Place) else to.id
        if self._pace:
            await self._pace.admit({"all": _IN_ALL})
        with translate_errors():
            try:
                await self._bot.delete_message(_chat_id(chat), int(message_id))
            except BadRequest as refusal:
                if "message to delete not found" not in refusal.message.lower():
                    raise

    async def show_typing(self, place: Place, message_id: str) -> None:
        async with best_effort("show typing on Telegram"):
            await self._bot.send_chat_action(_chat_id(place.chat), "typing", message_thread_id=_topic(place))

    async def membership(self, room: Place, account: Account) -> Membership:
        with translate_errors():
            return await membership_in(self._bot, _chat_id(room.chat), account)

    async def missing_rights(self, room: Place) -> list[MissingRight]:
        with translate_errors():
            return await missing_rights(self._bot, _chat_id(room.chat))

    async def readers(self, room: Place, known: Sequence[Account]) -> Readers:
        with translate_errors():
            return await readers_of(self._bot, _chat_id(room.chat), known)

    async def belongs_to_workspace(self, room: Place, account: Account) -> bool:
        """Telegram has no workspaces."""
        return False

    def link(self, place: Place, message_id: str) -> str | None:
        """Only a supergroup's messages have addresses."""
        chat = _chat_id(place.chat)
        if not (isinstance(chat, int) and chat < _SUPERGROUPS and message_id.isdecimal()):
            return None
        return "/".join(filter(None, [f"https://t.me/c/{_SUPERGROUPS - chat}", place.thread, message_id]))

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        if self._api == _API:  # A self-hosted Bot API server has no such limit.
            limit = min(limit, FileSizeLimit.FILESIZE_DOWNLOAD)
        check_size(attachment.size, limit)
        with translate_errors():
            file = await self._bot.get_file(attachment.reference)
        if not file.file_path:
            raise Refused("Telegram no longer has the file")
        return await fetch("Telegram", file.file_path, limit)

    async def _publish(self, menu: Sequence[MenuEntry]) -> None:
        for language in dict.fromkeys(language for entry in menu for language in entry.descriptions):
            commands = [(entry.name, shortened(entry.descriptions.get(language) or entry.name, 256)) for entry in menu]
            async with best_effort("publish Telegram's command menu"):
                await self._bot.set_my_commands(commands, language_code=None if language == "en" else language)

    async def _send(self, chat: int | str, part: Outgoing) -> str:
        if part.upload:
            return str((await self._upload(chat, _topic(part.to), part.upload)).message_id)
        text, entities = render(part)
        content = {
            "chat_id": chat,
            "text": text,
            "entities": entities or None,
            "reply_markup": keyboard(part.buttons),
            "link_preview_options": _NO_PREVIEW,
        }
        if part.replaces is None:
            reply = part.reply_to and telegram.ReplyParameters(int(part.reply_to), allow_sending_without_reply=True)
            where = {"message_thread_id": _topic(part.to), "reply_parameters": reply}
            sent = await self._bot.do_api_request("sendMessage", content | where)
            return str(sent["message_id"])
        try:
            await self._bot.do_api_request("editMessageText", content | {"message_id": int(part.replaces)})
        except BadRequest as refusal:
            if "not modified" not in refusal.message:
                raise
        return part.replaces

    async def _upload(self, chat: int | str, topic: int | None, upload: Upload) -> telegram.Message:
        file = telegram.InputFile(upload.content, filename=upload.name)
        try:
            if upload.kind == "voice":
                duration = round(upload.seconds) if upload.seconds else None
                return await self._bot.send_voice(chat, file, duration=duration, message_thread_id=topic)
            if upload.kind == "image":
                return await self._bot.send_photo(chat, file, message_thread_id=topic)
        except BadRequest:
            pass  # A person can forbid voice messages, and a photo's shape is limited, so it is sent as a file.
        return await self._bot.send_document(chat, file, message_thread_id=topic)


def _chat_id(chat: str) -> int | str:
    return int(chat) if chat.removeprefix("-").isdecimal() else chat


def _topic(to: Place | Account) -> int | None:
    return int(to.thread) if isinstance(to, Place) and to.thread else None
