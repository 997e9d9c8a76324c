"""/list, its plain-language forms and its buttons."""

import re
from dataclasses import dataclass

from bot.core import Phrases, Turn, log_message, say, say_not_found
from bot.features.lists import formatting
from bot.features.lists.models import (
    DEFAULT_LIST,
    ChangeOneList,
    ClearItems,
    ListAction,
    ListChange,
    TickItem,
    TickItems,
)
from bot.features.lists.service import ListService, lists_containing

_VERB = r"(?:add|done|remove|clear)\b|添加|完成|删除|清空"
# The colon in "add call mum at 10:30" ends no name.
_LIST_NAME = rf"(?!{_VERB})[^:：]*|[^:：]*(?=[:：]\s*(?:{_VERB}))"
_COMMAND = re.compile(rf"(?:(?P<name>{_LIST_NAME})[:：])?\s*(?P<verb>{_VERB})?\s*(?P<items>.*)", re.DOTALL)
# A comma inside a number, as in "1,5 l", or inside brackets does not end an item.
_BETWEEN_ITEMS = re.compile(r"\n|(?:(?<!\d),|,(?!\d)|[，、])(?![^()（）\n]{0,80}[)）])")
ONLY_A_NAME = rf"(?!{_VERB})[^:：]*"
_NAME = r"(?:(?:the|our) )?(?P<name>(?:my )?[\w'’-]+(?: [\w-]+){0,2}?) list"
_NAME_ZH = r"(?:我们的)?(?P<name>\w{1,8}?)清单[里上中]?"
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
        match = _COMMAND.fullmatch(words)
        assert match
        name = re.sub("^我的", "my ", match["name"] or ("" if match["verb"] else words))
        lists, everything = await self.service.resolve(turn, name), await self.service.visible_to(turn)
        items = _items(match["items"], lists[0].name)
        action: ListAction = (
            "add" if match["verb"] in ("add", "添加") else "clear" if match["verb"] in ("clear", "清空") else "remove"
        )
        if not match["verb"] or not (name if action == "clear" else items):
            existing = await self.service.named(turn, name) if name else []
            shown = existing or [each for each in everything if each.items]
            claimants, in_doubt = await self.service.claimants(shown), await self.service.in_doubt(turn, shown)
            return say(turn, formatting.contents(turn, shown, claimants, in_doubt))
        if action != "add" and not lists[0].is_from_elsewhere:
            lists = (
                [each for each in lists if each.items]
                if action == "clear"
                else lists_containing(lists if name else everything, items, turn.room)
            )
        if not lists:
            return say_not_found(turn, turn.t("lists.no_such"))

        async def change() -> None:
            await log_message(turn, "command", f"/list {words}")
            if len(lists) > 1 or lists[0].is_a_guess:
                say(turn, formatting.which_list(turn, lists, action, items))
            else:
                _confirm(turn, await self.service.change(turn, lists[0], action, items))

        return await turn.work.commit_and_finish(change)

    async def press(self, turn: Turn, button: ChangeOneList | ClearItems | TickItem | TickItems) -> None:
        if (target := await self.service.reachable(turn, button.room, button.name)) is None:
            return say(turn, turn.t("lists.left"))

        async def change() -> None:
            if isinstance(button, TickItem):
                # In a shop, a button on each tick would push the list's own buttons out of reach.
                _confirm(turn, await self.service.tick(turn, target, button.id), with_undo=False)
            elif isinstance(button, TickItems):
                _confirm(turn, await self.service.tick(turn, target, *button.ids))
            elif isinstance(button, ClearItems):
                _confirm(turn, await self.service.tick(turn, target, *button.ids, clears=True))
            else:
                result = await self.service.change(turn, target, button.action, button.texts, button.derived_from)
                _confirm(turn, result)

        return await turn.work.commit_and_finish(change)


def _confirm(turn: Turn, change: ListChange, *, with_undo: bool = True) -> None:
    for reply in formatting.changed(turn, change, with_undo=with_undo):
        say(turn, reply)


def _items(words: str, name: str) -> list[str]:
    """Splits words into items. There are two in "milk and eggs", but "wash and dry the car" is one thing to do."""
    *items, last = _BETWEEN_ITEMS.split(words)
    sides = re.split(r" and |(?<=.)和(?=.)", last, maxsplit=1)
    separate = items or (name != DEFAULT_LIST and all(len(side.split()) <= 2 for side in sides))
    return [text for item in (*items, *(sides if separate else [last])) if (text := item.strip(' "“”'))]
