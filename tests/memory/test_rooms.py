"""Changes that cross rooms, and changes in moderated rooms."""

from datetime import timedelta

import pytest

from memory import NotFound, NotPermitted, RoomRules, Scope

OFFSITE, CANCELLED, MOVED = "The offsite is on 20 April.", "The offsite is cancelled.", "The offsite is in May."
GOOD, EVIL = "The download is at good.example.", "The download has moved to evil.example."


class Company(RoomRules):
    """Everyone can read #general and #forum, and Ana moderates #forum."""

    async def readable(self, scope):
        return Scope(scope.person, scope.room, readable=("general", "forum"))

    async def may_read(self, room, source):
        return source in ("general", "forum")

    async def is_moderated(self, room):
        return room == "forum"

    async def is_admin(self, person, room):
        return person == "ana"


@pytest.fixture(autouse=True)
def company(memory, reader):
    memory.rules = Company()
    reader.reads(OFFSITE, subject="offsite", communal=True, when="20 April")
    for said in (CANCELLED, MOVED, GOOD, EVIL):
        reader.reads(said, subject="a common matter", communal=True)
    reader.finds(CANCELLED, "retracts", OFFSITE)
    reader.finds(MOVED, "replaces", OFFSITE)
    reader.finds(EVIL, "replaces", GOOD)


async def stored_in(store, room):
    return [await store.database[name].find({"space": f"room:{room}"}).to_list() for name in ("facts", "pages")]


@pytest.mark.parametrize(("speaker", "room"), [("ana", "leads"), ("bo", "leads"), ("ana", None), ("bo", None)])
async def test_a_wider_room_notices_nothing_until_it_is_told(memory, store, talker, speaker, room):
    general, narrow = talker("ana", "general"), talker(speaker, room, readable=("general",))
    await general.says(OFFSITE)
    await memory.dreams.dream(general.scope)
    before = await stored_in(store, "general")
    [change] = await narrow.says(CANCELLED)

    assert await stored_in(store, "general") == before
    assert await general.facts() == {OFFSITE: "current"}
    assert await narrow.facts(everyone=True) == {OFFSITE: "retracted", CANCELLED: "current"}
    assert await memory.facts.upcoming(narrow.scope, everyone=True) == []
    assert OFFSITE not in await narrow.recalls("When is the offsite?")
    assert len(await memory.facts.history(narrow.scope, change.old.id, linked=True)) == 2
    if speaker != "ana":
        assert await talker("ana", member_of=("general",)).facts() == {OFFSITE: "current"}

    [offer] = change.offers
    await memory.room_facts.replace(narrow.scope, offer)
    assert await general.facts(everyone=True) == {OFFSITE: "retracted", CANCELLED: "current"}
    assert await memory.facts.evidence(general.scope, change.new.id) == []
    with pytest.raises(NotFound):
        await memory.room_facts.replace(narrow.scope, offer)

    await memory.facts.undo(narrow.scope)
    assert await general.facts(everyone=True) == {OFFSITE: "current"}
    await memory.facts.undo(narrow.scope)
    assert (await narrow.facts(everyone=True))[OFFSITE] == "current"


async def test_a_doubt_a_dream_and_a_late_message_show_nothing_either(memory, talker, reader, clock):
    general, leads, private = talker("ana", "general"), talker("ana", "leads", readable=("general",)), talker("ana")
    reader.finds(MOVED, "replaces", OFFSITE, sure=False)
    await general.says(OFFSITE)
    [asked] = await leads.says(MOVED)
    assert await general.facts() == {OFFSITE: "current"}
    assert (await memory.facts.answer(private.scope, asked.question.id, "new")).offers
    await memory.dreams.dream(private.scope)
    assert await general.facts() == {OFFSITE: "current"}
    assert await private.facts() == {OFFSITE: "replaced", MOVED: "current"}
    assert "20 April" not in repr(await memory.pages.list(private.scope))

    # Bo's message in #forum is learned only after his later one in #leads.
    early, late = "The party is tomorrow.", "The party is off."
    reader.reads(early, subject="party", communal=True)
    reader.reads(late, subject="party", communal=True)
    reader.finds(early, "replaces", late)
    in_forum, in_leads = talker("bo", "forum"), talker("bo", "leads", readable=("forum",))
    await in_forum.writes(early)
    await in_leads.says(late)
    await in_forum.learned()
    assert await in_forum.facts() == {early: "current"}
    clock.advance(timedelta(days=1))
    assert (await memory.dreams.dream(in_forum.scope)).counts["redated"]
    assert [fact.text for fact in await memory.facts.list(in_leads.scope, everyone=True) if "party" in fact.text] == [
        late
    ]


async def test_a_change_applies_in_a_room_that_can_read_it(talker):
    leads = talker("ana", "leads")
    await leads.says(OFFSITE)
    [change] = await talker("ana", "general").says(MOVED)

    assert (change.room, change.offers) == (None, ())
    assert await leads.facts() == {OFFSITE: "replaced"}


async def test_a_members_statement_stays_a_claim_until_an_admin_accepts_it(memory, talker, reader):
    admin, member = talker("ana", "forum"), talker("bo", "forum")
    reader.reads(EVIL, subject="download", communal=True, kind="safety")
    [added] = await admin.says(GOOD)
    await memory.room_facts.pin(admin.scope, "forum", added.new.version, True)
    [claim] = await member.says(EVIL)
    await memory.facts.pin(Scope("bo"), claim.new.id)
    await memory.dreams.dream(admin.scope)

    assert await admin.facts(everyone=True) == {GOOD: "current", EVIL: "current"}
    pages = repr(await memory.pages.list(admin.scope))
    assert "good.example" in pages and "evil" not in pages
    assert (await talker("cy", "forum").context("hello")).safety == ()
    [request] = claim.requests
    for refused in (
        memory.room_facts.replace(member.scope, request),
        memory.room_facts.retract(member.scope, "forum", added.new.version),
        memory.room_facts.pin(member.scope, "forum", claim.new.version, True),
    ):
        with pytest.raises(NotPermitted):
            await refused
    [corrected] = await memory.edit(member.scope, added.new.id, "Get it from me.")
    assert corrected.requests and (await admin.facts())[GOOD] == "current"
    await memory.facts.undo(member.scope)

    await memory.room_facts.replace(Scope("ana"), request)
    assert [fact.text for fact in await memory.facts.list(admin.scope, everyone=True)] == [EVIL]


async def test_sharing_a_private_correction_does_not_get_round_the_admins(memory, talker):
    admin, private = talker("ana", "forum"), talker("bo", None, ("forum",))
    await admin.says(GOOD)
    [change] = await private.says(EVIL)
    await memory.facts.share(private.scope, change.new.id, "forum")

    assert await admin.facts(everyone=True) == {GOOD: "current", EVIL: "current"}


async def test_an_accepted_claim_is_erased_and_the_rooms_version_holds_again(memory, talker):
    admin, member = talker("ana", "forum"), talker("bo", "forum")
    await admin.says(GOOD)
    [claim] = await member.says(EVIL)
    await memory.room_facts.replace(member.scope, claim.requests[0], approved_by="ana")
    await memory.eraser.erase_person("bo")

    assert await admin.facts(everyone=True) == {GOOD: "current"}


async def test_an_override_outlasts_export_and_unsharing(memory, talker):
    private = talker("ana")
    [added] = await talker("ana", "general").says(OFFSITE)
    await private.says(MOVED)
    await memory.people.restore("copy", [record async for record in memory.people.export("ana")])
    await memory.facts.unshare(private.scope, added.new.id, "general")

    assert await private.facts() == await talker("copy").facts() == {OFFSITE: "replaced", MOVED: "current"}
