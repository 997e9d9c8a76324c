"""Words invitations, links and a person's profile."""

from dataclasses import replace

from adapters.events import Account
from bot.core import Choice, Person, Question, UserContext
from bot.features.accounts.models import Admission, LinkAnswer, LinkRequest
from bot.infra.i18n import Markup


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
