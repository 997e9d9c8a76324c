"""Registers the media feature."""

from bot.core import ChatCommand, Container, Handler, Hook, Plugin, Priority
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.media.handlers import MediaHandlers
from bot.features.media.models import RemindFromPicture
from bot.features.media.pictures import PictureReader
from bot.features.media.replies import ReplyShaper
from bot.features.media.tools import MediaTools
from bot.features.media.voice import VoiceReader


def create(container: Container) -> Plugin:
    handlers, tools = container[MediaHandlers], container[MediaTools].all()
    container[Reverters]["voice_replies"] = FieldReverter(handlers.setting.read, handlers.setting.write)
    return Plugin(
        commands=[ChatCommand("voice", handlers.voice)],
        actions=[Handler(RemindFromPicture, handlers.remind)],
        tools=lambda _: tools,
        attachment_readers=[
            Hook(container[VoiceReader].read_attachments, Priority.FIRST),
            Hook(container[PictureReader].read_attachments, Priority.FIRST),
        ],
        file_readers={"voice": container[VoiceReader].text_of, "image": container[PictureReader].text_of},
        reply_filters=[Hook(container[ReplyShaper].shape, Priority.LAST)],
    )
