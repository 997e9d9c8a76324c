"""Words invitations, links, a person's profile and their use of models."""

from dataclasses import replace

from adapters.events import Account
from bot.core import Choice, Person, Question, UserContext
from bot.features.accounts.models import Admission, LinkAnswer, LinkRequest
from bot.infra.i18n import Markup, Translator, bullets, paragraphs
from bot.infra.models.usage import Usage


def admission(user: UserContext, done: Admission) -> Markup:
    if done.target == "person":
        return user.t("accounts.invitation" if done.admitted else "accounts.invitations_revoked", code=done.code)
    return user.t(f"accounts.{done.target}_{'admitted' if done.admitted else 'closed'}")


def link_code(user: UserContext, code: str) -> Markup:
    return user.t("accounts.link_code", command=f"/link {code}")


def confirm_link(user: UserContext, link: LinkRequest, other: Account) -> Question:
    choices = [
        Choice(user.t("accounts.link"), LinkAnswer(person=link.person, id=link.id, agrees=True)),
        Choice(user.t("turn.cancel"), LinkAnswer(person=link.person, id=link.id, agrees=False)),
    ]
    return Question(user.t("accounts.confirm_link", name=other.name or other.id, account=other.key), choices=choices)


def unlinked(user: UserContext, was_linked: bool) -> Markup:
    return user.t("accounts.unlinked" if was_linked else "accounts.nothing_linked")


def language_set(user: UserContext, changed: Person) -> Markup:
    t = replace(user, person=changed).t
    return t("accounts.language_fixed" if changed.preferences.get("language") else "accounts.language_follows")


def own_usage(user: UserContext, today: Usage, month: Usage) -> Markup:
    limit = user.settings.person_daily_tokens
    budget = user.t("agent.usage_budget", limit=f"{limit:,}") if limit else None
    return paragraphs(usage_report(user.t, today, month), budget)


def usage_report(t: Translator, today: Usage, month: Usage) -> Markup:
    lines = [
        t(
            "agent.usage",
            period=t(f"agent.usage_{period}"),
            calls=used.calls,
            tokens=f"{used.tokens:,}",
            cost=f"{used.cost:.2f}",
        )
        for period, used in (("today", today), ("month", month))
    ]
    if month.tasks:
        figures = {
            "rate": f"{month.tasks_finished / month.tasks:.0%}",
            "turns": f"{month.task_turns / month.tasks:.1f}",
            "seconds": f"{month.task_seconds / month.tasks:.1f}",
        }
        lines.append(t("agent.usage_tasks", finished=month.tasks_finished, tasks=month.tasks, **figures))
    return bullets(lines)
