"""The model's typed tools for pages, skills and the persona."""

import json
from functools import partial

from tests.talking import use_tool


async def test_the_model_reads_a_pages_history_as_data_and_reverts_it(talk, model):
    use, model.structured["check_request"] = partial(use_tool, talk, model), {"asked_for": True}
    for line in ("Tür links", "钥匙在花盆下"):
        await talk(f"/wiki note Garage: {line}")
    await talk("/wiki note Boiler: red button")

    history = json.loads((await use("wiki_page_history", title="Garage"))[1])
    assert [(each["version"], "钥匙" in each["changes"]) for each in history["items"]] == [(2, True), (1, False)]
    assert json.loads((await use("wiki_page_history"))[1])["total"] == 3
    assert json.loads((await use("wiki_page_history", title="Attic"))[1]) == {"which_page": []}

    report, result = await use("revert_wiki_page", title="Garage", more=True)
    assert ("钥匙" in report.text, "钥匙" in result) == (True, False)
    assert ("Tür" in (page := (await talk("/wiki Garage")).text), "钥匙" in page) == (True, False)

    await talk("/skills new weekly report: Risks first")
    await talk("/skills new Einkauf: Milch zuerst")
    await use("change_skill", action="remove", name="Einkauf", more=True)
    assert [skill["name"] for skill in json.loads((await use("list_skills"))[1])["items"]] == ["weekly-report"]

    await use("tidy_memory", action="run", more=True)
    assert (await use("show_past_dreams", more=True))[0].text == (await talk("/dream history")).text

    await talk("/persona name Pip")
    await use("reset_persona")
    assert "Pip" not in (await talk("/persona")).text
