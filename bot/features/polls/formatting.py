"""Words polls, their results and stand-ups."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from adapters.common.markdown import plain
from bot.core import Choice, Dismiss, Person, Question, Reply, UserContext
from bot.core.services.people.names import distinct_name
from bot.core.services.reaching.formatting import why_not_reached
from bot.core.services.reaching.models import Block
from bot.features.polls.models import (
    STANDUP_LENGTH,
    CastVote,
    DeclinePoll,
    Invitation,
    LeaveStandups,
    Poll,
    PollAnswer,
    PollRefused,
    SetBlocked,
    StartPollAnswer,
    SubmitPollAnswer,
    Tally,
    WrittenPollAnswer,
)
from bot.features.polls.service import PollStarted
from bot.ical.descriptions import describe_day
from bot.infra.i18n import Markup, bullets, escaped, paragraphs, shortened
from bot.timeparse import Schedule, describe_repeat, describe_zone
from bot.timeparse.descriptions import describe_length

# A tally must fit one message on every platform, since only one is edited in place.
_NAMED_VOTES = 30
_NAME_CHARACTERS = 20
_SHOWN_ZONES = 5


def refusal(user: UserContext, refused: PollRefused) -> Reply:
    return Reply(user.t(f"polls.{refused.reason}", **refused.details))


def started(user: UserContext, result: PollStarted) -> Reply:
    poll, names = result.poll, ", ".join(result.asked)
    told = user.t("polls.asked" if poll.takes_words else "polls.started", names=names, text=poll.question)
    is_started = result.asked or not result.refusals
    return Reply(paragraphs(told if is_started else None, why_not_reached(user, result.refusals)), poll.sources)


def labels(user: UserContext, poll: Poll) -> list[str]:
    """Returns the options. Times are given in the reader's zone."""
    if poll.slots and poll.slots.all_day:
        days = (start.astimezone(ZoneInfo(poll.slots.zones[0])).date() for start in poll.slots.starts)
        return [describe_day(day, user.t.language, with_year=False) for day in days]
    return [_time(user, start, user.zone) for start in poll.slots.starts] if poll.slots else poll.options


def card(user: UserContext, tally: Tally) -> Question:
    """The message that shows the tally. It is edited as the votes come in, and once more when the poll ends."""
    poll, is_open = tally.poll, tally.poll.state == "open"
    if poll.state == "cancelled":
        return Question(user.t("polls.cancelled", text=poll.question), [poll.id])
    is_named = not poll.is_secret and sum(len(answer.choices) for _, answer in tally.answers) <= _NAMED_VOTES
    lines = _option_lines(user, poll) if is_open and poll.is_secret else _count_lines(user, tally, with_names=is_named)
    notes = [
        *([user.t("polls.voted", count=len(tally.answers))] if poll.is_secret and is_open else []),
        *([_terms(user, tally)] if is_open else [user.t("polls.closed")]),
        *([] if poll.has_buttons_at_home or not is_open else [user.t("polls.vote_in_private")]),
    ]
    text = paragraphs(_heading(user, tally), bullets(lines), Markup(" ".join(notes)))
    return Question(
        text, [poll.id], choices=_votes(user, poll) if is_open and poll.has_buttons_at_home else (), shared=True
    )


def ballot(user: UserContext, tally: Tally) -> Question:
    """Gives a poll's buttons without its tally, which may be for the asker alone."""
    poll = tally.poll
    times = bullets(_option_lines(user, poll)) if poll.slots else None
    text = paragraphs(_heading(user, tally), times, _terms(user, tally))
    is_hidden = user.room is not None and not poll.has_buttons_at_home
    return Question(text, [poll.id], choices=() if is_hidden else _votes(user, poll), shared=True)


def invitation(user: UserContext, tally: Tally, invited: Invitation) -> Question:
    """What one person is asked in private. It always says where their answer goes."""
    poll, t, on_reply = tally.poll, user.t, None
    if poll.kind == "standup":
        return _standup_question(user, tally, invited)
    if poll.kind == "ask":
        text = t("polls.asks", name=tally.asker.name, text=poll.question)
        on_reply = WrittenPollAnswer(poll=poll.id, asked_at=user.now)
        choices = [
            Choice(t("messages.answer"), StartPollAnswer(poll=poll.id)),
            Choice(t("polls.decline"), DeclinePoll(poll=poll.id)),
        ]
    else:
        text, choices = Markup((asked := ballot(user, tally)).text), [*asked.choices]
    block = t("reach.block") if poll.takes_words else t("polls.block", name=Markup(tally.asker.name))
    choices += [Choice(block, Block(sender=poll.person))] if user.person.id != poll.person else []
    return Question(
        text,
        [poll.id],
        choices=choices,
        shared=True,
        on_reply=on_reply,
        subject=poll.question,
        searchable=poll.takes_words,
        untrusted=True,
    )


def vote_noted(user: UserContext, poll: Poll, answer: PollAnswer) -> Reply:
    chosen = "; ".join(labels(user, poll)[option] for option in answer.choices) or user.t("polls.no_time")
    return Reply(user.t("polls.your_vote", text=poll.question, chosen=chosen), answer.sources, untrusted=True)


def result(user: UserContext, tally: Tally) -> Reply:
    """It names no voter, so it can go to everyone who was asked."""
    poll, options, is_outside = tally.poll, labels(user, tally.poll), tally.is_outside_text_for(user)
    if tally.winner is not None:
        heading = user.t("polls.won", text=poll.question, option=_option_lines(user, poll)[tally.winner])
    elif tally.leaders:
        heading = user.t("polls.tied", text=poll.question, options=", ".join(options[each] for each in tally.leaders))
    else:
        return Reply(user.t("polls.no_votes", text=poll.question), [poll.id], untrusted=is_outside)
    counts = bullets(_count_lines(user, tally, with_names=False))
    return Reply(paragraphs(heading, counts), [poll.id], searchable=True, untrusted=is_outside)


def summary(user: UserContext, tally: Tally) -> Reply:
    """Gives every answer word for word, and then who gave none."""
    everyone = [person for person, _ in tally.invited]
    written = [(person, answer) for person, answer in tally.answers if answer.text]
    groups = {
        "blocked": [person for person, answer in written if answer.is_blocked],
        "skipped": [person for person, answer in tally.answers if not answer.text],
        "unanswered": [person for person, _ in tally.awaited],
        "missed": [person for person, each in tally.invited if each.step == "missed" and not tally.answer_of(person)],
    }
    text = paragraphs(
        summary_heading(user, tally.poll),
        *(user.t("polls.answer", name=distinct_name(person, everyone), text=answer.text) for person, answer in written),
        *(user.t(f"polls.{group}", names=_names(people, everyone)) for group, people in groups.items() if people),
    )
    return Reply(text, [tally.poll.id, *(id for _, answer in written for id in answer.sources)], untrusted=True)


def summary_heading(user: UserContext, poll: Poll) -> Markup:
    return user.t("polls.standup_summary" if poll.kind == "standup" else "polls.answers_to", text=poll.question)


def answer_noted(user: UserContext, tally: Tally, answer: PollAnswer) -> Reply:
    assert tally.room
    t, id = user.t, tally.poll.id
    if not answer.text:
        return Reply(t("polls.skipped_today", room=tally.room.title))
    choices = [
        Choice(t("polls.change"), StartPollAnswer(poll=id)),
        Choice(
            t("polls.not_blocked" if answer.is_blocked else "polls.am_blocked"),
            SetBlocked(poll=id, is_blocked=not answer.is_blocked),
        ),
        Choice(t("polls.take_back"), DeclinePoll(poll=id)),
    ]
    text = t("polls.noted_blocked" if answer.is_blocked else "polls.noted", room=tally.room.title, text=answer.text)
    is_last = all(person.id == user.person.id for person, _ in tally.awaited)
    return Question(text, answer.sources, choices=() if is_last else choices)


def where_to_post(user: UserContext, asking: Sequence[Tally], words: SubmitPollAnswer) -> Question:
    def label(tally: Tally) -> Markup:
        if tally.room:
            return user.t("polls.post_in", room=Markup(tally.room.title))
        return user.t("polls.send_to", name=Markup(tally.asker.name))

    choices = [Choice(label(each), words.model_copy(update={"poll": each.poll.id})) for each in asking]
    text = (
        user.t("polls.which_standup") if asking[1:] else user.t("polls.is_it_the_answer", text=asking[0].poll.question)
    )
    cancel = Choice(user.t("turn.cancel"), Dismiss())
    poll = asking[0].poll
    return Question(text, poll.sources, choices=[*choices, cancel], yes_or_no=len(asking) == 1, subject=poll.question)


def answer_sent(user: UserContext, asker: Person, answer: PollAnswer) -> Reply:
    return Reply(user.t("messages.sent", names=asker.name, text=answer.text), answer.sources)


def standup_set(user: UserContext, schedule: Schedule, question: str, members: Sequence[Person]) -> Markup:
    is_own_time = schedule.needs_zone and not schedule.zone_named
    when = describe_repeat(schedule, user.t.language) or _time(user, schedule.first, schedule.zone)
    zone = user.t("polls.own_zone") if is_own_time else describe_zone(schedule.first, user.t.language)
    return user.t("polls.standup_set", when=when, zone=zone, text=question, names=_names(members, members))


def _standup_question(user: UserContext, tally: Tally, invited: Invitation) -> Question:
    assert tally.room
    t, poll, room = user.t, tally.poll, tally.room
    return Question(
        t("polls.nudge" if invited.step == "nudged" else "polls.standup_asks", room=room.title, text=poll.question),
        poll.sources,
        choices=[
            Choice(t("messages.answer"), StartPollAnswer(poll=poll.id)),
            Choice(t("polls.am_blocked"), SetBlocked(poll=poll.id, is_blocked=True)),
            Choice(t("polls.skip"), DeclinePoll(poll=poll.id)),
            Choice(t("polls.leave"), LeaveStandups(room=room.id)),
        ],
        shared=True,
        on_reply=WrittenPollAnswer(poll=poll.id, asked_at=min(invited.ask_at, user.now)),
        stays_open=True,
        takes_words_for=min(invited.ask_at, user.now) + STANDUP_LENGTH - user.now,
        subject=plain(t("polls.standup_of", room=room.title)),
        untrusted=True,
    )


def _heading(user: UserContext, tally: Tally) -> Markup:
    poll, name = tally.poll, tally.asker.name
    name += f" ({tally.room.title})" if tally.room and tally.room != user.room else ""
    if poll.slots is None:
        return user.t("polls.heading", name=name, text=poll.question)
    length = user.t("polls.a_day") if poll.slots.all_day else describe_length(60 * poll.slots.minutes, user.t.language)
    return user.t("polls.which_times", name=name, text=poll.question, length=length)


def _terms(user: UserContext, tally: Tally) -> Markup:
    """Says who sees a vote, when the poll ends and what then happens."""
    poll, t = tally.poll, user.t
    seen = "secret" if poll.is_secret else "seen_by_room" if poll.room else "seen_by_asker"
    parts = [
        t("polls.tick_all") if poll.slots else None,
        t("polls.no_calendar") if poll.slots and poll.slots.lacks_calendars else None,
        t("polls.only_for", names=_names(person for person, _ in tally.invited))
        if poll.invitations and not poll.asks_in_private
        else None,
        t(f"polls.{seen}", name=tally.room.title if tally.room else tally.asker.name),
        t("polls.ends_early" if poll.ends_early else "polls.ends", when=user.moment(poll.deadline)),
        t("polls.becomes_event" if poll.slots else "polls.becomes_decision") if poll.room else t("polls.all_are_told"),
    ]
    return Markup(" ".join(filter(None, parts)))


def _votes(user: UserContext, poll: Poll) -> list[Choice]:
    return [Choice(label, CastVote(poll=poll.id, option=option)) for option, label in enumerate(labels(user, poll))]


def _option_lines(user: UserContext, poll: Poll) -> list[Markup]:
    zones = list(dict.fromkeys([user.zone, *poll.slots.zones]))[:_SHOWN_ZONES] if poll.slots else []
    if poll.slots is None or poll.slots.all_day or len(zones) == 1:
        return list(map(escaped, labels(user, poll)))

    def in_zone(start: datetime, zone: str) -> Markup:
        local, own = (start.astimezone(ZoneInfo(each)) for each in (zone, user.zone))
        words = _time(user, start, zone) if zone == user.zone or local.date() != own.date() else f"{local:%H:%M}"
        return user.t("memory.noted", text=words, notes=describe_zone(local, user.t.language))

    return [Markup(" · ".join(in_zone(start, zone) for zone in zones)) for start in poll.slots.starts]


def _count_lines(user: UserContext, tally: Tally, *, with_names: bool) -> list[Markup]:
    lines, everyone = [], [person for person, _ in tally.answers]
    for option, words in enumerate(_option_lines(user, tally.poll)):
        voters = tally.voters_for(option)
        line = user.t("polls.count", option=words, count=len(voters))
        names = ", ".join(shortened(distinct_name(person, everyone), _NAME_CHARACTERS) for person in voters)
        lines.append(user.t("memory.noted", text=line, notes=names) if with_names and voters else line)
    return lines


def _names(people: Iterable[Person], among: Sequence[Person] = ()) -> str:
    return ", ".join(distinct_name(person, among) for person in people)


def _time(user: UserContext, at: datetime, zone: str) -> str:
    local = at.astimezone(ZoneInfo(zone))
    return f"{describe_day(local.date(), user.t.language, with_year=False)} {local:%H:%M}"
