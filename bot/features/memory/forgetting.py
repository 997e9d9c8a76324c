"""Shows a person what would be erased, and erases it once they agree."""

from collections.abc import Sequence
from dataclasses import dataclass

from adapters.common.markdown import plain
from adapters.events import Upload
from bot.core import Choice, Dismiss, Question, Reply, Turn, UserContext, note_change, say
from bot.core.formatting import fact_line, listing, quote_line
from bot.core.services.data_changes.service import DataChangeService
from bot.core.services.people.imported_speakers import ImportedSpeakers
from bot.features.memory.models import Erase, EraseEverything, PreviewErasure
from bot.infra.i18n import Markup, bullets, paragraphs, shortened, wording
from bot.infra.jobs.sent import SENT_MESSAGES, SentRepository
from memory import Erasure, NotFound, Preview
from memory.memory import Memory
from memory.text.matching import Keywords

EVERYTHING = ("everything", "all", "me", "everything about me", "全部", "一切", "所有", "我的一切", "关于我的一切")
_LISTED = 40
# The model is shown this in the place of a preview, so that it does not take a "ja" for the answer to something else.
_PLACEHOLDER = "[A preview of an erasure. Only its button confirms it: say so if they answer in words.]"


@dataclass
class ForgettingService:
    """It reads all of a person's data, so call it outside a transaction."""

    memory: Memory
    data_changes: DataChangeService
    imported_speakers: ImportedSpeakers
    sent: SentRepository

    async def preview(self, user: UserContext, words: str, facts: Sequence[str] = ()) -> Preview:
        await self.imported_speakers.assign_lines(user.person)
        return await self.memory.eraser.preview(user.scope, words, facts=facts)

    async def offer(self, turn: Turn, words: str) -> bool:
        """False if nothing matches. Nothing here is logged, since it repeats the very thing that is to go."""
        request, turn = turn.derived_from, turn.in_private_chat().unlogged
        preview, heading = await self.preview(turn, words), "memory.confirm_forget"
        if preview.similar and _holds_only(preview, request):
            preview, heading = await self.preview(turn, words, [preview.similar[0].id]), "memory.confirm_nearest"
        if preview:
            _ask(turn, preview, heading)
        return bool(preview)

    async def offer_with_fact(self, turn: Turn, chosen: PreviewErasure) -> None:
        try:
            _ask(turn, await self.preview(turn, chosen.words, [chosen.fact]), "memory.confirm_forget")
        except NotFound:
            say(turn, turn.t("memory.changed_since"))

    async def offer_everything(self, turn: Turn) -> None:
        facts = await self.memory.facts.list(turn.scope)
        relied_on = [fact for fact in facts if fact.kind == "safety" and fact.rooms]
        choices = _choices(turn, EraseEverything(), can_delete=bool(await self.sent.some(turn.person.id, 1)))
        text = paragraphs(
            turn.t("memory.confirm_forget_everything", count=len(facts)),
            *(
                [turn.t("memory.rooms_lose"), bullets([fact_line(turn, fact) for fact in relied_on])]
                if relied_on
                else []
            ),
            turn.t("memory.press_to_confirm"),
        )
        say(turn, Question(text, [fact.id for fact in relied_on], choices=choices, logged_as=_PLACEHOLDER))

    async def erase(self, turn: Turn, confirmed: Erase) -> None:
        """If more has come to match since the preview, the person is shown a new one and nothing goes yet."""
        if erasure := await self.memory.eraser.recheck(turn.scope, confirmed):
            return await turn.work.commit_and_finish(lambda: self.forget(turn, erasure, confirmed.delete_messages))
        held = {fact.id for fact in await self.memory.facts.list(turn.scope, None)}
        chosen = [fact for fact in (confirmed.chosen if confirmed.words else confirmed.facts) if fact in held]
        return _ask(turn, await self.preview(turn, confirmed.words, chosen), "memory.confirm_again")

    async def erase_everything(self, turn: Turn, chosen: EraseEverything) -> None:
        await self.forget(turn, None, chosen.delete_messages)

    async def forget(self, turn: Turn, erasure: Erasure | None, delete_messages: bool) -> None:
        """With no `erasure`, all of the person. Call it in a transaction. They are told once it is done."""
        note_change(turn)
        done = turn.t("memory.forgotten" if erasure else "memory.all_forgotten")
        say(
            turn,
            paragraphs(done, turn.t("memory.deleting") if delete_messages else None, turn.t("memory.out_of_reach")),
        )
        await self.data_changes.forget(turn, erasure, delete_messages=delete_messages)


def _holds_only(preview: Preview, request: Sequence[str]) -> bool:
    """Whether nothing has the words except the message that asks to forget them."""
    erasure = preview.erasure
    return not (erasure.documents or erasure.records or erasure.lines) and {*erasure.entries} <= {*request}


def _ask(turn: Turn, preview: Preview, heading: str) -> None:
    lines = [
        *(fact_line(turn, fact) for fact in preview.facts),
        *other_records(turn, preview),
        *(quote_line(turn, entry) for entry in preview.entries),
    ]
    quotes = [*(each.id for some in (preview.facts, preview.entries) for each in some), *preview.erasure.records]
    quotes += [*preview.erasure.documents, *(one.id for one in preview.dependents[:_LISTED])]
    is_long, deletable = len(lines) > _LISTED, deletable_messages(preview)
    if is_long:
        whole = Upload(name="to-be-erased.txt", content="\n".join(map(plain, lines)).encode())
        say(turn, Reply(turn.t("memory.whole_preview", count=len(lines)), quotes, upload=whole))
    words = preview.erasure.words
    named, as_typed = Keywords.of(words), Keywords.of(f'"{words}"').word_by_word()
    has_other_forms = any(named.occur_in(line) and not as_typed.occur_in(line) for line in lines)
    similar = [fact_line(turn, fact) for fact in preview.similar]
    text = paragraphs(
        turn.t(heading),
        listing(turn, lines, _LISTED),
        turn.t("memory.other_forms", words=words) if has_other_forms else None,
        turn.t("memory.derived_too"),
        *([turn.t("memory.similar_stay"), bullets(similar, numbered=True)] if similar else []),
        turn.t("memory.deletable", count=deletable) if deletable else None,
    )
    choices = _choices(turn, Erase(**preview.erasure.model_dump()), can_delete=bool(deletable))
    choices += [
        Choice(turn.t("memory.forget_also", number=number), PreviewErasure(words=preview.erasure.words, fact=fact.id))
        for number, fact in enumerate(preview.similar, 1)
    ]
    say(
        turn,
        Question(
            text,
            [*quotes, *(fact.id for fact in preview.similar)],
            choices=choices,
            yes_or_no=True,
            logged_as=_PLACEHOLDER,
        ),
    )


def other_records(user: UserContext, preview: Preview) -> list[Markup]:
    """What the person asked to keep, besides facts and messages. A kind with no name only mirrors another."""
    kept = [one for one in preview.dependents if one.requested and one.kind in wording()["records"]]
    return [
        *(user.t("documents.going", title=title) for title in preview.documents),
        *(
            user.t(
                "memory.going", kind=one.title or user.t(f"records.{one.kind}"), text=shortened(one.text, 240) or "…"
            )
            for one in kept
            if one.text.strip() or one.title
        ),
    ]


def deletable_messages(preview: Preview) -> int:
    return sum(one.kind == SENT_MESSAGES.name for one in preview.dependents)


def _choices(turn: Turn, erase: Erase | EraseEverything, *, can_delete: bool) -> list[Choice]:
    choices = [Choice(turn.t("memory.forget"), erase), Choice(turn.t("turn.cancel"), Dismiss())]
    deleting = Choice(turn.t("memory.forget_and_delete"), erase.model_copy(update={"delete_messages": True}))
    return [*choices, deleting] if can_delete else choices
