"""Serves the page, its state, and its commands. The page asks for the state, so a closed one costs nothing."""

import functools
import ipaddress
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from bo_tuner.config import MAX_NOTE_CHARACTERS
from bo_tuner.core import InputError
from bo_tuner.protocol.wire import Action
from bo_tuner.system import log
from bo_tuner.ui.dashboard.access import Access
from bo_tuner.ui.dashboard.view import View

OLDEST_START = 2.0  # s from the state that the operator saw to the start's arrival
WATCHED_FOR = 3.0  # s after a request
LARGEST_REQUEST = 2**17  # bytes
SCRIPTS = ("ui/dashboard/chart.js", "ui/dashboard/display.js", "ui/dashboard/controls.js")

Call = Callable[[str, dict[str, Any]], Awaitable[tuple[bool, str]]]  # a service's name and fields, to its answer


class Command(BaseModel, strict=True):
    """A press of a button, as the page posts it."""

    action: Action
    trial: int = Field(0, ge=0, lt=2**31)  # the one on the screen. 0 is none, which only a stop may name
    cost: float | None = Field(None, allow_inf_nan=False)
    seen: float = Field(-math.inf, allow_inf_nan=False)  # the `now` of the state on the screen


class Note(BaseModel, strict=True):
    """The operator's remark on a trial."""

    trial: int = Field(ge=1, lt=2**31)
    text: str = Field(max_length=MAX_NOTE_CHARACTERS, pattern=r"^[^\x00]*$")


class Server:
    """`call` reaches a service of the trial manager or the optimizer."""

    def __init__(self, view: View, call: Call) -> None:
        self._view, self._call = view, call
        self._asked_at = self._stopped_at = -math.inf

    @property
    def is_watched(self) -> bool:
        return time.monotonic() - self._asked_at < WATCHED_FOR

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Yields the page's address."""
        config, access = self._view.stored.config, Access()
        app = web.Application(middlewares=[access.check], client_max_size=LARGEST_REQUEST)
        app.add_routes([web.get("/", self._page), web.get("/state", self._state)])
        app.add_routes([web.post("/command", self._command), web.post("/note", self._note)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        try:
            host, port = config.dashboard.host or "127.0.0.1", config.dashboard.port
            try:
                await web.TCPSite(runner, host, port).start()
            except (OSError, UnicodeError) as error:
                raise InputError(f"{config.source.label}: dashboard: cannot serve on {host}:{port}: {error}") from None
            host, port = runner.addresses[0][:2]
            if not ipaddress.ip_address(host).is_loopback:
                log.warning("The page is open to the network, unencrypted. Whoever has its address can move the robot.")
            yield access.address(host, port)
        finally:
            await runner.cleanup()

    @functools.cached_property
    def _html(self) -> str:
        from bo_tuner.ui.web.page import render

        config = self._view.stored.config
        return render("ui/dashboard/page.html", SCRIPTS, title=config.title, config=config, longest=MAX_NOTE_CHARACTERS)

    async def _page(self, request: web.Request) -> web.Response:
        return web.Response(text=self._html, content_type="text/html")

    async def _state(self, request: web.Request) -> web.Response:
        self._asked_at, revision = time.monotonic(), request.query.get("revision", "")
        known = int(revision) if revision.isdecimal() and len(revision) < 10 else 0
        return web.json_response(
            self._view.snapshot(known, request.query.getall("plot", None)) | {"now": self._asked_at}
        )

    async def _command(self, request: web.Request) -> web.Response:
        try:
            command = Command.model_validate_json(await request.read())
        except ValidationError as error:
            return _malformed(error)
        if command.action == "stop":
            self._stopped_at = time.monotonic()
        elif not self._view.hears_manager:
            return _answer(False, "the trial manager is silent, so this was not sent")
        elif command.action == "start" and command.seen <= max(self._stopped_at, time.monotonic() - OLDEST_START):
            # The network may have held it up, or let a later stop overtake it.
            return _answer(False, "this start came late, so it was not sent. Press it again")
        return _answer(*await self._call("command", command.model_dump(exclude={"seen"})))

    async def _note(self, request: web.Request) -> web.Response:
        try:
            note = Note.model_validate_json(await request.read())
        except ValidationError as error:
            return _malformed(error)
        return _answer(*await self._call("note", note.model_dump()))


def _answer(accepted: bool, reason: str, status: int = 200) -> web.Response:
    return web.json_response({"accepted": accepted, "reason": reason}, status=status)


def _malformed(error: ValidationError) -> web.Response:
    first = error.errors()[0]
    return _answer(False, ": ".join([*map(str, first["loc"]), first["msg"]]), 400)
