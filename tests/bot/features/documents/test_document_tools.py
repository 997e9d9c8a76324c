import json

from tests.talking import use_tool


async def test_the_model_lists_shows_compares_moves_and_offers_to_erase(talk, model, tmp_path):
    for name, text, room in [
        ("lease.md", "The rent is 900 euros. Pets are allowed. The flat has a balcony.", "family"),
        ("lease.md", "The rent is 950 euros. Pets are allowed. The flat has a balcony.", "family"),
        ("menü.md", "Soup on Monday.", "family"),
        ("diary.md", "I am nervous about the operation.", None),
    ]:
        (file := tmp_path / name).write_text(text)
        await talk(file=file, room=room)

    async def use(tool, **arguments):
        return await use_tool(talk, model, tool, "family", **arguments)

    _, result = await use("read_document")
    assert {one["title"]: one["version"] for one in json.loads(result)["items"]} == {"lease.md": 2, "menü.md": 1}
    report, _ = await use("show_document", more=True)
    assert "menü.md" in report.text and "diary" not in report.text
    report, result = await use("show_document", title="diary", more=True)
    assert "FAILED" in result and "nervous" not in report.text
    report, _ = await use("show_document", title="lease", version=1, more=True)
    assert "The text of version 1" in report.text
    report, result = await use("show_document_changes", more=True)
    assert "from version 1 to 2" in report.text and '"total": 1' in result and "950" in result

    model.structured["check_request"] = {"asked_for": True}
    await use("move_document", title="lease", topic=["Home", "Rent"], more=True)
    assert "Home › Rent" in (await talk("/documents", room="family")).text

    (file := tmp_path / "rota.md").write_text("Bo cooks on Friday.")
    await talk.room("family", "ana", "bo", admins=["bo"])
    await talk(file=file, user="bo", room="family")
    _, result = await use("erase_document", title="rota", more=True)
    assert "only the person who saved it" in result
    report, _ = await use("erase_document", title="menü", more=False)
    assert report.buttons == ["Erase it"] and "menü.md" in (await talk("/documents", "bo", room="family")).text
    await talk.press("Erase it")
    assert "menü.md" not in (await talk("/documents", room="family")).text
