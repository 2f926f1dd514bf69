"""Stopping a robot and giving its nodes their parameters back. The trial manager and the guard both do this."""

import functools
import hashlib
from collections.abc import Callable, Sequence

from bo_tuner.spec.step_section import Step
from bo_tuner.supervise.rig import Link, Orders, RefusedError, RigError, Task


def pause(clock: Callable[[], float], seconds: float) -> Task[None]:
    end = clock() + seconds
    while clock() < end:
        yield


def goal_id(token: str, label: str) -> str:
    """Derived from the trial's token, so that the guard can cancel a goal that it never saw."""
    return hashlib.sha256(f"{token} {label}".encode()).hexdigest()[:32]


def run_step(link: Link, step: Step, identity: str, timeout: float, clock: Callable[[], float]) -> Task[None]:
    """Carry a step out to its end. `identity` is its goal's id, and `clock` times a wait."""
    timeout = step.timeout or timeout
    if step.wait is not None:
        yield from pause(clock, step.wait)
    elif step.goal:
        yield from link.send_goal(step, identity, timeout)
        end = yield from link.await_goal(step.goal, identity, timeout)
        if end != "succeeded":
            raise RefusedError(f"{step}: the goal was {end}")
    else:
        yield from link.perform(step, timeout)


def write_and_verify(link: Link, node: str, values: dict[str, object], timeout: float) -> Task[None]:
    yield from link.write(node, values, timeout)
    held = yield from link.read(node, list(values), timeout)
    for name, value in values.items():
        if not same(held[name], value):
            raise RigError(f"{node} accepted {name} = {value!r}, but holds {held[name]!r}")


def same(one: object, other: object) -> bool:
    """Equality in which NaN, a usual way to say "no limit" in an array of gains, equals itself."""
    return repr(one) == repr(other)


class Stopping:
    """Goals cancelled, the stop steps, a zero target, the original parameters, a read-back.

    `attempt` goes on past a part that fails, and a later attempt repeats only what is unconfirmed.
    """

    def __init__(self, link: Link, orders: Orders, *, refusal_is_fine: bool, after_stop: Sequence[Step] = ()) -> None:
        """`refusal_is_fine` is for a robot that may be stopped already, and may say so by refusing."""
        self._link, self._orders, self._refusal_is_fine = link, orders, refusal_is_fine
        self._attempts = 0
        self._stops = [functools.partial(self._cancel, action, identity) for action, identity in orders.goals]
        self._stops += [functools.partial(self._stop_step, step) for step in (*orders.on_stop, *after_stop)]
        self._restores = [functools.partial(self._restore, node) for node in orders.originals]
        self.problems: list[str] = []

    @property
    def confirmed(self) -> bool:
        return not self._stops and not self._restores

    @property
    def only_steps_left(self) -> bool:
        return bool(self._stops) and not self._restores

    def waive_steps(self) -> None:
        """On the operator's word that the robot is at rest."""
        self._stops = []

    def attempt(self, before_restoring: Task[None] | None = None) -> Task[None]:
        """`before_restoring` is the last chance to look at the trial's parameters."""
        self._attempts += 1
        problems = yield from self._do(self._stops)
        yield from before_restoring or ()
        self.problems = problems + (yield from self._do(self._restores))

    def _do(self, parts: "list[functools.partial[Task[None]]]") -> Task[list[str]]:
        if self._orders.target:
            self._link.publish_speed(self._orders.target, 0.0)
        problems = []
        for part in list(parts):
            try:
                yield from part()
                parts.remove(part)
            except RigError as error:
                problems.append(str(error))
        return problems

    def _cancel(self, action: str, identity: str) -> Task[None]:
        yield from self._link.cancel_goal(action, identity, self._orders.timeout)

    def _stop_step(self, step: Step) -> Task[None]:
        identity = goal_id(self._orders.token, f"{id(self)} {id(step)} {self._attempts}")
        try:
            yield from run_step(self._link, step, identity, self._orders.timeout, self._link.now)
        except RefusedError:
            if not self._refusal_is_fine:
                raise

    def _restore(self, node: str) -> Task[None]:
        """Only what still has the trial's value: a node that restarted has its owner's values, maybe new ones."""
        originals, applied = self._orders.originals[node], self._orders.applied[node]
        held = yield from self._link.read(node, list(originals), self._orders.timeout)
        changed = [name for name in originals if not same(held[name], originals[name])]
        if any(same(held[name], applied[name]) for name in changed) or (changed and node in self._orders.unsure):
            yield from write_and_verify(self._link, node, originals, self._orders.timeout)
