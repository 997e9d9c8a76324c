import re
from pathlib import Path

from memory.storage.store import Store


async def test_the_example_in_the_docs_runs(store, mongodb_url, cache, capsys, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
    connect = Store.connect
    monkeypatch.setattr(Store, "connect", lambda url: connect(url, store.database.name))
    example = {"__name__": "example"}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], example)

    await example["main"](mongodb_url, cache)

    assert capsys.readouterr().out == "The spare key is under the flowerpot\n"
