"""A small single-threaded executor. This is the only file that uses rclpy's private wait set and `take` calls.

The stock executor rebuilds its wait set for every message, which costs several times a controller's tick.
"""

import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.utilities import get_rmw_implementation_identifier

from bo_tuner.ros.arrivals import Arrivals

MOST_ENTITIES = 256  # of each kind


class Received(NamedTuple):
    """A message, as an `Inbox` gives it."""

    message: Any  # bytes from a raw inbox
    sent: int  # ns, by the sender's system clock
    arrived: int  # ns, by ours
    sequence: int | None = None  # its publisher's count, where the middleware tells it


class Inbox:
    """A subscription that is read when its owner likes. DDS keeps the messages until then."""

    def __init__(self, node: Node, kind: type, topic: str, qos: QoSProfile | int, raw: bool = False) -> None:
        self._node, self._kind, self._raw = node, kind, raw
        self.subscription = node.create_subscription(kind, topic, lambda message: None, qos, raw=raw)
        self._arrivals = None if stamps_arrivals() else Arrivals()

    def take(self) -> Received | None:
        taken = self.subscription.handle.take_message(self._kind, self._raw)
        if not taken:
            return None
        message, about = taken
        sent = about["source_timestamp"]
        arrived = self._arrivals.of(sent, time.time_ns()) if self._arrivals else about["received_timestamp"]
        return Received(message, sent, arrived, about.get("publication_sequence_number"))

    def drain(self) -> Iterator[Received]:
        return iter(self.take, None)

    def close(self) -> None:
        self._node.destroy_subscription(self.subscription)


class Caller:
    """A service's client. A reply is a future of a `Received`, and is dropped once nobody holds that."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._node, self.kind, self.name = node, kind, name
        self._connect()

    def is_ready(self) -> bool:
        return bool(self._client.service_is_ready())

    def send(self, request: Any) -> Any:
        self._latest = self._client.call_async(request)
        return self._latest

    def withdraw(self, reply: Any) -> None:
        """DDS sends a request again for as long as its client lives."""
        if reply is self._latest and not reply.done():
            self._node.destroy_client(self._client)
            self._connect()

    def _connect(self) -> None:
        self._client, self._latest = self._node.create_client(self.kind, self.name), None
        self._client._pending_requests = weakref.WeakValueDictionary()


class Spinner:
    """Serves a node's services and clients, and the topics given to `listen`."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self._listeners: list[tuple[Inbox, Callable[[Any], object]]] = []
        self._wait_set = _rclpy.WaitSet(MOST_ENTITIES, 0, 0, MOST_ENTITIES, MOST_ENTITIES, 0, node.context.handle)
        self._one_topic = _rclpy.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)

    def listen(self, kind: type, topic: str, qos: QoSProfile | int, handle: Callable[[Any], object]) -> Inbox:
        """`spin` wakes for this topic, and calls `handle` with each message."""
        inbox = Inbox(self.node, kind, topic, qos)
        self._listeners.append((inbox, handle))
        return inbox

    def spin(self, timeout: float) -> None:
        """Wait at most `timeout` seconds for something to do, and do it."""
        wait_set, services, clients = self._wait_set, list(self.node.services), list(self.node.clients)
        wait_set.clear_entities()
        for inbox, _ in self._listeners:
            wait_set.add_subscription(inbox.subscription.handle)
        for service in services:
            wait_set.add_service(service.handle)
        for client in clients:
            wait_set.add_client(client.handle)
        wait_set.wait(int(timeout * 1e9))
        for index, (inbox, handle) in enumerate(self._listeners):
            if wait_set.is_ready("subscription", index):
                for received in inbox.drain():
                    handle(received.message)
        if ready := wait_set.get_ready_entities("client"):
            for client in clients:
                if client.handle.pointer in ready:
                    _resolve(client)
        if ready := wait_set.get_ready_entities("service"):
            for service in services:
                if service.handle.pointer in ready:
                    _answer(service)

    def await_message(self, inbox: Inbox, timeout: float) -> Received | None:
        """The cheapest way to wait for one topic: nothing else is served meanwhile."""
        self._one_topic.clear_entities()
        self._one_topic.add_subscription(inbox.subscription.handle)
        self._one_topic.wait(int(timeout * 1e9))
        return inbox.take()


def stamps_arrivals() -> bool:
    """Cyclone DDS gives the moment at which a message is taken, or nothing."""
    return bool(get_rmw_implementation_identifier().startswith("rmw_fastrtps"))


def _resolve(client: Any) -> None:
    header, response = client.handle.take_response(client.srv_type.Response)
    if header is not None:
        reply = client._pending_requests.pop(header.request_id.sequence_number, None)
        if reply is not None:
            reply.set_result(Received(response, header.source_timestamp, header.received_timestamp or time.time_ns()))


def _answer(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        response = service.callback(request, service.srv_type.Response())
        with suppress(_rclpy.RCLError):  # the caller has gone
            service.send_response(response, header)
