"""The `trial_manager` node: wires a `Supervisor` to topics and services."""

import functools
import json
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64, Float64MultiArray, String
from std_srvs.srv import Trigger

from bo_tuner.config import StepsSection, StudyConfig, TrialSection, users_nodes
from bo_tuner.core import Trace
from bo_tuner.measure.scorer import Scorer
from bo_tuner.protocol import wire
from bo_tuner.protocol.outbox import Outbox
from bo_tuner.ros.feeds import Feeds
from bo_tuner.ros.link import RosLink
from bo_tuner.ros.messages import Answer, diagnostic_array, serve_named, serve_trigger, trace_message
from bo_tuner.ros.own_nodes import RosOwnNodes
from bo_tuner.ros.runtime import ANY_PUBLISHER, LATCHED, LATEST, LOSSLESS, Priority, Process, ask_for_real_time
from bo_tuner.ros.spinner import Caller, Inbox
from bo_tuner.study.store import read_study
from bo_tuner.study.stored_study import StoredStudy
from bo_tuner.study.traces import keep_trace
from bo_tuner.supervise.attempt import TrialContext
from bo_tuner.supervise.journal import Journal
from bo_tuner.supervise.reports import Reports
from bo_tuner.supervise.requests import Requests
from bo_tuner.supervise.supervisor import Supervisor
from bo_tuner.system import HeldFolder, log

BUSY_POLL, IDLE_POLL = 0.004, 0.02  # s
STATUS_PERIOD = 0.2  # s
TRACE_PERIOD = 0.05  # s
PROBLEM_PATIENCE = 3.0  # s that a problem must last to be logged, since nodes take time to find each other
LOCK_PATIENCE = 10.0  # s for an earlier manager to finish its stop
LINGER = 0.5  # s for the last messages to arrive


class TrialManager:
    """One thread polls its topics and steps the supervisor."""

    def __init__(self, process: Process, folder: Path, stored: StoredStudy, outbox: Outbox) -> None:
        self._process, node = process, process.node
        namespace = node.get_namespace().rstrip("/")
        config = self._config = _as_it_runs(stored.config, namespace)
        scorers = {name: Scorer(_as_it_runs(each, namespace)) for name, each in stored.config.variants.items()}
        steps = [step for scorer in scorers.values() for step in scorer.rules.all_steps]
        self._feeds = Feeds(node, config, namespace)
        link = RosLink(node, self._feeds.signals.clock)
        self._own_nodes = RosOwnNodes(process, config, link, self._feeds, namespace, steps)
        scorer = Scorer(config)
        _warm_up(config)
        journal = Journal()
        journal.claim(users_nodes(config, namespace), LOCK_PATIENCE)

        results = node.create_publisher(DiagnosticArray, "result", 100)
        propose, hurry = (Caller(node, Trigger, name) for name in ("propose", "hurry"))
        self._reports = Reports(
            stored.uuid,
            outbox,
            lambda result: results.publish(diagnostic_array(wire.encode_result(result))),
            functools.partial(_trigger, propose),
            time.monotonic,
            functools.partial(_trigger, hurry),
        )
        signals = self._feeds.signals
        context = TrialContext(
            config, namespace, Requests(link), self._own_nodes, signals, scorer, journal, self._queue_trace, scorers
        )
        if config.fits:
            context = replace(context, keep_trace=_trace_keeper(HeldFolder(folder)))
        self._supervisor = Supervisor(context, self._reports)
        self._statuses = node.create_publisher(DiagnosticArray, "status", LATCHED)
        self._traces = node.create_publisher(Float64MultiArray, "trace", LOSSLESS)
        self._unsent: list[Trace] = []
        self._trace_id, self._trace_due = 0, 0.0
        self._status, self._status_due, self._changed_at, self._logged = self._supervisor.status, 0.0, 0.0, ""
        self._costs = Inbox(node, Float64, "cost", ANY_PUBLISHER)
        process.listen(DiagnosticArray, "proposal", LATCHED, self._hear_proposal)
        process.listen(String, "progress", LATCHED, self._hear_progress)
        if config.backend.lock_step:
            process.listen(Clock, "/clock", LATEST, lambda clock: None)  # only to wake when a target is awaited
        for action in ("start", "stop", "discard", "skip"):
            serve_trigger(node, action, functools.partial(self._supervisor.command, action))
        serve_named(node, "command", self._command)

    def serve(self) -> None:
        ask_for_real_time(Priority.LOCK_STEP if self._config.backend.lock_step else Priority.SUPERVISION)
        give_up_at = math.inf
        try:
            while self._step() and time.monotonic() < give_up_at:
                if self._process.lifetime.over and give_up_at == math.inf:
                    self._supervisor.interrupt()
                    # A real robot gets one whole try at a stop, each part of which has a deadline.
                    give_up_at = math.inf if self._config.backend.is_real else time.monotonic() + LINGER
        finally:
            self._tell_status()
            end = time.monotonic() + LINGER
            while time.monotonic() < end:
                self._process.spin(IDLE_POLL)
                self._own_nodes.poll()

    def _step(self) -> bool:
        is_busy = self._status.state in ("applying", "running", "stopping") or self._supervisor.is_stopping
        self._process.spin(BUSY_POLL if is_busy else IDLE_POLL)
        self._feeds.poll()
        self._own_nodes.poll()
        for cost in self._costs.drain():
            self._supervisor.hear_cost(cost.message.data)
        self._send_trace()
        going_on = self._supervisor.step()
        self._reports.repeat()
        self._tell_status()
        return going_on

    def _command(self, fields: dict[str, Any]) -> Answer:
        return self._supervisor.command(str(fields["action"]), fields.get("trial"), float(fields.get("cost", math.nan)))

    def _hear_proposal(self, message: DiagnosticArray) -> None:
        if len(message.status) > 1:  # else it is not an optimizer's of ours
            self._reports.hear_proposal(*wire.decode_proposal(wire.read_statuses(message)))

    def _hear_progress(self, message: String) -> None:
        self._reports.hear_progress(wire.Progress(**json.loads(message.data)))

    def _queue_trace(self, trial_id: int, chunk: Trace) -> None:
        self._trace_id = trial_id
        self._unsent.append(chunk)
        if self._status.state != "running":
            self._send_trace()

    def _send_trace(self) -> None:
        if self._unsent and (time.monotonic() >= self._trace_due or self._status.state != "running"):
            self._traces.publish(trace_message(self._trace_id, Trace.join(self._unsent)))
            self._unsent, self._trace_due = [], time.monotonic() + TRACE_PERIOD

    def _tell_status(self) -> None:
        status, now = self._supervisor.status, time.monotonic()
        changed = replace(status, seconds=0.0) != replace(self._status, seconds=0.0)
        if (status.state, status.problem) != (self._status.state, self._status.problem):
            self._changed_at, self._logged = now, ""
        self._status = status
        if changed or now >= self._status_due:
            self._status_due = now + STATUS_PERIOD
            self._statuses.publish(diagnostic_array(wire.encode_status(status)))
        if status.problem and self._supervisor.is_stopping and not self._logged:
            self._logged = status.awaiting
            log.warning("%s", status.awaiting)
        lasting = status.problem and now - self._changed_at > PROBLEM_PATIENCE
        needs_operator = ("start" in status.actions or status.state == "awaiting a cost") and not status.problem
        if not self._logged and (lasting or needs_operator):
            self._logged = status.awaiting
            log.info("%s%s", "Waiting: " if lasting else "", status.awaiting)


def _trigger(service: Caller) -> None:
    if service.is_ready():
        service.send(Trigger.Request())


def _trace_keeper(folder: HeldFolder) -> Callable[[int, Trace], None]:
    """A fit needs each trace whole and at once, which a bag that is still being written cannot promise."""
    import pyarrow.parquet  # noqa: F401 - now, and not while a robot is being stopped

    def keep(trial_id: int, trace: Trace) -> None:
        try:
            keep_trace(folder.path, trial_id, trace or None)
        except OSError as error:
            log.warning("cannot keep the trace of trial %d for the fit: %s", trial_id, error)

    return keep


def _as_it_runs(config: StudyConfig, namespace: str) -> StudyConfig:
    return config.replace(trial=config.backend.trial_rules(namespace))


def _warm_up(config: StudyConfig) -> None:
    """Compile the measuring code before a robot moves, by scoring a made-up trial."""
    time = np.arange(10.0)
    signals = dict.fromkeys(("x", "height", "tilt", "speed", "clearance", "foot"), time % 2)
    rules = TrialSection(speed=1.0, steps=StepsSection(contacts=["foot"]))
    Scorer(config.replace(trial=rules)).measure(Trace.from_arrays(time, **signals))


def serve(process: Process) -> None:
    folder = process.study_folder()
    stored = read_study(folder)
    with Outbox(folder, LOCK_PATIENCE) as outbox:
        TrialManager(process, folder, stored, outbox).serve()
