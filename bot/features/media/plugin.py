"""Registers the media feature."""

from bot.core import ChatCommand, Container, Handler, Hook, Plugin, Priority
from bot.features.media.handlers import MediaHandlers
from bot.features.media.models import RemindFromPicture
from bot.features.media.pictures import PictureReader
from bot.features.media.replies import ReplyShaper
from bot.features.media.voice import VoiceReader


def create(container: Container) -> Plugin:
    return Plugin(
        commands=[ChatCommand("voice", container[MediaHandlers].voice, usage="on|off|auto")],
        actions=[Handler(RemindFromPicture, container[MediaHandlers].remind)],
        attachment_readers=[
            Hook(container[VoiceReader].read_attachments, Priority.FIRST),
            Hook(container[PictureReader].read_attachments, Priority.FIRST),
        ],
        reply_filters=[Hook(container[ReplyShaper].shape, Priority.LAST)],
    )
