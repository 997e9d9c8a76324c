"""Reports and their schedules, worded for a reader."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from babel.dates import format_timedelta

from bot.core import Reply, UserContext
from bot.core.choosing import Option, which_one
from bot.core.formatting import listing
from bot.features.team.formatting import due_words, with_notes
from bot.features.team.models import Commitment, CommitmentFilter, ReportRequest, ScheduledReport, Tracked, UnknownName
from bot.features.team.reports import CommitmentReport
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.timeparse import describe_repeat

_LISTED = 200
_DAY = timedelta(days=1)


def late_by(item: Tracked[Commitment], now: datetime, language: str) -> str:
    """Returns words such as "3 days", or "" if the commitment is not late."""
    details, now = item.details, item.owner_time(now)
    due = details.due_at(now.tzinfo)
    if due is None or not details.is_late(now):
        return ""
    length = now - due if details.has_time else now.date() - due.date()
    if length < _DAY:
        return format_timedelta(length, granularity="minute", threshold=1, locale=language)
    return format_timedelta(length.days * _DAY, granularity="day", threshold=float("inf"), locale=language)


def commitment_report(user: UserContext, report: CommitmentReport, *notes: Markup | None) -> Reply:
    def line(item: Tracked[Commitment]) -> Markup:
        details, length = item.details, late_by(item, user.now, user.t.language)
        more = [
            user.t("team.due", day=due_words(user, details)) if details.due else "",
            user.t("team.late_by", length=length) if length else "",
            user.t("team.state_proposed") if details.state == "proposed" else "",
            item.room.title if item.room else user.t("team.only_yours"),
        ]
        return with_notes(user, user.t("team.owed", name=report.name_of(item), task=details.task), more)

    what, names = _what(report.filter), _names(report.filter)
    if report.items:
        heading = with_notes(user, user.t(f"team.report_heading_{what}"), names)
        items = paragraphs(heading, listing(user, [line(item) for item in report.items], _LISTED))
    else:
        items = user.t("team.sentence", text=with_notes(user, user.t(f"team.report_none_{what}"), names))
    loads = [user.t("team.workload", name=each.owner, open=each.open, late=each.late) for each in report.workloads]
    text = paragraphs(
        items,
        user.t("team.narrow_it") if len(report.items) > _LISTED else None,
        paragraphs(user.t("team.by_person"), listing(user, loads, _LISTED)) if loads else None,
        *notes,
    )
    return Reply(text, [item.fact.id for item in report.items[:_LISTED]])


def unknown_name(user: UserContext, error: UnknownName) -> Reply:
    return Reply(user.t("team.unknown_name", words=shortened(error.words, 60)))


def which_owner(user: UserContext, requests: Sequence[ReportRequest]) -> Reply:
    return which_one(user, [Option(request.filter.owner_name, request) for request in requests])


def started(user: UserContext, report: ScheduledReport, first: datetime) -> Reply:
    key = "team.weekly_on" if report.kind == "week" else "team.report_on"
    repeat = describe_repeat(report.schedule, user.t.language)
    return Reply(user.t(key, report=_title(user, report), repeat=repeat, time=user.moment(first)), [report.id])


def stopped(user: UserContext, reports: Sequence[ScheduledReport]) -> Reply:
    if not reports:
        return scheduled(user, [])
    text = paragraphs(user.t("team.reports_off"), _lines(user, reports))
    return Reply(text, [report.id for report in reports], undoable=True)


def scheduled(user: UserContext, reports: Sequence[ScheduledReport]) -> Reply:
    text = paragraphs(_lines(user, reports) or user.t("team.reports_none"), user.t("team.reports_how"))
    return Reply(text, [report.id for report in reports])


def _lines(user: UserContext, reports: Sequence[ScheduledReport]) -> Markup:
    language = user.t.language
    return bullets(
        [
            user.t("team.report_line", report=_title(user, each), repeat=describe_repeat(each.schedule, language))
            for each in reports
        ]
    )


def _title(user: UserContext, report: ScheduledReport) -> Markup:
    if report.kind == "week":
        return user.t("things.weekly_summary")
    return with_notes(user, user.t(f"team.report_{_what(report)}"), _names(report))


def _what(filter: CommitmentFilter) -> str:
    return "late" if filter.late else "open"


def _names(filter: CommitmentFilter) -> list[str]:
    return [filter.owner_name, filter.project]
