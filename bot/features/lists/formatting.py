"""Words lists, and changes to them."""

from collections.abc import Collection, Mapping, Sequence

from bot.core import Choice, Dismiss, Question, Reply, Turn, UserContext
from bot.core.choosing import Option, which_one
from bot.core.services.offers.models import OfferDraft
from bot.core.services.shared.formatting import denied
from bot.features.lists.models import (
    LONGEST_ITEM,
    MOST_ITEMS,
    ChangeOneList,
    ListAction,
    ListChange,
    ListItem,
    NamedList,
    TickItem,
    TickItems,
    UnclearItem,
)
from bot.features.lists.naming import LONGEST_NAME
from bot.infra.i18n import Markup, bullets, escaped, paragraphs, shortened

_MOST_BUTTONS = 20


def contents(
    user: UserContext, lists: Sequence[NamedList], claimants: Mapping[str, str], in_doubt: Collection[str]
) -> Question:
    """Returns the lists' items. A single list, or this room's only one, comes with a button for each item."""

    def line(item: ListItem) -> str:
        doubt = user.t("memory.doubtful_note") if item.id in in_doubt else None
        notes = "; ".join(map(escaped, filter(None, [claimants.get(item.id), doubt])))
        return user.t("memory.noted", text=item.text, notes=Markup(notes)) if notes else item.text

    sections = [
        paragraphs(
            user.t("lists.heading", name=_title(user, each)),
            bullets([line(item) for item in each.items]) or user.t("lists.empty"),
        )
        for each in lists
    ]
    items = [item for each in lists for item in each.items]
    here = [each for each in lists if user.room and each.room_id == user.room.id] or lists
    to_tick = here[0].items if len(here) == 1 else ()
    ticks = [Choice(f"✓ {shortened(item.text, 28)}", _tick(item)) for item in to_tick[:_MOST_BUTTONS]]
    more = user.t("lists.more_buttons", count=len(ticks), name=here[0].name) if len(ticks) < len(to_tick) else None
    return Question(
        paragraphs(*sections, more) or user.t("lists.none"),
        [id for item in items for id in item.sources],
        choices=ticks,
        shared=True,
        untrusted=any(item.untrusted for item in items),
    )


def which_list(turn: Turn, lists: Sequence[NamedList], action: ListAction, texts: list[str]) -> Question:
    sources = turn.derived_from
    by_name = any(each.is_a_guess or each.name != lists[0].name for each in lists)

    def label(each: NamedList) -> str:
        if not by_name:
            return shortened(each.room.title, 30) if each.room else turn.t("lists.mine")
        name = (
            f"{each.name} ({shortened(each.room.title, 30)})" if each.room and _is_elsewhere(turn, each) else each.name
        )
        if each.is_from_elsewhere:
            return turn.t("lists.here", name=shortened(name, LONGEST_NAME))
        return name if each.items or each.is_a_guess else turn.t("lists.new", name=Markup(name))

    def payload(each: NamedList) -> ChangeOneList:
        return ChangeOneList(room=each.room_id, name=each.name, action=action, texts=texts, derived_from=sources)

    wording = "lists.elsewhere" if lists[0].is_from_elsewhere else "lists.which_name" if by_name else "lists.which"
    text = turn.t(wording, name=lists[0].name, items=", ".join(texts) or turn.t("lists.everything"))
    cancel = [Choice(turn.t("turn.cancel"), Dismiss())] if by_name else []
    choices = [Choice(label(each), payload(each)) for each in lists[: _MOST_BUTTONS - 1]]
    more = turn.t("lists.more_lists", count=len(lists) - len(choices)) if len(lists) > len(choices) else None
    return Question(paragraphs(text, more), sources, choices=[*choices, *cancel])


def changed(user: UserContext, change: ListChange, *, with_undo: bool = True) -> list[Reply]:
    """Says what was done, and asks about each item that was unclear."""
    if change.outcome == "too_long":
        return [Reply(user.t("lists.too_long", name=LONGEST_NAME, item=f"{LONGEST_ITEM:,}"))]
    items = ", ".join(item.text for item in change.items) or "-"
    text = user.t(f"lists.{change.outcome}", name=_title(user, change.target), items=items, limit=MOST_ITEMS)
    sources = [*change.derived_from, *(id for item in change.items for id in item.sources)]
    done = Reply(text, sources, undoable=with_undo and change.outcome == "remove")
    questions = [_about_unclear(user, change, unclear) for unclear in change.unclear]
    others = [*(denied(user, denial) for denial in change.denials), *questions]
    return [done, *others] if change.items or not others else others


def offer_to_add(user: UserContext, button: ChangeOneList, subjects: Sequence[str], first: ListItem) -> OfferDraft:
    """The list's name comes from its `first` item, which may be outside text."""
    text = user.t("lists.offer_add", name=button.name, items=", ".join(button.texts))
    choices = [Choice(user.t("lists.offer_add_button"), button)]
    return OfferDraft("wish", subjects, text, choices, [*button.derived_from, *first.sources], first.untrusted)


def offer_to_tick(user: UserContext, items: Sequence[ListItem]) -> OfferDraft:
    """The items are all on one list of a room."""
    ids, name = [item.id for item in items], items[0].name
    text = user.t("lists.offer_tick", name=name, items=", ".join(shortened(item.text, 100) for item in items))
    choices = [Choice(user.t("lists.offer_tick_button"), TickItems(room=items[0].room or "", name=name, ids=ids))]
    sources = [id for item in items for id in item.sources]
    return OfferDraft("done", ids, text, choices, sources, any(item.untrusted for item in items))


def _about_unclear(user: UserContext, change: ListChange, unclear: UnclearItem) -> Reply:
    values = {"name": _title(user, change.target), "words": shortened(unclear.words, 100)}
    if not unclear.candidates:
        return Reply(user.t("lists.not_on_it", **values), change.derived_from)
    options = [Option(item.text, _tick(item), [*change.derived_from, *item.sources]) for item in unclear.candidates]
    return which_one(user, options, user.t("lists.which_item" if unclear.is_exact else "lists.instead", **values))


def _title(user: UserContext, listed: NamedList) -> Markup:
    """Returns the list's name, and whose it is wherever that could be mistaken."""
    if not (_is_elsewhere(user, listed) or listed.has_namesake) and (user.room or not user.person.rooms):
        return escaped(listed.name)
    return user.t(
        "lists.of_room" if listed.room else "lists.own", name=listed.name, room=listed.room and listed.room.title
    )


def _is_elsewhere(user: UserContext, listed: NamedList) -> bool:
    return listed.room_id != user.scope.room


def _tick(item: ListItem) -> TickItem:
    return TickItem(room=item.room, name=item.name, id=item.id)
