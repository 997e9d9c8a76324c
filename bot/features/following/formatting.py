"""Words a change, a question about a thing, and what the thing has become."""

from collections.abc import Sequence

from bot.core import Choice, Dismiss, Person, Question, Reply, Turn, UserContext
from bot.core.formatting import news_in
from bot.core.services.facts import speaker_of
from bot.core.services.shared.followers import Follower, ThingRevision
from bot.features.following.models import KeepButton, News, Notice, ReviseButton, ThingDoubt
from bot.infra.i18n import Markup, bullets, echoed, paragraphs
from memory import Fact
from memory.text.normalization import without_full_stop

_LISTED_TIMES = 3


def what_changed(user: UserContext, news: News) -> Markup:
    old, new = news.old, news.new
    if old and new and news.kind == "disputed":
        first, second = speaker_of(user, old, starts_sentence=True), speaker_of(user, new)
        return user.t("following.disputed", first=first, old=_quoted(old), second=second, new=_quoted(new))
    if new and new.is_entered and new.calendar_event:
        return user.t("following.event_now", title=new.calendar_event.title, new=echoed(news_in(new, old)))
    if new:
        before = user.t("following.before", old=_quoted(old)) if old else None
        said = user.t("following.said", name=speaker_of(user, new, starts_sentence=True), new=_quoted(new))
        return Markup(" ".join(filter(None, [said, before])))
    assert old
    return user.t("following.in_doubt" if old.live else "following.ended", old=_quoted(old))


def warning(user: UserContext, news: News) -> Markup:
    return user.t("following.warning", reason=what_changed(user, news))


def now_reads(user: UserContext, follower: Follower) -> Markup:
    return user.t("following.now_reads", thing=_kind(user, follower), state=_state(user, follower))


def message(notices: Sequence[Notice]) -> Reply:
    """Joins notices that have the same place and reason."""
    first, about_things = notices[0], [notice for notice in notices if notice.sentences]
    sources = list(dict.fromkeys(id for notice in notices for id in notice.sources))
    if len(about_things) > 1:
        choices = [
            Choice(first.place.t("following.numbered", number=number, label=Markup(choice.label)), choice.payload)
            for number, notice in enumerate(about_things, 1)
            for choice in notice.choices
        ]
        body = bullets([Markup(" ".join(notice.sentences)) for notice in about_things], numbered=bool(choices))
    else:
        choices = [choice for notice in about_things for choice in notice.choices]
        body = paragraphs(*(sentence for notice in about_things for sentence in notice.sentences))
    text = paragraphs(first.reason, body, *dict.fromkeys(notice.closing for notice in notices))
    if not choices:
        return Reply(text, sources, untrusted=True)
    # An answer about one thing must not use up the buttons of the others.
    return Question(text, sources, choices=choices, shared=len(about_things) > 1, untrusted=True)


def question(
    user: Turn,
    follower: Follower,
    news: News,
    doubt: ThingDoubt,
    proposed: ThingRevision | None,
    *,
    is_secret: bool,
) -> Notice:
    """With `is_secret`, some who read the thing do not know of the change."""
    t, choices = user.t, list[Choice]()
    parts = [t("following.may_be_stale", thing=_kind(user, follower), state=_state(user, follower))]
    reason, sources = what_changed(user, news), [*follower.sources, *news.sources]
    if is_secret and (follower.key.room or follower.receivers):
        parts.append(t("following.others_do_not_know"))
    elif follower.is_sent:
        parts.append(t("following.sent_with_warning"))
    if news.kind == "disputed":
        return Notice(user, reason, sources, parts, closing=t("following.once_settled"))
    if proposed:
        parts.append(t("following.shall_i_change", state=_state(user, follower.revised(proposed))))
        choices.append(Choice(t("following.change"), ReviseButton.of(follower, proposed, doubt.id)))
    else:
        parts.append(t("following.shall_i_end", thing=_kind(user, follower)))
        choices.append(Choice(t("following.end"), ReviseButton.of(follower, ThingRevision(ends=True), doubt.id)))
    choices.append(Choice(t("following.keep"), KeepButton(key=follower.key, doubt=doubt.id)))
    if follower.reschedule and (follower.anchor or any(fact.event_at for fact in news.facts)):
        choices.append(Choice(t("following.reschedule"), follower.reschedule))
    return Notice(user, reason, sources, parts, choices)


def question_after_import(user: UserContext, follower: Follower, doubt: ThingDoubt) -> Question:
    """Asks about a doubt whose facts did not come along."""
    thing = _kind(user, follower)
    text = user.t("following.was_in_doubt", thing=thing, state=_state(user, follower))
    choices = [
        Choice(user.t("following.end"), ReviseButton.of(follower, ThingRevision(ends=True), doubt.id)),
        Choice(user.t("following.keep"), KeepButton(key=follower.key, doubt=doubt.id)),
    ]
    asked = paragraphs(text, user.t("following.shall_i_end", thing=thing))
    return Question(asked, follower.sources, choices=choices, untrusted=True)


def request(user: UserContext, asker: Person, follower: Follower, revision: ThingRevision, doubt: str) -> Question:
    values = {"name": asker.name, "thing": _kind(user, follower), "state": _state(user, follower)}
    if revision.ends:
        text = user.t("following.asks_to_end", **values)
    else:
        text = user.t("following.asks_to_change", **values, new=_state(user, follower.revised(revision)))
    choices = [
        Choice(
            user.t("following.end" if revision.ends else "following.change"), ReviseButton.of(follower, revision, doubt)
        ),
        Choice(user.t("following.keep"), Dismiss()),
    ]
    return Question(text, [*follower.sources, *revision.derived_from], choices=choices, untrusted=True)


def revised(user: UserContext, before: Follower, revision: ThingRevision) -> Reply:
    if revision.ends:
        return Reply(user.t("following.has_ended", thing=_kind(user, before), text=before.text), before.sources)
    after = before.revised(revision)
    return Reply(now_reads(user, after), after.sources)


def _kind(user: UserContext, follower: Follower) -> Markup:
    return user.t(f"things.{follower.key.kind}")


def _state(user: UserContext, follower: Follower) -> Markup:
    """The text is never shortened, since a press stores all of it."""
    if follower.at is None and follower.schedule and (coming := follower.schedule.upcoming(user.now, _LISTED_TIMES)):
        return user.t("following.text_and_times", text=follower.text, times="; ".join(map(user.moment, coming)))
    if follower.at is None or follower.states_its_time:
        return user.t("following.text", text=follower.text)
    when = user.day(follower.at) if follower.all_day else user.moment(follower.at)
    return user.t("following.text_and_time", text=follower.text, when=when)


def _quoted(fact: Fact) -> str:
    return echoed(without_full_stop(fact.text))
