import hashlib

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from memory.encoder import EMBEDDER
from memory.encoder.hub import REVISIONS, DownloadError, download

WEIGHTS = bytes(range(256)) * 400


@pytest.fixture
async def hub(monkeypatch):
    class Hub:
        status, cut_first, downloads, revisions = 200, False, 0, ()

    async def resolve(request):
        Hub.revisions += (request.match_info["revision"],)
        headers = {"ETag": f'"{hashlib.sha256(WEIGHTS).hexdigest()}"', "X-Repo-Commit": "a" * 40}
        Hub.downloads += request.method == "GET"
        if request.method == "GET" and Hub.cut_first and Hub.downloads == 1:
            response = web.StreamResponse(headers=headers | {"Content-Length": str(len(WEIGHTS))})
            await response.prepare(request)
            await response.write(WEIGHTS[:1000])
            request.transport.close()
            return response
        return web.Response(status=Hub.status, body=WEIGHTS, headers=headers)

    app = web.Application()
    app.router.add_get("/{maker}/{model}/resolve/{revision}/weights", resolve)
    async with TestServer(app) as server:
        monkeypatch.setenv("HF_ENDPOINT", str(server.make_url("")).rstrip("/"))
        yield Hub


async def test_a_file_is_fetched_once_and_its_progress_is_reported(hub, tmp_path):
    reports = []

    for _ in range(2):
        path = await download("maker/model", "weights", tmp_path, lambda *counts: reports.append(counts))

    assert (path.read_bytes(), hub.downloads, reports[-1]) == (WEIGHTS, 1, (len(WEIGHTS), len(WEIGHTS)))


async def test_a_download_that_is_cut_off_ends_with_the_whole_file(hub, tmp_path):
    hub.cut_first = True

    assert (await download("maker/model", "weights", tmp_path)).read_bytes() == WEIGHTS
    assert hub.downloads == 2


async def test_a_refusal_names_the_file_and_is_not_retried(hub, tmp_path):
    hub.status = 403

    with pytest.raises(DownloadError, match=r"weights of maker/model .* 403"):
        await download("maker/model", "weights", tmp_path)
    assert len(hub.revisions) == 1


async def test_a_default_model_is_fetched_at_its_pinned_revision(hub, tmp_path):
    await download(EMBEDDER, "weights", tmp_path)

    assert set(hub.revisions) == {REVISIONS[EMBEDDER]}
