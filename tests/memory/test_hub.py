import hashlib

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from memory.encoder.hub import DownloadError, download

WEIGHTS = bytes(range(256)) * 400


@pytest.fixture
async def hub(monkeypatch):
    class Hub:
        served, status, ranges = WEIGHTS, 206, ()

    async def resolve(request):
        Hub.ranges += (start := request.http_range.start,)
        body = Hub.served[start:] if Hub.status == 206 else Hub.served
        headers = {"X-Linked-Etag": f'"{hashlib.sha256(WEIGHTS).hexdigest()}"'}
        if Hub.status == 206:
            headers["Content-Range"] = f"bytes {start}-{len(WEIGHTS) - 1}/{len(WEIGHTS)}"
        return web.Response(status=Hub.status, body=body, headers=headers)

    app = web.Application()
    app.router.add_get("/maker/model/resolve/main/weights", resolve)
    async with TestServer(app) as server:
        monkeypatch.setenv("HF_ENDPOINT", str(server.make_url("")))
        yield Hub


@pytest.mark.parametrize("status", [206, 200])
async def test_a_download_goes_on_from_where_it_stopped(hub, tmp_path, status):
    hub.status = status
    (tmp_path / "weights.partial").write_bytes(WEIGHTS[:1000])
    reports = []

    for _ in range(2):
        path = await download("maker/model", "weights", tmp_path, lambda *counts: reports.append(counts))

    assert (path.read_bytes(), hub.ranges, reports[-1]) == (WEIGHTS, (1000,), (len(WEIGHTS), len(WEIGHTS)))


async def test_a_damaged_part_is_fetched_again(hub, tmp_path):
    (tmp_path / "weights.partial").write_bytes(b"damaged")

    assert (await download("maker/model", "weights", tmp_path)).read_bytes() == WEIGHTS


async def test_a_refusal_names_the_file_and_is_not_retried(hub, tmp_path):
    hub.status = 403

    with pytest.raises(DownloadError, match=r"weights of maker/model .* 403"):
        await download("maker/model", "weights", tmp_path)
    assert len(hub.ranges) == 1
