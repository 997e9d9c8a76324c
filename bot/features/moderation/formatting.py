"""Words a room's state, its journal, locks and handovers."""

from collections.abc import Mapping, Sequence

from adapters.common.markdown import plain
from adapters.events import Upload
from bot.core import Choice, Dismiss, Person, Question, Reply, Room, UserContext
from bot.core.choosing import Option, which_one
from bot.core.formatting import listing
from bot.core.identity.models import MOST_TRUSTED_READERS
from bot.core.ports import SharedThing
from bot.core.services.shared.formatting import entry_line, thing_name
from bot.core.services.shared.models import JournalEntry
from bot.features.moderation.models import (
    ENTRIES_A_PAGE,
    AuditPage,
    ConfirmHandover,
    HandoverPlan,
    HandoverRefused,
    SetLock,
    ShowAudit,
)
from bot.infra.i18n import Markup, bullets, paragraphs

_LISTED = 40


def status(user: UserContext, room: Room) -> Markup:
    if room.moderated is not None:
        why = "chosen"
    else:
        why = "small" if not room.is_moderated else "large" if room.reader_count > MOST_TRUSTED_READERS else "server"
    return paragraphs(
        user.t("moderation.is_moderated" if room.is_moderated else "moderation.is_trusted"),
        user.t(f"moderation.why_{why}", limit=MOST_TRUSTED_READERS),
    )


def which_room(user: UserContext, rooms: Sequence[Room], page: int) -> Reply:
    if not rooms:
        return Reply(user.t("moderation.no_such_room"))
    options = [Option(room.title, ShowAudit(room=room.id, page=page)) for room in rooms]
    return which_one(user, options, user.t("moderation.which_room"))


def audit(user: UserContext, page: AuditPage) -> Question:
    def line(entry: JournalEntry) -> Markup:
        change = entry_line(user, entry, page.names.get(entry.person) or user.t("moderation.someone"))
        at = f"{user.day(entry.at)} {entry.at.astimezone(user.now.tzinfo):%H:%M}"
        approver = page.names.get(entry.approved_by or "")
        return user.t(
            "moderation.approved_line" if approver else "moderation.line", at=at, change=change, name=approver
        )

    pages = -(-page.total // ENTRIES_A_PAGE)
    heading = "audit" if page.entries else "past_the_end" if page.total else "no_changes"
    older = Choice(user.t("moderation.older"), ShowAudit(room=page.room.id, page=page.number + 1))
    text = paragraphs(
        user.t(f"moderation.{heading}", room=page.room.title, page=page.number, pages=pages),
        bullets([line(entry) for entry in page.entries]),
        user.t("moderation.hides_older") if page.hides_older and page.number >= pages else None,
    )
    choices = [older] if page.number < pages else []
    return Question(text, [entry.id for entry in page.entries], choices=choices, untrusted=True)


def which_thing(user: UserContext, things: Sequence[SharedThing], makers: Mapping[str, str], *, locked: bool) -> Reply:
    if not things:
        return Reply(user.t("moderation.nothing_to_lock" if locked else "moderation.nothing_to_unlock"))

    def line(thing: SharedThing) -> Markup:
        maker = makers.get(thing.maker or "")
        return user.t("memory.noted", text=thing_name(user, thing), notes=maker) if maker else thing_name(user, thing)

    return which_one(user, [Option(line(one), SetLock(thing=one, locked=locked), one.sources) for one in things])


def lock_set(user: UserContext, thing: SharedThing, *, locked: bool) -> Reply:
    text = user.t("moderation.locked" if locked else "moderation.unlocked", thing=thing_name(user, thing))
    return Reply(text, thing.sources, untrusted=True)


def locked_things(user: UserContext, things: Sequence[SharedThing]) -> Reply:
    return _with_things(user, user.t("moderation.how_to_lock_more" if things else "moderation.how_to_lock"), things)


def confirm_handover(user: UserContext, plan: HandoverPlan | HandoverRefused) -> Reply:
    if isinstance(plan, HandoverRefused):
        return Reply(user.t(f"moderation.{plan.reason}", name=plan.name))
    heading = user.t("moderation.confirm_handover", giver=plan.giver.name, receiver=plan.receiver.name)
    preview, keys = _with_things(user, heading, plan.things), [thing.key for thing in plan.things]
    confirm = ConfirmHandover(room=plan.room.id, giver=plan.giver.id, receiver=plan.receiver.id, keys=keys)
    choices = [Choice(user.t("moderation.hand_over"), confirm), Choice(user.t("turn.cancel"), Dismiss())]
    rooms = ", ".join(room.title for room in plan.other_rooms)
    text = paragraphs(
        preview.text,
        user.t("moderation.handover_leaves", giver=plan.giver.name),
        user.t("moderation.also_in", giver=plan.giver.name, rooms=rooms) if rooms else None,
    )
    return Question(text, preview.derived_from, upload=preview.upload, untrusted=True, choices=choices, yes_or_no=True)


def handed_over(user: UserContext, done: HandoverPlan | None) -> Markup:
    if done is None:
        return user.t("moderation.not_handed_over")
    return user.t("moderation.handed_over", count=len(done.things), receiver=done.receiver.name)


def received(user: UserContext, admin: Person, done: HandoverPlan) -> Reply:
    return _with_things(user, user.t("moderation.received", admin=admin.name, room=done.room.title), done.things)


def _with_things(user: UserContext, heading: Markup, things: Sequence[SharedThing]) -> Reply:
    """A list that is too long for a message also comes whole, as a file."""
    lines = [thing_name(user, thing) for thing in things]
    whole = Upload(name="list.txt", content="\n".join(map(plain, lines)).encode()) if len(lines) > _LISTED else None
    sources = [id for thing in things for id in thing.sources]
    return Reply(paragraphs(heading, listing(user, lines, _LISTED)), sources, upload=whole, untrusted=True)
