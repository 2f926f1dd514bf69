"""A study's trials, one after the other, and the operator's say over them.

awaiting a proposal -> awaiting the operator -> applying -> running -> stopping -> (awaiting a cost) -> reporting
"""

import math
from dataclasses import replace

from bo_tuner.config import Step, users_nodes
from bo_tuner.core import Fall, Outcome, RigError, Termination, Trial
from bo_tuner.core.trial import PUT_OFF
from bo_tuner.measure.monitor_state import signal_limits
from bo_tuner.protocol.wire import Action, ManagerStatus, Result, State
from bo_tuner.supervise.attempt import Attempt, TrialContext
from bo_tuner.supervise.condition_changes import ConditionChanges
from bo_tuner.supervise.external_costs import ExternalCosts
from bo_tuner.supervise.orders import Orders
from bo_tuner.supervise.reports import Reports
from bo_tuner.supervise.signals import outside
from bo_tuner.supervise.stop import Stop, take_over, was_left_undone
from bo_tuner.supervise.tasks import Task, advance, until
from bo_tuner.supervise.trial_end import TrialEnd
from bo_tuner.system import log

VOIDS_BEFORE_ASKING = 2
REFUSALS_BEFORE_ASKING = 8
CALLED = "called a fall by the operator"
UNDER_WAY = ("applying", "running")


class Supervisor:
    """Call `step` often, and `command` for the operator's word."""

    def __init__(self, context: TrialContext, reports: Reports) -> None:
        self._context, self._reports, self._config = context, reports, context.config
        self._state: State = "awaiting a proposal"
        self._problem = ""
        self._trial: Trial | None = None
        self._attempt: Attempt | None = None
        self._ending: TrialEnd | None = None
        self._last: Result | None = None
        self._held = self._is_real = self._config.backend.is_real
        self._order: Action | None = None  # accepted, and not yet acted on
        self._cost: float | None = None
        self._costs = ExternalCosts(context.requests.now)
        self._voids = 0  # by the rig's fault, in a row
        self._refusals = 0  # of parameters by a node, in a row
        self._conditions = ConditionChanges(self._config)
        self._owed_steps: list[Step] = []
        # The last stop. It stays until the next start, to answer a step that takes effect late.
        self._stopping: Stop | None = None
        self._interrupted = False
        self._life = self._live()

    def step(self) -> bool:
        """Do what can be done now. Returns False once there is no more. Raises `RigError` if the study cannot go on."""
        if self._stopping:
            self._stopping.step()
        return advance(self._life)

    def interrupt(self) -> None:
        """The process must end: stop the robot, and void what was running."""
        self._interrupted = True

    @property
    def status(self) -> ManagerStatus:
        attempt = self._attempt if self._state == "running" else None
        problem = self._stop_problem() or self._problem
        return ManagerStatus(
            self._reports.uuid,
            self._state,
            self._conditions.prompt * (self._state == "awaiting the operator" and not self.is_stopping)
            + (problem or self._awaiting()),
            self._trial.id if self._trial else None,
            self._last.trial_id if self._last else None,
            self._actions(),
            attempt.seconds if attempt else 0.0,
            attempt.target_speed if attempt else 0.0,
            bool(problem),
        )

    @property
    def is_stopping(self) -> bool:
        """Whether a stop has gone out and is not yet confirmed, in whatever state."""
        return self._stopping is not None and not self._stopping.confirmed

    @property
    def _is_fitting(self) -> bool:
        return self._state == "awaiting a proposal" and self._trial is None and bool(self._reports.activity)

    def hear_cost(self, cost: float) -> None:
        """From the topic, where it names no trial."""
        if math.isfinite(cost):
            self._costs.hear(cost)

    def command(self, action: str, trial_id: int | None = None, cost: float = math.nan) -> tuple[bool, str]:
        """The operator's word, and whether it was taken. One that names a trial never reaches another."""
        if action == "stop":
            return self._stop()
        if action == "discard":
            return self._discard(trial_id)
        if action == "skip" and self._stopping and self._stopping.can_waive:
            self._stopping.waive()
            return True, "going on, on your word that the robot is at rest"
        if action == "skip" and self._is_fitting:
            self._reports.hurry()
            return True, "the next trial will be chosen without this fit"
        if action not in self._actions() or self._trial is None:
            return False, f"cannot {action} now: {self._state}. {self.status.awaiting}"
        if trial_id not in (None, self._trial.id):
            return False, f"that was meant for trial {trial_id}, and this is trial {self._trial.id}"
        if action == "cost":
            if not math.isfinite(cost):
                return False, f"a cost is a finite number, not {cost}"
            self._cost = cost
        elif action == "start" and (unready := self._unready()):
            return False, f"cannot start: {unready}"
        else:
            self._order = action
            self._held = self._held and action != "start"
        return True, f"{action}: trial {self._trial.id}"

    def _stop(self) -> tuple[bool, str]:
        self._held = True
        if self._state in UNDER_WAY:
            self._order = self._order or "stop"
        elif self._order == "start":
            self._order = None
        self._stop_again()
        return True, "stopping; holding until the next start"

    def _stop_again(self) -> None:
        """A trial that is under way ends at the next step. In any other state the stop goes out here."""
        if self._ending:
            self._ending.was_stopped = True
        if self._state in UNDER_WAY or not self._is_real:
            return
        if not self._stopping or not (self._state == "stopping" or self.is_stopping or self._context.requests.open):
            self._stopping = self._new_stopping(None, may_be_at_rest=True)
        self._stopping.halt.begin()

    def _new_stopping(self, orders: Orders | None, may_be_at_rest: bool) -> Stop:
        context, rules = self._context, self._config.trial
        orders = orders or Orders(token="", timeout=rules.timeout, on_stop=rules.on_stop, target=rules.target)
        return Stop(context.requests, context.journal, orders, may_be_at_rest=may_be_at_rest)

    def _discard(self, trial_id: int | None) -> tuple[bool, str]:
        current = self._trial if self._state in (*UNDER_WAY, "stopping", "awaiting a cost") else None
        if current and trial_id in (None, current.id):
            self._order, self._held = "discard", True
            if self._ending:
                self._stop_again()
            return True, f"discarded trial {current.id}"
        last = self._last
        if last is None or self._state == "finished" or trial_id not in (None, last.trial_id):
            return False, "only the running or the last trial can be discarded; `bo-tuner correct` changes others"
        if last.outcome is not None:
            self._last, self._held = _discarded(last), True
            self._order = None if self._order == "start" else self._order
            self._reports.put(self._last)
        return True, f"trial {last.trial_id} is void"

    def _actions(self) -> tuple[Action, ...]:
        external = self._config.trial.chosen_cost == "external"
        waiting = self._state == "awaiting the operator" and self._order is None and not self.is_stopping
        possible: dict[Action, bool] = {
            "start": waiting,
            "stop": self._state != "finished",
            "discard": self._state in (*UNDER_WAY, "stopping", "awaiting a cost")
            or bool(self._last and self._last.outcome and self._state != "finished"),
            "skip": waiting or self._is_fitting or bool(self._stopping and self._stopping.can_waive),
            "fall": (waiting and self._voids > 0) or self._state == "awaiting a cost",
            "cost": external and self._state in ("running", "stopping", "awaiting a cost"),
        }
        return tuple(action for action, allowed in possible.items() if allowed)

    def _stop_problem(self) -> str:
        stopping = self._stopping
        if stopping is None:
            return ""
        return stopping.problem + " If it is safely at rest, skip to go on." * stopping.can_waive

    def _awaiting(self) -> str:
        name = f"trial {self._trial.id}" if self._trial else "the trial"
        if self.is_stopping:
            return "Stopping the robot."
        if self._state == "awaiting the operator" and self._voids >= VOIDS_BEFORE_ASKING:
            return f"These parameters were void {self._voids} times. Start {name} to retry, skip it, or call it a fall."
        return {
            "awaiting a proposal": f"The optimizer is choosing parameters. {self._reports.activity}".strip(),
            "awaiting the operator": f"Reset the robot, then start {name}.",
            "applying": f"Setting the parameters of {name}.",
            "running": f"Measuring {name}.",
            "stopping": f"Finishing {name}.",
            "awaiting a cost": f"Give the cost of {name}.",
            "reporting": "The optimizer is storing the result.",
            "finished": "All trials are done.",
        }[self._state]

    def _enter(self, state: State) -> None:
        self._state, self._problem = state, ""

    def _live(self) -> Task[None]:
        yield from self._recover()
        while not self._interrupted:
            self._enter("reporting" if self._reports.unconfirmed else "awaiting a proposal")
            if self._reports.finished and not self.is_stopping:
                self._enter("finished")
                return
            self._trial = self._reports.next_trial()
            if self._trial:
                yield from self._conduct(self._trial)
                self._trial = None
            yield
        if stopping := self._stopping:
            yield from until(lambda: stopping.confirmed or stopping.has_failed)

    def _recover(self) -> Task[None]:
        journal, nodes = self._context.journal, users_nodes(self._config, self._context.namespace)
        while not self._interrupted and (pending := journal.pending(nodes)):
            self._state = "stopping"
            orders = pending[0]
            if (yield from was_left_undone(self._context.requests, orders)):
                stopping = self._stopping = take_over(self._context.requests, journal, orders)
                stopping.begin()
                while not stopping.confirmed:
                    if self._interrupted and stopping.has_failed:
                        return
                    yield
                log.info("An earlier trial was never stopped. Its nodes have their original parameters again.")
            journal.clear(orders)

    def _conduct(self, trial: Trial) -> Task[None]:
        self._held |= self._conditions.offer(trial.condition) and self._is_real
        order = yield from self._await_start(trial)
        if order is None:
            return
        blank = Result(self._reports.uuid, trial.id, None)
        if order == PUT_OFF:
            self._reports.put(replace(blank, reason=PUT_OFF))
            return
        if order == "start":
            self._conditions.note_start()
            result = yield from self._run(trial, blank)
        elif order == "skip":
            result = replace(blank, reason="skipped by the operator", retry=False)
        else:
            result = replace(blank, outcome=Outcome(None, Termination.CALLED, reason=CALLED))
        faulty = result.outcome is None and result.retry and not result.discarded
        self._voids = self._voids + 1 if faulty else 0
        is_refused = order == "start" and not result.retry
        self._refusals = self._refusals + 1 if is_refused else 0
        goes_on = is_refused and self._refusals < REFUSALS_BEFORE_ASKING
        # Parameters that fall in their confirmation have failed it, and are not run again unasked.
        failed = (result.outcome is None and not goes_on) or (
            result.outcome is not None and result.outcome.fell and trial.origin == "confirm"
        )
        self._held |= failed and self._is_real
        self._last = result
        self._reports.put(result)
        unattended = not self._is_real and self._config.resets_itself and not self._held
        if self._voids >= VOIDS_BEFORE_ASKING and unattended and not self._interrupted:
            raise RigError(f"the same parameters were void {self._voids} times: {result.reason}")
        if self._refusals >= REFUSALS_BEFORE_ASKING and unattended:
            raise RigError(
                f"{self._refusals} proposals in a row were refused: {result.reason}. Add it to `constraints`"
            )

    def _await_start(self, trial: Trial) -> Task[str | None]:
        while not self._interrupted:
            order, self._order = self._order, None
            if order == "start" and self.is_stopping:
                order, self._held = None, True
            if order:
                return order
            if self._reports.is_superseded(trial.id):
                return PUT_OFF
            by_itself = self._config.resets_itself and not self._held
            self._state = "awaiting a proposal" if by_itself else "awaiting the operator"
            self._problem = self._unready()
            if by_itself and not self._problem and not self.is_stopping:
                return "start"
            if by_itself and self._problem and self._is_real:
                self._held = True  # a robot that comes back from a battery swap must not set off by itself
                log.info("The next trial needs your start, since %s", self._problem)
            yield
        return None

    def _unready(self) -> str:
        signals, rules = (
            self._context.signals,
            self._context.under(self._trial.condition if self._trial else None).config.trial,
        )
        cause = self._context.own_nodes.unready() or signals.unready()
        unmet = outside(dict.fromkeys(rules.start_when, math.nan) | signals.latest(), rules.start_when)
        # Steps may be about to stand the robot up. Then it is checked after them.
        if self._is_real and not (rules.on_reset or self._owed_steps):
            unmet |= outside(signals.current(), signal_limits(rules))
        return cause or next(iter(unmet.values()), "")

    def _run(self, trial: Trial, blank: Result) -> Task[Result]:
        self._enter("applying")
        self._cost, self._stopping = None, None
        self._context.requests.begin_trial()
        context = self._context.under(trial.condition)
        attempt = self._attempt = Attempt(context, trial, self._owed_steps)
        # If this process dies, this is what the store will be told.
        self._reports.hold(replace(blank, reason="the trial manager ended during the trial"))
        fault = yield from self._until_it_ends(attempt, trial.id)

        self._enter("stopping")
        stopping = self._stopping = self._new_stopping(attempt.orders, may_be_at_rest=not attempt.was_set_going)
        ending = self._ending = TrialEnd(
            context, attempt, stopping, replace(blank, reason=fault, retry=not attempt.was_refused), self._reports.hold
        )
        ending.was_stopped = self._order is not None
        yield from ending.run(lambda: self._interrupted)
        result, self._ending = ending.result, None
        self._costs.note_at_rest()
        self._held |= ending.on_fall_failed
        if ending.owes_on_fall:
            self._owed_steps = list(context.config.trial.on_fall)

        if self._config.trial.chosen_cost == "external" and result.outcome:
            result = yield from self._await_cost(result, result.outcome)
        self._costs.close()
        order, self._order = self._order, None
        return _discarded(result) if order == "discard" else result

    def _until_it_ends(self, attempt: Attempt, trial_id: int) -> Task[str]:
        """Returns the rig's fault, if there was one."""
        running = attempt.run()
        try:
            while not self._interrupted and not self._order:
                goes_on = advance(running)
                if attempt.moving:
                    self._state = "running"
                    self._costs.note_running(trial_id)
                if not goes_on:
                    return ""
                yield
        except RigError as error:
            return str(error)
        finally:
            running.close()
        if self._order == "stop" and attempt.moving:
            attempt.fall = Fall(Termination.STOPPED, "stopped by the operator")
            return ""
        return {"stop": "stopped before it ran", "discard": "discarded"}.get(self._order or "", "interrupted")

    def _await_cost(self, result: Result, outcome: Outcome) -> Task[Result]:
        self._enter("awaiting a cost")
        while self._given_cost() is None and not outcome.fell and self._order != "discard":
            if self._interrupted:
                return replace(result, outcome=None, reason="interrupted before its cost was given")
            if self._order == "fall":
                return replace(result, outcome=replace(outcome, termination=Termination.CALLED, reason=CALLED))
            yield
        return replace(result, outcome=replace(outcome, cost=self._given_cost()))

    def _given_cost(self) -> float | None:
        """The operator's names its trial, so it comes first."""
        return self._costs.cost if self._cost is None else self._cost


def _discarded(result: Result) -> Result:
    return replace(result, outcome=None, reason="discarded by the operator", retry=True, discarded=True)
