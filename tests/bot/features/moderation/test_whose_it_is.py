"""Kith says whose a note, a document, a list or an item is, and notes can be removed and handed over."""


async def test_a_members_words_are_shown_with_their_name(offline, server, tmp_path):
    for user, site in (("mod", "good"), ("troll", "evil")):
        (file := tmp_path / "faq.md").write_text(f"The download is at {site}.example.")
        await server(user, file=file)
        await server(user, f"/wiki note {site}: get it at {site}.example")
        await server(user, f"/list links: add {site}.example")
    for command in ("/documents", "/documents faq.md", "/lock faq"):
        text = (await server("mod", command)).text
        assert "(mod" in text and "(troll" in text, command
    assert "evil.example. (troll, " in (await offline("/recall download", "bo")).text
    assert "evil.example (says troll" in (await server("bo", "/wiki evil")).text
    assert "evil.example (says troll" in (await offline("/wiki evil", "bo")).text
    assert "says" not in (await server("bo", "/wiki good")).text
    assert "good.example\n• evil.example (troll)" in (await server("bo", "/list links")).text


async def test_a_rooms_digest_is_a_shared_thing(offline, server, home):
    await server("mod", "/digest 8:00")
    for words in ("3:00", "off"):
        assert "only an admin" in (await server("troll", f"/digest {words}")).text
    await home("ana", "/digest 8:00")
    assert ("ana", None) in (await home("bo", "/digest 7:00")).places
    assert "bo moved the digest: 07:00" in (await home("ana", "/audit")).text


async def test_a_note_is_removed_under_the_rooms_rule_and_its_title_is_then_free(offline, server):
    assert "send /wiki in it: server" in (await offline("/wiki", "bo")).text
    await server("troll", "/wiki note Download: evil.example")
    await server("ana", "/wiki note Remove stains: use salt")
    assert "salt" in (await server("bo", "/wiki remove stains")).text
    assert "needs approval" in (await server("bo", "/wiki remove Download")).text
    assert (await server("mod", "/wiki remove Downlod")).buttons == ["Yes", "Cancel"]
    assert ("troll", None) in (await offline.press("Yes", "mod")).places
    assert "Download" not in (await server("bo", "/wiki")).text
    await server("mod", "/wiki note Download: good.example")
    assert "needs approval" in (await server("troll", "/wiki note Download: evil.example")).text
    await server("ana", "/wiki remove Remove stains")
    await server("ana", "/wiki revert Remove stains")
    assert "salt" in (await server("bo", "/wiki Remove stains")).text


async def test_notes_that_are_handed_over_outlive_their_writers_erasure(offline, server):
    await offline.room("all", "mod", "ana", "bo", "troll", "kid")
    await offline.room("leads", "mod", "ana")
    for room in ("all", "leads"):
        await offline("/list jobs: add deploy", room=room)
    await server("ana", "/wiki note Deploy: drück the green button")
    await server("mod", "/wiki note Keys: in the safe")
    await server("ana", "/wiki note Keys: spare at reception")
    await offline.press("Apply", "mod")
    preview = (await server("mod", "/handover ana to bo")).text
    assert all(words in preview for words in ("Deploy", "Keys", "All else stays", "things in all."))
    assert "leads" not in preview
    await offline.press("Hand over", "mod")
    await offline("/forget everything")
    await offline.press(0)
    assert await offline.person("ana") is None
    assert "green button (says bo" in (await server("troll", "/wiki Deploy")).text
    assert "safe\n• spare at reception" in (await server("troll", "/wiki Keys")).text
    assert "Added" in (await server("bo", "/wiki note Deploy: then wait")).text
    assert "needs approval" in (await server("bo", "/wiki note Keys: lost")).text


async def test_a_list_is_named_with_its_room_where_two_have_its_name(offline, home):
    await offline.room("parents", "ana", "bo")
    assert (await home("ana", "/list shopping: add milk")).text == "Added to shopping: milk"
    await offline("/list shopping: add cake", room="parents")
    assert "the list of parents: cake" in (await offline.press("Only here")).text
    assert "the list of parents: eggs" in (await offline("/list shopping: add eggs", room="parents")).text
    shown = await offline("/list shopping", room="parents")
    assert "list of parents" in shown.text and "list of home" in shown.text and shown.buttons == ["✓ cake", "✓ eggs"]
