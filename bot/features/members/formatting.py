"""Words what admins have decided about people."""

from collections.abc import Sequence

from bot.core import Person, Reply, Room, UserContext
from bot.core.choosing import Option, which_one
from bot.core.services.people.names import distinct_name
from bot.features.members.models import RoleAction, RoleOutcome, SetRole
from bot.infra.i18n import Markup, paragraphs, shortened


def role_set(user: UserContext, outcome: RoleOutcome) -> Markup:
    return user.t(f"members.{outcome.result}", name=outcome.person.name)


def which_person(user: UserContext, name: str, people: Sequence[Person], action: RoleAction) -> Reply:
    if not people:
        return Reply(user.t("members.unknown", name=shortened(name, 60)))
    return which_one(
        user, [Option(distinct_name(one, people), SetRole(action=action, person=one.id)) for one in people]
    )


def people_list(user: UserContext, kind: str, people: Sequence[Person]) -> Markup:
    names = ", ".join(distinct_name(person, people) for person in people)
    return paragraphs(user.t(f"members.{kind}_are", names=names) if names else None, user.t(f"members.{kind}_how"))


def history(user: UserContext, room: Room) -> Markup:
    if room.shares_history:
        return user.t("members.history_shared")
    return user.t("members.history_kept_back" if room.hidden_before else "members.history_follows_platform")
