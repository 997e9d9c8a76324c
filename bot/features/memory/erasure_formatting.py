"""Words the previews of erasures. They repeat the very thing that is to go, so say them in an unlogged turn."""

from adapters.common.markdown import plain
from adapters.events import Upload
from bot.core import Choice, Dismiss, Question, Reply, UserContext
from bot.core.formatting import fact_line, listing, quote_line
from bot.features.memory.forgetting import ErasureOffer, EverythingOffer
from bot.features.memory.models import Erase, EraseEverything, PreviewErasure
from bot.infra.i18n import Markup, bullets, paragraphs, shortened, wording
from bot.infra.jobs.sent import SENT_MESSAGES
from memory import Preview
from memory.text.matching import Keywords

_LISTED = 40
# The model is shown this in the place of a preview, so that it does not take a "ja" for the answer to something else.
_PLACEHOLDER = "[A preview of an erasure. Only its button confirms it: say so if they answer in words.]"


def confirm_erasure(user: UserContext, offer: ErasureOffer) -> list[Reply]:
    """Returns the preview and its buttons. A preview that is too long for a message also comes whole, as a file."""
    preview, words = offer.preview, offer.preview.erasure.words
    others = list(offer.others.previews.values()) if offer.others else []
    own_lines, others_lines = _lines(user, preview), [line for each in others for line in _lines(user, each)]
    lines, ids = own_lines + others_lines, [id for each in (preview, *others) for id in _ids(each)]
    any_form, as_typed = Keywords.of(words), Keywords.of(f'"{words}"').word_by_word()
    has_other_forms = any(any_form.occur_in(line) and not as_typed.occur_in(line) for line in lines)
    similar, deletable = (
        [fact_line(user, fact) for fact in preview.similar],
        sum(map(deletable_messages, (preview, *others))),
    )
    text = paragraphs(
        user.t(f"memory.confirm_{offer.kind}"),
        listing(user, own_lines, _LISTED),
        user.t("memory.others_too", room=offer.others.room.title) if offer.others else None,
        listing(user, others_lines, _LISTED),
        user.t("memory.other_forms", words=words) if has_other_forms else None,
        user.t("memory.derived_too"),
        *([user.t("memory.similar_stay"), bullets(similar, numbered=True)] if similar else []),
        user.t("memory.deletable", count=deletable) if deletable else None,
    )
    erase = Erase(**preview.erasure.model_dump(), others=offer.others.erasure if offer.others else None)
    choices = _choices(user, erase, can_delete=bool(deletable))
    choices += [
        Choice(user.t("memory.forget_also", number=number), PreviewErasure(words=words, fact=fact.id))
        for number, fact in enumerate(preview.similar, 1)
    ]
    with_similar = [*ids, *(fact.id for fact in preview.similar)]
    question = Question(text, with_similar, choices=choices, yes_or_no=True, logged_as=_PLACEHOLDER)
    if len(lines) <= _LISTED:
        return [question]
    whole = Upload(name="to-be-erased.txt", content="\n".join(map(plain, lines)).encode())
    return [Reply(user.t("memory.whole_preview", count=len(lines)), ids, upload=whole), question]


def confirm_everything(user: UserContext, offer: EverythingOffer) -> Question:
    relied_on = [fact for fact in offer.facts if fact.kind == "safety" and fact.rooms]
    text = paragraphs(
        user.t("memory.confirm_forget_everything", count=len(offer.facts)),
        user.t("memory.rooms_lose") if relied_on else None,
        bullets([fact_line(user, fact) for fact in relied_on]),
        user.t("memory.press_to_confirm"),
    )
    choices = _choices(user, EraseEverything(), can_delete=offer.can_delete_messages)
    return Question(text, [fact.id for fact in relied_on], choices=choices, logged_as=_PLACEHOLDER)


def erased(user: UserContext, *, everything: bool, deletes_messages: bool) -> Markup:
    return paragraphs(
        user.t("memory.all_forgotten" if everything else "memory.forgotten"),
        user.t("memory.deleting") if deletes_messages else None,
        user.t("memory.out_of_reach"),
    )


def other_records(user: UserContext, preview: Preview) -> list[Markup]:
    """Lists what the person asked to keep, besides facts and messages. A kind with no wording only copies another."""
    lines = [user.t("documents.going", title=title) for title in preview.documents]
    for record in preview.dependents:
        if record.requested and record.kind in wording()["records"] and (record.text.strip() or record.title):
            kind = record.title or user.t(f"records.{record.kind}")
            lines.append(user.t("memory.going", kind=kind, text=shortened(record.text, 240) or "…"))
    return lines


def deletable_messages(preview: Preview) -> int:
    return sum(record.kind == SENT_MESSAGES.name for record in preview.dependents)


def _lines(user: UserContext, preview: Preview) -> list[Markup]:
    facts, messages = (
        [fact_line(user, fact) for fact in preview.facts],
        [quote_line(user, entry) for entry in preview.entries],
    )
    return [*facts, *other_records(user, preview), *messages]


def _ids(preview: Preview) -> list[str]:
    ids = [*(fact.id for fact in preview.facts), *(entry.id for entry in preview.entries), *preview.erasure.records]
    return [*ids, *preview.erasure.documents, *(record.id for record in preview.dependents[:_LISTED])]


def _choices(user: UserContext, erase: Erase | EraseEverything, *, can_delete: bool) -> list[Choice]:
    choices = [Choice(user.t("memory.forget"), erase), Choice(user.t("turn.cancel"), Dismiss())]
    deleting = Choice(user.t("memory.forget_and_delete"), erase.model_copy(update={"delete_messages": True}))
    return [*choices, deleting] if can_delete else choices
