"""/list, and its plain-language forms."""

import re
from dataclasses import dataclass
from typing import Literal

from bot.core import Phrases, Turn, UserContext
from bot.features.lists.models import DEFAULT_LIST, ListItem
from bot.features.lists.service import ListService, known_name, nearest
from bot.infra.i18n import Markup, bullets, paragraphs

_COMMAND = re.compile(
    r"(?:(?P<name>[^:：]{0,40})[:：])?\s*(?P<verb>(?:add|done|remove|clear)\b|添加|完成|删除|清空)?\s*(?P<items>.*)",
    re.DOTALL,
)
_NAME = r"(?:(?:the|my|our) )?(?P<name>[\w-]+(?: [\w-]+)??) list"
_NAME_ZH = r"(?:我们?的)?(?P<name>\w{1,6}?)清单[里上中]?"
LIST_PHRASES = Phrases(
    (rf"(?:add|put) (?P<items>.+) (?:to|on) (?:(?:the|my|our) list|{_NAME})", r"\g<name>: add \g<items>"),
    (
        rf"(?:remove|delete|take|cross|tick)(?: off)? (?P<items>.+) (?:from|off) (?:(?:the|my|our) list|{_NAME})",
        r"\g<name>: done \g<items>",
    ),
    (r"(?:cross|tick|check) off (.{1,100})", r"done \1"),
    (r"(?:i |we )?(?:got|bought)(?: the)? (.{1,100})", r"shopping: done \1"),
    (r"mark (.{1,100}?) (?:as )?done", r"done \1"),
    (rf"(?:clear|empty) {_NAME}", r"\g<name>: clear"),
    (r"(?:show(?: me)?|what(?:['’]?s| is| are)(?: on)?) (?:the|my|our) lists?|(?:看看|查看)(?:我们?的)?清单", ""),
    (rf"(?:(?:show(?: me)?|what(?:['’]?s| is) on) )?{_NAME}", r"\g<name>"),
    (rf"把(?P<items>.+?)(?:加[到入进]|添加到|放[到进]){_NAME_ZH}", r"\g<name>: add \g<items>"),
    (rf"[在往]?{_NAME_ZH}(?:加上|添加|加入|加)(?P<items>.+)", r"\g<name>: add \g<items>"),
    (rf"把(?P<items>.+?)从{_NAME_ZH}(?:删掉|删除|去掉|划掉)", r"\g<name>: done \g<items>"),
    (rf"清空{_NAME_ZH}", r"\g<name>: clear"),
    (rf"(?:看看|查看)?{_NAME_ZH}(?:有什么)?", r"\g<name>"),
)


@dataclass
class ListHandlers:
    service: ListService

    async def command(self, turn: Turn, words: str) -> None:
        said, here = _COMMAND.fullmatch(words), await self.service.visible_to(turn)
        assert said
        name = known_name(said["name"] or ("" if said["verb"] else words), here)
        listed, items = [item for item in here if item.name == name or not name], _items(said["items"], name)
        action: Literal["add", "remove"] = "remove"
        if said["verb"] in ("add", "添加") and items:
            action = "add"
        elif said["verb"] in ("clear", "清空") and name and listed:
            items = [item.text for item in listed]
        elif said["verb"] and items:
            found = next(filter(None, (nearest(text, listed) for text in items)), None)
            if found is None:
                return turn.not_found(turn.t("lists.no_such"))
            name = found.name
        else:
            return turn.say(_shown(turn, listed or here), quotes=[id for item in listed or here for id in item.sources])
        await turn.log("command", f"/list {words}")
        return turn.say(await self.service.change(turn, action, name or DEFAULT_LIST, items), quotes=turn.derived_from)


def _shown(user: UserContext, items: list[ListItem]) -> Markup:
    lists = (
        paragraphs(user.t("lists.heading", name=name), bullets([item.text for item in items if item.name == name]))
        for name in dict.fromkeys(item.name for item in items)
    )
    return paragraphs(*lists) or user.t("lists.none")


def _items(words: str, name: str) -> list[str]:
    """There are two things in "milk and eggs", but "wash and dry the car" is one thing to do."""
    *items, last = re.split(r"[,，、\n]", words)
    sides = re.split(r" and |和", last, maxsplit=1)
    separate = items or (name != DEFAULT_LIST and all(len(side.split()) <= 2 for side in sides))
    return [text for item in (*items, *(sides if separate else [last])) if (text := item.strip(' "“”'))]
