"""Words what a person has missed."""

from collections.abc import Sequence
from typing import get_args

from bot.core import Reply, UserContext
from bot.features.catch_up.models import MissedTalk, Point, PointKind
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from memory.text.normalization import without_full_stop


def missed(user: UserContext, by_room: Sequence[MissedTalk]) -> list[Reply]:
    """Returns a report for each room in which something was said, or else one reply that nothing was."""
    is_unheard = len(by_room) == 1 and not by_room[0].room.listening
    titles = ", ".join(talk.room.title for talk in by_room)
    nothing = Reply(user.t("catch_up.not_listening" if is_unheard else "catch_up.nothing", room=titles))
    return [_report(user, talk) for talk in by_room if talk.since] or [nothing]


def _report(user: UserContext, talk: MissedTalk) -> Reply:
    assert talk.since
    parts = [user.t("catch_up.heading", room=talk.room.title, count=f"{talk.count:,}", since=user.moment(talk.since))]
    in_order = sorted(talk.points, key=lambda point: point.evidence[-1].at)
    for kind in get_args(PointKind):
        if lines := [_line(user, point) for point in in_order if point.kind == kind]:
            parts += [user.t(f"catch_up.{kind}"), bullets(lines)]
    text = paragraphs(
        *parts,
        None if talk.points else user.t("catch_up.only_small_talk"),
        user.t("catch_up.cut") if talk.is_cut else None,
    )
    evidence = [line for point in talk.points for line in point.evidence]
    return Reply(text, [line.id for line in evidence], untrusted=any(line.untrusted for line in evidence))


def _line(user: UserContext, point: Point) -> Markup:
    if not point.is_quoted:
        return user.t("memory.noted", text=without_full_stop(point.text), notes=point.speakers)
    quotes = (user.t("catch_up.quote", name=line.speaker, text=shortened(line.text, 240)) for line in point.evidence)
    return Markup(" ".join(quotes))
