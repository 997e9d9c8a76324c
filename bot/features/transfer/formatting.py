"""Words imports and exports. A function that takes a `Translator` also serves the command line."""

from collections.abc import Sequence
from datetime import date, datetime

from adapters.common.markdown import plain
from bot.core import Choice, Question, UserContext
from bot.core.services.events.formatting import as_news, when
from bot.features.transfer.models import (
    Estimate,
    ImportChoice,
    ImportProgress,
    ImportTally,
    KeepAsDocument,
    LearningChoice,
)
from bot.features.transfer.readers.records import Speaker, UnknownFormat
from bot.features.transfer.readers.written_dates import DateDoubt, DateOrder
from bot.ical.descriptions import describe_day
from bot.infra.i18n import Markup, Translator, bullets, paragraphs, shortened
from memory.calendar import CalendarEvent

_SPEAKER_BUTTONS = 8


def refusal(t: Translator, error: UnknownFormat) -> Markup:
    return t(f"transfer.{error.reason}", **error.values)


def which_speaker(
    user: UserContext, progress: ImportProgress, speakers: Sequence[Speaker], otherwise: KeepAsDocument | None
) -> Question:
    labels = {each.id: shortened(each.name, 30) for each in speakers[:_SPEAKER_BUTTONS]}
    labels[""] = user.t("transfer.nobody")
    choices = [Choice(label, ImportChoice(**progress.model_dump() | {"me": id})) for id, label in labels.items()]
    choices += [Choice(user.t("transfer.no_chat"), otherwise)] if otherwise else []
    return Question(user.t("transfer.who", name=progress.name), choices=choices)


def which_date(user: UserContext, progress: ImportProgress, doubt: DateDoubt) -> Question:
    def answered(order: DateOrder) -> ImportChoice:
        settled = doubt.model_copy(update={"assumed": order})
        doubts = [settled if each is doubt else each for each in progress.date_doubts]
        return ImportChoice(**progress.model_dump() | {"date_doubts": doubts})

    choices = [Choice(date_reading(user.t, doubt, order), answered(order)) for order in doubt.readings]
    return Question(user.t("transfer.which_date", name=doubt.file, written=doubt.written), choices=choices)


def date_reading(t: Translator, doubt: DateDoubt, order: DateOrder) -> str:
    return describe_day(date.fromisoformat(doubt.readings[order]), t.language)


def dates_assumed(t: Translator, doubts: Sequence[DateDoubt]) -> Markup:
    notes = [
        t("transfer.date_assumed", name=doubt.file, written=doubt.written, day=date_reading(t, doubt, doubt.assumed))
        for doubt in doubts
        if doubt.assumed
    ]
    return paragraphs(*notes)


def progress_bar(user: UserContext, name: str, share: float) -> Markup:
    return user.t("transfer.under_way", name=name, bar=f"{'▰' * round(10 * share):▱<10}", share=f"{share:.0%}")


def import_report(t: Translator, tally: ImportTally, formats: str) -> Markup:
    counts = tally.model_dump(exclude={"faults", "renamed", "event_news", "named_events"})
    lines = [t(f"transfer.{name}", count=f"{count:,}") for name, count in counts.items() if count]
    lines += [t("transfer.renamed", title=title, note=note) for title, note in tally.renamed]
    lines += [t("transfer.fault", position=position, cause=cause) for position, cause in tally.faults]
    news = []
    for kind, named in tally.named_events.items():
        news += [t(f"transfer.event_{kind}", words=words) for words in named]
        if more := tally.event_news[kind] - len(named):
            news.append(t(f"transfer.event_{kind}", words=t("turn.more", count=more)))
    added = tally.messages + tally.notes + tally.events + tally.reminders + tally.records
    heading = "transfer.imported" if added or tally.event_news.keys() - {"older"} else "transfer.nothing_new"
    return paragraphs(t(heading, formats=formats), bullets([*news, *lines]))


def event_change(t: Translator, old: CalendarEvent, new: CalendarEvent | None, now: datetime) -> str:
    before = when(t, old, now.tzinfo)
    if new is None:
        return plain(t("events.titled", title=old.title, when=before))
    words = as_news(t, old, new, now, now.tzinfo)
    return words if before == when(t, new, now.tzinfo) else plain(t("transfer.moved_from", now=words, before=before))


def dropped_change(t: Translator, title: str, at: date, occurrence: CalendarEvent | None, now: datetime) -> str:
    day = describe_day(at, t.language)
    if occurrence is None:
        return plain(t("transfer.dropped_cancellation", title=title, day=day))
    return plain(t("transfer.dropped_move", title=title, day=day, when=when(t, occurrence, now.tzinfo)))


def cost_of_learning(t: Translator, estimate: Estimate) -> Markup:
    dollars = estimate.dollars
    cost = t("transfer.no_price") if dollars is None else t("transfer.price", dollars=f"{dollars:,.2f}")
    count, calls, tokens = (f"{number:,}" for number in (estimate.waiting, estimate.calls, estimate.tokens))
    return t("transfer.estimate", count=count, calls=calls, tokens=tokens, cost=cost)


def offer_to_learn(user: UserContext, estimate: Estimate) -> Question:
    choices = [
        Choice(user.t("transfer.learn_now"), LearningChoice(now=True)),
        Choice(user.t("transfer.learn_later"), LearningChoice(now=False)),
    ]
    budget = user.t("transfer.outside_budget" if user.is_owner else "transfer.within_budget")
    text = paragraphs(cost_of_learning(user.t, estimate), None if estimate.dollars == 0 else budget)
    return Question(text, choices=choices)
