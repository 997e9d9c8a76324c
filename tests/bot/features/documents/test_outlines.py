async def test_a_model_outlines_a_document_once_when_it_is_opened_and_leaves_a_chosen_topic(talk, model, tmp_path):
    model.structured["outline"] = {
        "summary": "What the flat costs.",
        "topic": ["Housing"],
        "points": [],
        "entities": [],
    }
    for name, text in (("lease", "The rent is 900 euros a month."), ("invoice", "Fixing the roof cost 400 pounds.")):
        (file := tmp_path / f"{name}.txt").write_text(text)
        await talk(file=str(file))
    assert "lease.txt" in (await talk("/documents")).text and not model.asked("outline")

    await talk("/documents move invoice to Bills")
    for name in ("lease", "invoice", "lease"):
        assert "What the flat costs." in (await talk(f"/documents {name}.txt")).text
    listed = (await talk("/documents")).text
    assert listed.index("Bills") < listed.index("invoice") < listed.index("Housing") < listed.index("lease")
    assert len(model.asked("outline")) == 2
