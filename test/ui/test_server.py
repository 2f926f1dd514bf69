import asyncio
import time
from urllib.parse import urlsplit

import aiohttp
import pytest
from support.bags import STUDY

from bo_tuner.core import InputError, Trace
from bo_tuner.protocol.wire import ManagerStatus
from bo_tuner.study.study import Study
from bo_tuner.ui.dashboard.server import Server
from bo_tuner.ui.dashboard.view import View

ROUTES = [("GET", "/"), ("GET", "/state"), ("POST", "/command"), ("POST", "/note"), ("OPTIONS", "/command")]


class Page:
    """A server with a trial waiting, and what it has passed on to the nodes."""

    def __init__(self, folder, study=STUDY):
        with Study.open(folder, study) as opened:
            self.view, self.sent = View(opened.stored), []
        self.loop = asyncio.new_event_loop()
        self._serving = Server(self.view, self._call).serving()

    def __enter__(self):
        self.address = urlsplit(self.loop.run_until_complete(self._serving.__aenter__()))
        return self

    def __exit__(self, *_):
        self.loop.run_until_complete(self._serving.__aexit__(None, None, None))
        self.loop.close()

    async def _call(self, service, fields):
        self.sent.append(fields.get("action", service))
        return True, ""

    def hear_manager(self):
        self.view.hear_status(ManagerStatus(self.view.stored.uuid, "awaiting the operator", "", 1))

    def request(self, method, path, query=None, **options):
        async def send():
            url = f"http://{self.address.netloc}{path}?{self.address.query if query is None else query}"
            async with aiohttp.request(method, url, **options) as response:
                is_json = response.content_type == "application/json"
                return response, await (response.json() if is_json else response.text())

        return self.loop.run_until_complete(send())

    def command(self, action, **fields):
        return self.request("POST", "/command", json={"action": action, "trial": 1, **fields})[1]


@pytest.fixture
def page(tmp_path):
    with Page(tmp_path) as served:
        yield served


def test_it_serves_on_loopback_and_cannot_be_framed(page):
    response, _ = page.request("GET", "/")
    assert (page.address.hostname, response.status) == ("127.0.0.1", 200)
    assert response.headers["Content-Security-Policy"] == "frame-ancestors 'none'"
    assert not response.cookies


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_a_request_without_the_token_or_from_another_origin_is_refused(page, method, path):
    for query in ("", "token=", "token=wrong", "token=%C3%A9", page.address.query[:-1]):
        assert page.request(method, path, query, json={"action": "stop"})[0].status == 403
    for origin in ("https://example.invalid", "null", f"http://127.0.0.1:{page.address.port + 1}"):
        assert page.request(method, path, json={"action": "stop"}, headers={"Origin": origin})[0].status == 403
    assert page.sent == []


def test_a_start_that_is_late_or_overtaken_by_a_stop_moves_nothing(page):
    page.hear_manager()
    assert "came late" in page.command("start")["reason"]
    assert "came late" in page.command("start", seen=time.monotonic() - 10)["reason"]
    seen = page.request("GET", "/state")[1]["now"]
    page.command("stop")
    assert "came late" in page.command("start", seen=seen)["reason"]
    page.hear_manager()
    assert page.command("start", seen=page.request("GET", "/state")[1]["now"])["accepted"]
    assert page.sent == ["stop", "start"]


def test_only_a_stop_is_passed_on_while_the_manager_is_silent(page):
    assert "silent" in page.command("start", seen=time.monotonic())["reason"]
    assert page.command("stop")["accepted"]
    assert page.sent == ["stop"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/command", "{"),
        ("/command", '{"action": "dance"}'),
        ("/command", '{"action": "cost", "trial": 1, "cost": NaN}'),
        ("/command", '{"action": "start", "trial": 99999999999999999999}'),
        ("/note", '{"trial": 1, "text": "a\\u0000b"}'),
        ("/note", '{"trial": 1, "text": "\\ud800"}'),
        ("/note", f'{{"trial": 1, "text": "{"x" * 10_001}"}}'),
    ],
    ids=range(7),
)
def test_a_malformed_request_never_reaches_the_nodes(page, path, body):
    page.hear_manager()
    response, answer = page.request("POST", path, data=body)
    assert (response.status, answer["accepted"], page.sent) == (400, False, [])


def test_signals_come_with_their_target_and_limits_and_survive_divergence(page):
    page.view.hear_trace(2, Trace({"angle": ([0.0, 0.1], [0.5, float("nan")])}))
    page.view.hear_trace(1, Trace({"angle": ([9.0], [9.0])}))
    (plot,) = page.request("GET", "/state", page.address.query + "&plot=")[1]["signals"]["plots"]
    assert (plot["line"], plot["wanted"], plot["limits"]) == ([[0.0, 0.1], [0.5, None]], [[0.0], [0.0]], [-2, 2])


def test_a_port_in_use_is_named(page, tmp_path):
    taken = Page(tmp_path / "other", STUDY | {"dashboard": {"port": page.address.port}})
    with pytest.raises(InputError, match=f"dashboard: cannot serve on 127.0.0.1:{page.address.port}"), taken:
        pass
    taken.loop.close()
