"""Each node's original parameters, on disk from before the first change until they are restored.

It lies outside any study's folder, so that no later study takes a trial's gains for the originals.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

from bo_tuner.core import InputError
from bo_tuner.supervise.orders import ORDERS_FORMAT, Orders
from bo_tuner.system import lock, write_durably
from bo_tuner.system.files import InUseError, state_folder


class Journal:
    """Of this process's ROS domain."""

    def __init__(self) -> None:
        self._folder = state_folder() / "originals" / f"domain-{os.environ.get('ROS_DOMAIN_ID') or 0}"
        self._claims: list[IO[str]] = []

    def claim(self, nodes: Iterable[str], patience: float = 0.0) -> None:
        """Keep other studies on this machine away from these nodes until `release`, or this process's end."""
        for node in nodes:
            path = self._path(node).with_suffix(".lock")
            try:
                self._claims.append(lock(path, patience))
            except InUseError:
                raise InUseError(f"{node} is being tuned by process {path.read_text()}") from None

    def release(self) -> None:
        while self._claims:
            self._claims.pop().close()

    def write(self, orders: Orders) -> None:
        for node in orders.originals:
            write_durably(self._path(node), orders.model_dump_json().encode())

    def note_landed(self, orders: Orders) -> None:
        """That no step is `in_flight` any more. It waits for no disk, as the robot moves and its loss is harmless."""
        with suppress(OSError):
            self._landed(orders).touch()

    def clear(self, orders: Orders) -> None:
        for node in orders.originals:
            if any(entry.token == orders.token for entry in self.pending([node])):
                self._path(node).unlink(missing_ok=True)
        self._landed(orders).unlink(missing_ok=True)

    def pending(self, nodes: Iterable[str] | None = None) -> list[Orders]:
        """The trials that were never confirmed stopped: on these nodes, or on any."""
        paths = sorted(self._folder.glob("*.json")) if nodes is None else map(self._path, nodes)
        found = {orders.token: orders for orders in map(_read, paths) if orders}.values()
        return [each.model_copy(update={"in_flight": False}) if self._landed(each).exists() else each for each in found]

    def _landed(self, orders: Orders) -> Path:
        return self._folder / f"{quote(orders.token, safe='')}.landed"

    def _path(self, node: str) -> Path:
        return self._folder / f"{quote(node, safe='')}.json"


def _read(path: Path) -> Orders | None:
    try:
        orders = Orders.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        raise InputError(f"{path} is damaged. Restart the node that it names, then delete the file") from None
    if orders.format > ORDERS_FORMAT:
        raise InputError(f"{path} has format {orders.format}: run `bo-tuner restore` with the newer bo_tuner")
    return orders
