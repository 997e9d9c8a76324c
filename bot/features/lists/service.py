"""To-do and shared lists. A list belongs where it was made: to one person, or to a room."""

import re
from typing import Literal

from pymongo import IndexModel
from rapidfuzz import fuzz, process, utils

from bot.core.container import Core
from bot.core.phrases import shortcut_for
from bot.core.plugin import ChatCommand, Feature
from bot.core.tools import SHOWN, Call, Input, Permission, tool
from bot.core.turn import Turn
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.infra.records import Owned, Records, owned

LIST_ITEMS = owned("list_items", IndexModel("room"))
_MOST_ITEMS = 500
_DEFAULT = "to-do"
_ABOUT_LISTS = re.compile(
    r"\b(?:(?:check)?lists?|to-?dos?|add|(?:tick|cross|check)(?:ed)? off)\b|清单|待办|列表", re.IGNORECASE
)
_COMMAND = re.compile(
    r"(?:(?P<name>[^:：]{0,40})[:：])?\s*(?P<verb>(?:add|done|remove|clear)\b|添加|完成|删除|清空)?\s*(?P<items>.*)",
    re.DOTALL,
)
_NAME = r"(?:(?:the|my|our) )?(?P<name>[\w-]+(?: [\w-]+)??) list"
_NAME_ZH = r"(?:我们?的)?(?P<name>\w{1,6}?)清单[里上中]?"
_SHORTCUT = shortcut_for(
    "list",
    without_tools=[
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
    ],
)


class ListItem(Owned):
    room: str | None
    name: str
    text: str


class ChangeList(Input):
    """Add to, or tick off from, a to-do or other list of this person or room."""

    action: Literal["add", "remove"]
    items: list[str]
    name: str = _DEFAULT


class ShowLists(Input):
    """Read the to-do and other lists of this person or room."""


class Lists:
    def __init__(self, core: Core) -> None:
        self._items = Records(core.store, LIST_ITEMS, ListItem)

    def feature(self) -> Feature:
        tools = [
            tool("show_lists", ShowLists, self._show_tool, Permission.READ, common=True),
            tool(
                "change_list",
                ChangeList,
                self._change_tool,
                Permission.CHANGE,
                common=True,
                invited_by=_ABOUT_LISTS,
            ),
        ]
        return Feature(
            commands={"list": ChatCommand(self._command, personal=False)},
            shortcut=_SHORTCUT,
            tools=lambda _: tools,
            owned=[LIST_ITEMS],
            requested=[LIST_ITEMS],
        )

    async def _command(self, turn: Turn, words: str) -> None:
        said, here = _COMMAND.fullmatch(words), await self._here(turn)
        assert said
        name = _known(said["name"] or ("" if said["verb"] else words), here)
        listed, items = [item for item in here if item.name == name or not name], _items(said["items"], name)
        if said["verb"] in ("add", "添加") and items:
            change = ChangeList(action="add", items=items, name=name or _DEFAULT)
        elif said["verb"] in ("clear", "清空") and name and listed:
            change = ChangeList(action="remove", items=[item.text for item in listed], name=name)
        elif said["verb"] and items:
            found = next(filter(None, (_nearest(text, listed) for text in items)), None)
            if found is None:
                return turn.not_found(turn.t("lists.no_such"))
            change = ChangeList(action="remove", items=items, name=found.name)
        else:
            return turn.say(self._shown(turn, listed or here))
        await turn.log("command", f"/list {words}")
        return turn.say(await self._change(turn, change))

    async def _show_tool(self, call: Call, _: ShowLists) -> str:
        items = await self._here(call.turn)
        call.rests_on.extend(id for item in items for id in item.rests_on[:1])
        return "\n".join(f"{item.name}: {item.text}" for item in items) or "There are no lists here."

    async def _change_tool(self, call: Call, given: ChangeList) -> str:
        async def change() -> str:
            text = await self._change(call.turn, given)
            call.turn.say(text, rests_on=call.rests_on)
            return SHOWN + text

        return await call.once(change)

    async def _change(self, turn: Turn, change: ChangeList) -> Markup:
        items = await self._here(turn)
        name = _known(change.name, items) or _DEFAULT
        listed = {item.text: item for item in items if item.name == name}
        changed: list[str] = []
        for text in filter(None, (shortened(each, 300) for each in change.items)):
            if change.action == "add" and len(items) + len(changed) >= _MOST_ITEMS:
                return turn.t("lists.full", limit=_MOST_ITEMS, items=", ".join(changed) or "-")
            if change.action == "add" and text not in listed:
                listed[text] = ListItem(
                    person=turn.person.id, room=turn.scope.room, name=name, text=text, rests_on=turn.rests_on
                )
                await self._items.save(listed[text])
                changed.append(text)
            elif change.action == "remove" and (found := _nearest(text, list(listed.values()))):
                await self._items.delete(listed.pop(found.text))
                changed.append(found.text)
        return turn.t(f"lists.{change.action}" if changed else "lists.unchanged", name=name, items=", ".join(changed))

    async def _here(self, turn: Turn) -> list[ListItem]:
        return await self._items.find({"room": turn.room.id} if turn.room else {"person": turn.person.id, "room": None})

    def _shown(self, turn: Turn, items: list[ListItem]) -> Markup:
        lists = (
            paragraphs(turn.t("lists.heading", name=name), bullets([item.text for item in items if item.name == name]))
            for name in dict.fromkeys(item.name for item in items)
        )
        return paragraphs(*lists) or turn.t("lists.none")


def _known(name: str, items: list[ListItem]) -> str:
    """The list of about that name, or else the name for a new one."""
    name = re.sub(r"^to ?dos?$", _DEFAULT, shortened(name.lower(), 40))
    close = process.extractOne(name, {item.name for item in items}, score_cutoff=88)
    return close[0] if close else name


def _nearest(text: str, items: list[ListItem]) -> ListItem | None:
    texts = [item.text for item in items]
    if text in texts:
        return items[texts.index(text)]
    scorer = fuzz.token_set_ratio if text.isascii() else fuzz.partial_ratio  # Chinese has no spaces to find words by
    found = process.extractOne(text, texts, scorer=scorer, processor=utils.default_process, score_cutoff=82)
    return items[found[2]] if found else None


def _items(words: str, name: str) -> list[str]:
    """There are two things in "milk and eggs", but "wash and dry the car" is one thing to do."""
    *items, last = re.split(r"[,，、\n]", words)
    sides = re.split(r" and |和", last, maxsplit=1)
    apart = items or (name != _DEFAULT and all(len(side.split()) <= 2 for side in sides))
    return [text for item in (*items, *(sides if apart else [last])) if (text := item.strip(' "“”'))]
