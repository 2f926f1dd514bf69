"""A joint's node that can be busy, slow, restarted or fallen. Its true cost follows from its gain."""

import math

from bo_tuner.supervise.topics import Sample

ORIGINAL, WANTED, LIMIT, DURATION, PERIOD = 1.0, 0.8, 1.5, 0.6, 0.02
FALLING_GAIN = 8.0  # and above
GOAL_TAKES = 0.4  # s


def time_constant(gain):
    return 0.9 - 0.06 * gain


def true_cost(gain, has_goal):
    """The RMS error in closed form. After a goal's end, the last error stands."""
    tau, end = time_constant(gain), GOAL_TAKES if has_goal else DURATION
    last = math.exp(-2 * end / tau)
    return WANTED * math.sqrt((tau / 2 * (1 - last) + last * (DURATION - end)) / DURATION)


class Robot:
    def __init__(self, clock, rng, needs_configuring, publish, on_event):
        self._clock, self._rng, self._needs_configuring = clock, rng, needs_configuring
        self._publish, self._on_event = publish, on_event
        self.clock_offset, self.has_stamps = 0.0, True
        self.life = self.known_life = 0  # a new number with each restart; the network learns of it later
        self.has_fallen = False
        self.slow_share = self.busy_until = self.silent_until = self.twin_until = 0.0
        self.served, self.refuses, self.delays, self.highest_gain = [], set(), {}, math.inf
        self._boot()
        clock.after(PERIOD * rng.random(), self._tick)

    def _boot(self):
        self.gain = self.gain_in_use = ORIGINAL
        self.started_at, self.is_powered, self._sequence = None, False, 0
        self._waiting, self._goals, self._listeners = {}, {}, {}

    @property
    def is_moving(self):
        return self.started_at is not None or self.is_powered

    def restart(self, seconds):
        if self.life is not None:
            life, self.life = self.life + 1, None
            self._boot()
            self._clock.after(0.2 * self._rng.random(), setattr, self, "known_life", None)
            self._clock.after(seconds, setattr, self, "life", life)
            self._clock.after(seconds + 0.2, setattr, self, "known_life", life)

    def fall(self):
        self.has_fallen = True
        self._on_event("fell")

    def hear(self, topic, value):
        """Messages go straight to the control loop."""
        self._start() if value else self._stop()

    def watch_goal(self, goal, tell):
        """Its status topic is latched."""
        if self._goals.get(goal):
            tell(*self._goals[goal])
        else:
            self._listeners[goal] = tell

    def request(self, service, content, reply):
        self._waiting.setdefault(service, []).append((content, reply))
        self._serve()

    def _serve(self):
        """Each service has a queue, and a busy executor takes the services in any order."""
        if self._clock.now < self.busy_until:
            return self._clock.after(self.busy_until - self._clock.now + 1e-6, self._serve)
        while services := [name for name, queue in self._waiting.items() if queue]:
            service = self._rng.choice(services)
            content, reply = self._waiting[service].pop(0)
            is_slow = service in ("/start", "/go", "/configure", "/stand_up") and self._rng.random() < self.slow_share
            before, after = self._rng.sample([0.0, 1.6 * self._rng.random() ** 2], 2) if is_slow else (0.0, 0.0)
            before = self.delays.get(service, before)
            self._clock.after(before, self._act, self.life, service, content, reply, after)
        return None

    def _act(self, life, service, content, reply, delay):
        if life != self.life:
            return
        self.served += [service] * service.startswith("/")
        if service in self.refuses:
            reply(None, f"{service} refused")
            return
        value = None
        if service == "get":
            value = {"gain": self.gain}
        elif service == "set":
            self.gain = content = min(content, self.highest_gain)
            self.gain_in_use = self.gain_in_use if self._needs_configuring else content
        elif service == "/configure":  # which also switches the controller on
            self.gain_in_use, self.is_powered = self.gain, True
        elif service in ("/home", "/stand_up"):
            self.has_fallen = False
        elif service == "/start":
            self._start()
        elif service == "/stop":
            self._stop()
        elif service == "/go":
            self._goals[content] = None
            self._start()
            self._clock.after(GOAL_TAKES, self._end_goal, life, content, "succeeded")
        elif service == "cancel":
            self._end_goal(life, content, "cancelled")
        self._clock.after(delay, lambda: life == self.life and reply(value))

    def _end_goal(self, life, goal, end):
        if life == self.life and self._goals.get(goal, end) is None:
            self._goals[goal] = (end, self._clock.wall(self.clock_offset))
            if end == "cancelled":
                self._stop()
            self._listeners.pop(goal, lambda *_: None)(*self._goals[goal])

    def _start(self):
        if self.started_at is None:
            self.started_at = started_at = self._clock.now
            self._on_event("started")
            if self.gain_in_use >= FALLING_GAIN:
                self._clock.after(0.25, lambda: self.started_at == started_at and self.fall())

    def _stop(self):
        if self.started_at is not None:
            self._on_event("stopped")
        self.started_at, self.is_powered = None, False
        for goal in [goal for goal, end in self._goals.items() if end is None]:
            self._end_goal(self.life, goal, "cancelled")

    def _tick(self):
        clock = self._clock
        clock.after(PERIOD, self._tick)
        if self.life is None or clock.now < self.silent_until:
            return
        age = 0.0 if self.started_at is None else clock.now - self.started_at
        angle = 2 * LIMIT if self.has_fallen else WANTED * (1 - math.exp(-age / time_constant(self.gain_in_use)))
        self._sequence += 1
        sent = clock.wall(self.clock_offset)
        self._publish(Sample([angle], 0, sent if self.has_stamps else None, sent, self._sequence))
        if clock.now < self.twin_until and self._sequence % 3 == 0:  # a forgotten node that says all is well
            self._publish(Sample([WANTED], 0, sent + 1 if self.has_stamps else None, sent + 1, self._sequence // 3))
