"""Simulated time, and a network that treats messages as DDS over a bad link does."""

import heapq
import itertools
import math

from bo_tuner.core import RigError
from bo_tuner.supervise.link import Answer

EPOCH = 1_800_000_000  # s
OUR_RESEND, THEIR_RESEND, ACKNOWLEDGING = 0.02, 3.0, 0.005  # s


class Clock:
    def __init__(self):
        self.now, self._events, self._order = 0.0, [], itertools.count()

    def wall(self, offset=0.0):
        return EPOCH * 10**9 + round((self.now + offset) * 1e9)

    def after(self, seconds, action, *arguments):
        heapq.heappush(self._events, (self.now + seconds, next(self._order), action, arguments))

    def advance(self, seconds):
        end = self.now + seconds
        while self._events and self._events[0][0] <= end:
            self.now, _, action, arguments = heapq.heappop(self._events)
            action(*arguments)
        self.now = end


class Path:
    """One direction between two computers."""

    def __init__(self, clock, rng, loss=0.0, latency=0.0002, jitter=0.0):
        self.clock, self._rng, self.loss, self.latency, self.jitter = clock, rng, loss, latency, jitter
        self.down_until = -math.inf

    def passes(self):
        return self.clock.now >= self.down_until and self._rng.random() >= self.loss

    def delay(self):
        return self.latency + self.jitter * self._rng.random() ** 3

    def send(self, action, *arguments):
        """Best effort: it may be lost, overtaken or repeated."""
        if self.passes():
            self.clock.after(self.delay(), action, *arguments)
            if self.loss and self._rng.random() < 0.01:
                self.clock.after(self.delay() + 0.03 * self._rng.random(), action, *arguments)


class Channel:
    """Reliable: what is lost is missed at the next heartbeat and sent again, and holds up whatever is behind it."""

    def __init__(self, path, period, can_send=lambda: True):
        self._path, self._period, self._can_send = path, period, can_send
        self._queue, self._is_waiting = [], False  # of [action, whether it has arrived, whether it is lost]

    def send(self, action):
        self._queue.append(entry := [action, False, False])
        self._transmit(entry)

    def drop_all(self):
        self._queue = list(itertools.takewhile(lambda entry: not entry[2], self._queue))

    def _transmit(self, entry):
        entry[2] = not (self._can_send() and self._path.passes())
        if not entry[2]:
            self._path.clock.after(self._path.delay(), self._arrive, entry)
        elif not self._is_waiting:
            self._is_waiting = True
            self._path.clock.after(self._period, self._heartbeat)

    def _heartbeat(self):
        lost = [entry for entry in self._queue if entry[2]]
        self._is_waiting = bool(lost) and not (self._path.passes() and self._path.passes())
        if self._is_waiting:
            return self._path.clock.after(self._period, self._heartbeat)
        for entry in lost:
            self._transmit(entry)
        return None

    def _arrive(self, entry):
        entry[1] = True
        while self._queue and self._queue[0][1]:
            self._queue.pop(0)[0]()


class Sent:
    def __init__(self, link, name):
        self._link, self._name, self._life, self.reply = link, name, link.robot.known_life, None
        self.sent = link.clock.wall()

    def answer(self):
        if self.reply is None and self._link.robot.known_life != self._life:
            raise RigError(f"{self._name} went away before it answered")
        return self.reply

    def withdraw(self):
        link = self._link
        if link.latest.get(self._name) is self and self.reply is None:
            link.requests.pop(self._name).drop_all()
            link.found_at[self._name] = link.now() + 0.05


class SimulatedLink:
    """A process's way to the robot. `on_send` hears of everything that it sends."""

    def __init__(self, clock, robot, there, back, is_running, on_send):
        self.clock, self.robot, self._there, self._back = clock, robot, there, back
        self._is_running, self._on_send = is_running, on_send
        self.requests, self._replies, self.latest, self.found_at = {}, {}, {}, {}

    def now(self):
        return self.clock.now

    def reaches(self, step):
        return step.wait is not None or self._is_found(step.call or step.publish or step.goal)

    def absence(self, step):
        return f"nothing takes {step}"

    def types(self):
        return {}

    def send(self, step, goal_id, insist):
        if step.publish:
            return self._send(step.publish, step.message.get("data"), is_message=True)
        return self._send(step.call or step.goal, goal_id)

    def send_speed(self, topic, target, insist):
        return self._send(topic, target.speed, is_message=True)

    def get_parameters(self, node, names):
        return self._send("get", None)

    def set_parameters(self, node, values):
        return self._send("set", values["gain"])

    def get_result(self, action, goal_id):
        sent, status = Sent(self, action), Channel(self._back, THEIR_RESEND)

        def tell(end, moment):
            status.send(lambda: setattr(sent, "reply", Answer(end, "", moment, self.clock.wall())))

        self.robot.watch_goal(goal_id, tell)
        return sent

    def cancel(self, action, goal_id):
        return self._send("cancel", goal_id)

    def _is_found(self, name):
        return self.robot.known_life is not None and self.clock.now >= self.found_at.get(name, 0.0)

    def _send(self, name, content, is_message=False):
        if not self._is_found(name):
            return None
        self._on_send(name, content)
        robot, clock, life = self.robot, self.clock, self.robot.known_life
        sent = self.latest[name] = Sent(self, name)
        if name not in self.requests:
            self.requests[name] = Channel(self._there, OUR_RESEND, self._is_running)
        key = (name, life)
        if key not in self._replies:
            self._replies[key] = Channel(self._back, 2 * ACKNOWLEDGING if is_message else THEIR_RESEND)

        def reply(value=None, refusal=""):
            moment = 0 if is_message else clock.wall(robot.clock_offset)
            self._replies[key].send(lambda: setattr(sent, "reply", Answer(value, refusal, moment, clock.wall())))

        def arrive():
            if robot.life == life and is_message:
                robot.hear(name, content)
                clock.after(ACKNOWLEDGING, reply)
            elif robot.life == life:
                robot.request(name, content, reply)

        if is_message:
            self.requests[name].drop_all()  # a publisher keeps only its last
        self.requests[name].send(arrive)
        return sent
