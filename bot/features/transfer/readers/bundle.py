"""Recognises a file by its content, and reads it. All of this blocks, so call it in a thread."""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Self
from zoneinfo import ZoneInfo

from adapters.events import Account
from bot.features.transfer.readers import calendars, chats, kith, notes
from bot.features.transfer.readers.records import (
    MALFORMED,
    ImportedMessage,
    ImportedNote,
    ImportFault,
    ImportItem,
    JsonRecord,
    Speaker,
    UnknownFormat,
    guarded,
)
from bot.features.transfer.readers.slack import slack_message, slack_names
from bot.features.transfer.readers.source import ImportSource
from bot.features.transfer.readers.stamps import without_marks
from bot.features.transfer.readers.whatsapp import (
    is_like_a_log,
    is_named_as_export,
    is_whatsapp,
    whatsapp,
    whatsapp_date_doubt,
)
from bot.features.transfer.readers.written_dates import DateDoubt, DateOrder
from bot.ical.components import is_calendar

OWN_FILE = "kith.json"
_NOTES = re.compile(r"(?:^|/)(?:(?:MEMORY|USER)(?: ?\(\d+\))?|memory/\d{4}-\d\d-\d\d[^/]*)\.md$", re.IGNORECASE)
_DATA = (".json", ".jsonl", ".ics", ".ical", ".txt")
_SYSTEM_FILE = re.compile(r"(?:^|/)(?:__MACOSX/|\.|Thumbs\.db$|desktop\.ini$)")
_CHATS = ("Telegram", "WhatsApp", "Slack")
_MANIFEST = re.compile(r"manifest-.*\.json")
_LISTS = ("", "item", "results.item", "memories.item", "conversations.item", "data.item")
_EVENTS_LOOKED_AT = 2000
_HEAD_EVENTS = 20
_DAMAGED = (ValueError, EOFError, OSError, zipfile.BadZipFile, zlib.error, NotImplementedError)


# A list whose records have the first key and any of the others is in that format.
_RECORDS: dict[str, tuple[str, set[str], Callable[[JsonRecord, str], Iterable[ImportItem]]]] = {
    "Kith": ("kith_export", {"type"}, kith.exported),
    "ChatGPT": ("mapping", {"title", "create_time", "current_node", "conversation_id"}, chats.chatgpt),
    "Claude": ("chat_messages", {"uuid", "name", "created_at"}, chats.claude),
    "mem0": ("memory", {"hash", "user_id", "created_at", "score"}, notes.mem0),
    "Claude's memory": ("conversations_memory", {"conversations_memory"}, notes.claude_memories),
}
_TELEGRAM = {"personal_information.user_id", "chats.list.item.messages", "messages.item.date_unixtime"}


@dataclass(frozen=True)
class BundleFile:
    format: str
    source: ImportSource
    records: str = ""  # This is the path of the records in the JSON.
    names: Mapping[str, str] = field(default_factory=dict)  # These are the names of Slack's users, by id.
    date_order: DateOrder | None = None  # This is for a chat whose dates fit several.

    def read(self, zone: ZoneInfo) -> Iterator[ImportItem]:
        whole: dict[str, Callable[[ImportSource, ZoneInfo], Iterator[ImportItem]]] = {
            "Markdown": notes.markdown,
            "iCalendar": calendars.calendar,
            "Telegram": chats.telegram,
            "WhatsApp": partial(whatsapp, order=self.date_order),
        }
        found = whole[self.format](self.source, zone) if self.format in whole else self._each_record()
        try:
            for item in found:
                if isinstance(item, ImportedMessage | ImportedNote):
                    yield item
                else:
                    yield replace(item, position=f"{self.source.name}, {item.position}")
        except _DAMAGED as error:
            cause = str(error) if type(error) is ValueError else "the file is damaged"
            yield ImportFault(f"{self.source.name}, by byte {self.source.read_so_far:,}", cause)

    def _each_record(self) -> Iterator[ImportItem]:
        read = (
            partial(slack_message, self.source.name, self.names) if self.format == "Slack" else _RECORDS[self.format][2]
        )
        for number, (_, record) in enumerate(self.source.values({self.records}), 1):
            yield from guarded(f"record {number}", read, record, f"record {number}")


@dataclass(frozen=True)
class Bundle:
    """All that can be imported from one file, archive or folder."""

    parts: list[BundleFile]
    archive: str = ""  # This is the name of the zip that held them.
    has_other_files: bool = False

    @classmethod
    def of_path(cls, path: Path, limit: int) -> Self:
        """Reads a file or folder. A Markdown file that is given by its own path is read as notes, whatever its name."""
        if path.is_dir():
            files = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*")) if file.is_file()}
            return cls._of_many([_on_disk(name, file) for name, file in files.items()], limit)
        source = _on_disk(path.name, path)
        _check_size(source.size, limit)
        if zipfile.is_zipfile(path):
            return replace(cls._of_many(_members(path), limit), archive=path.name)
        part = BundleFile("Markdown", source) if path.suffix.lower() == ".md" else _recognise(source)
        return cls._of([part], [source])

    @classmethod
    def of_upload(cls, name: str, content: bytes, limit: int) -> Self:
        if name.lower().endswith(".zip"):
            return replace(cls._of_many(_members(io.BytesIO(content)), limit), archive=name)
        source = ImportSource(name, len(content), partial(io.BytesIO, content))
        return cls._of([_recognise(source)], [source])

    @classmethod
    def _of_many(cls, sources: list[ImportSource], limit: int) -> Self:
        sources = [each for source in sources for each in _unpacked(source, limit)]
        by_name = {PurePosixPath(source.name).name: source for source in sources}
        exports = [source for source in sources if PurePosixPath(source.name).name == OWN_FILE]  # The rest repeats it.
        parts = [_recognise(source) for source in exports or sources if _may_hold_records(source.name)]
        bundle = cls._of(parts, sources)
        if "users.json" in by_name and "Slack" in bundle.formats:
            _check_size(by_name["users.json"].size, limit)
            with suppress(*_DAMAGED, *MALFORMED):
                names = slack_names(by_name["users.json"])
                bundle = cls([replace(part, names=names) for part in bundle.parts])
        _check_size(bundle.size, limit)
        files = [each for each in sources if each.size and not _SYSTEM_FILE.search(each.name)]
        return replace(bundle, has_other_files=len(files) > len(bundle.parts))

    @classmethod
    def _of(cls, parts: Iterable[BundleFile | None], sources: Iterable[ImportSource]) -> Self:
        if found := [part for part in parts if part]:
            return cls(found)
        only_links = any(_MANIFEST.fullmatch(PurePosixPath(source.name).name) for source in sources)
        raise UnknownFormat("manifest" if only_links else "unknown")

    @property
    def is_chat(self) -> bool:
        """Whether it is all talk between people."""
        return all(part.format in _CHATS for part in self.parts)

    @property
    def is_of_documents(self) -> bool:
        """A program's export has its own side files, but a calendar among other files is just one of them."""
        return self.has_other_files and self.formats == "iCalendar"

    @property
    def may_be_no_chat(self) -> bool:
        """Whether only the shape of its lines says that it is a chat, which a log or a diary can have too."""
        names = [self.archive, *(part.source.name for part in self.parts)]
        return self.formats == "WhatsApp" and not any(map(is_named_as_export, names))

    def is_like_a_log(self) -> bool:
        return self.may_be_no_chat and all(is_like_a_log(_opening(part.source)) for part in self.parts)

    def date_doubts(self, regions: Collection[str], now: datetime) -> list[DateDoubt]:
        """Returns one for each chat whose dates fit several orders. Settle them before it is imported."""
        with suppress(*_DAMAGED):  # Reading it reports that.
            sources = [part.source for part in self.parts if part.format == "WhatsApp"]
            return list(filter(None, (whatsapp_date_doubt(source, regions, now) for source in sources)))
        return []

    def with_dates_settled(self, doubts: Iterable[DateDoubt]) -> Self:
        orders = {doubt.file: doubt.assumed for doubt in doubts}
        return replace(self, parts=[replace(part, date_order=orders.get(part.source.name)) for part in self.parts])

    def chats(self) -> dict[str, str]:
        """Returns the name of each conversation, by its id."""
        found = self.read(ZoneInfo("UTC"))
        return {item.conversation: item.chat for item in found if isinstance(item, ImportedMessage)}

    @property
    def formats(self) -> str:
        return ", ".join(dict.fromkeys(part.format for part in self.parts))

    @property
    def size(self) -> int:
        return sum(part.source.size for part in self.parts)

    @property
    def read_so_far(self) -> int:
        return sum(part.source.read_so_far for part in self.parts)

    def read(self, zone: ZoneInfo) -> Iterator[ImportItem]:
        for part in self.parts:
            part.source.read_so_far = 0
        for part in self.parts:
            yield from part.read(zone)

    def speakers(self, conversation: str | None = None) -> list[Speaker]:
        """Returns the speakers who may be the person. Those who say most come first."""
        counts, by_id = Counter[str](), dict[str, Speaker]()
        for part in self.parts:
            for found in part.read(ZoneInfo("UTC")) if part.format in (*_CHATS, "mem0") else ():
                author = (
                    isinstance(found, ImportedMessage)
                    and not found.relayed
                    and conversation in (None, found.conversation)
                    and found.speaker
                )
                if speaker := author or (found.about if isinstance(found, ImportedNote) else None):
                    counts[speaker.id] += 1
                    by_id[speaker.id] = speaker
        return [by_id[id] for id, _ in counts.most_common()]

    def own_speaker(self, speakers: list[Speaker], accounts: Iterable[Account]) -> str | None:
        """Returns the id of the speaker who is the person with these accounts, or None if they must be asked."""
        sources = [part.source for part in self.parts if part.format in _CHATS]
        if not sources or not speakers:  # A chat's only speaker may be someone else, such as a channel.
            return None if len(speakers) > 1 else "".join(speaker.id for speaker in speakers)
        # "WhatsApp Chat with Bo.txt" and an iPhone's "WhatsApp Chat - Bo.zip" are named after the other person.
        titles = [without_marks(Path(name).stem) for name in (sources[0].name, self.archive)]
        others = [each for each in speakers if any(title.endswith(f" {each.name}") for title in titles)]
        if self.formats == "WhatsApp" and not self.may_be_no_chat and len(speakers) == 2 and len(others) == 1:
            return next(each.id for each in speakers if each not in others)
        with suppress(*_DAMAGED):
            head = {path: value for path, _, value in islice(sources[0].events(), _HEAD_EVENTS)}
            if owner := head.get("personal_information.user_id"):
                return str(owner)
            ids = {speaker.id for speaker in speakers}
            if head.get("type") == "personal_chat" and len(ids) == 2 and str(head.get("id")) in ids:
                return (ids - {str(head["id"])}).pop()  # Such a chat has the other person's id.
        own_ids = {account.id for account in accounts if account.platform in ("telegram", "slack")}
        return next((speaker.id for speaker in speakers if speaker.id in own_ids), None)


def may_be_importable(name: str) -> bool:
    return name.lower().endswith(".zip") or _may_hold_records(name)


def _may_hold_records(name: str) -> bool:
    return (name.lower().endswith(_DATA) or bool(_NOTES.search(name))) and not name.startswith("__MACOSX/")


def _recognise(source: ImportSource) -> BundleFile | None:
    if _NOTES.search(source.name):
        return BundleFile("Markdown", source)
    seen: set[str] = set()
    with suppress(*_DAMAGED):
        if is_whatsapp(opening := _opening(source)):
            return BundleFile("WhatsApp", source)
        if is_calendar(opening):
            return BundleFile("iCalendar", source)
        for path, kind, _ in islice(source.events(), _EVENTS_LOOKED_AT):
            if kind != "map_key" and path not in seen:
                seen.add(path)
                if part := _format_with_paths(source, seen):
                    return part
    return None


def _opening(source: ImportSource) -> str:
    with source.text() as file:
        return file.read(10_000)


def _format_with_paths(source: ImportSource, paths: set[str]) -> BundleFile | None:
    if paths & _TELEGRAM or {"messages.item.from_id", "messages.item.date"} <= paths:
        return BundleFile("Telegram", source)
    if {"item.ts", "item.type", "item.text"} <= paths:
        return BundleFile("Slack", source, "item")
    for records in _LISTS:
        keys = {path.removeprefix(f"{records}.") for path in paths if path.startswith(records)}
        for format, (key, others, _) in _RECORDS.items():
            if key in keys and keys & others:
                return BundleFile(format, source, records)
    return None


def _on_disk(name: str, path: Path) -> ImportSource:
    return ImportSource(name, path.stat().st_size, lambda: path.open("rb"))


def _unpacked(source: ImportSource, limit: int) -> list[ImportSource]:
    """Returns the members of a zip inside a zip, as OpenAI's privacy portal and Claude's export make them."""
    if source.name.lower().endswith(".zip") and source.size <= limit:
        with suppress(UnknownFormat):
            return _members(source.open())
    return [source]


def _members(file: Path | IO[bytes]) -> list[ImportSource]:
    """Lists a zip's members. Nothing is unpacked to disk, and zipfile stops a member at the size that it declares."""
    try:
        archive = zipfile.ZipFile(file)
    except _DAMAGED:
        raise UnknownFormat("unknown") from None
    if any(member.flag_bits & 1 and may_be_importable(member.filename) for member in archive.infolist()):
        raise UnknownFormat("locked")
    # Some of Windows' programs separate folders with backslashes.
    members = ((each.filename.replace("\\", "/"), each) for each in archive.infolist())
    return [ImportSource(name, each.file_size, partial(archive.open, each)) for name, each in members]


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UnknownFormat("too_large", megabytes=f"{limit / 2**20:,g}")
