"""The `optimizer` node: a `Study` on topics. It stores what it proposes and hears before it publishes."""

import json
import logging
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import String

from bo_tuner.core import Trial
from bo_tuner.protocol import wire
from bo_tuner.ros.messages import Answer, diagnostic_array, serve_named, serve_trigger
from bo_tuner.ros.runtime import LATCHED, Process
from bo_tuner.study.narrator import Narrator
from bo_tuner.study.study import Study
from bo_tuner.system import log

POLL = 0.02  # s
LOOK_PERIOD = 0.1  # s
NICENESS = 5  # a fit must give way to our control loop


class Optimizer:
    """Proposals are made on another thread, so that results are stored meanwhile."""

    def __init__(self, process: Process, study: Study) -> None:
        self._study, self._narrator, node = study, Narrator(study), process.node
        self._thinker = ThreadPoolExecutor(max_workers=1)
        self._asking: Future[list[Trial]] | None = None
        self._told: object = None  # what the store held at the last word of progress
        self._look_at = 0.0
        self._proposals = node.create_publisher(DiagnosticArray, "proposal", LATCHED)
        self._progress = node.create_publisher(String, "progress", LATCHED)
        self._description = node.create_publisher(String, "study", LATCHED)
        self._description.publish(String(data=wire.encode_study(study.uuid, study.config)))
        self._tell_progress()
        process.listen(DiagnosticArray, "result", 100, self._hear_result)
        serve_trigger(node, "propose", self._propose)
        serve_trigger(node, "hurry", self._hurry)
        serve_named(node, "note", self._note)
        if not study.finished:
            self._thinker.submit(study.prepare)  # if it fails, so does the first `ask`, which says why

    def step(self) -> None:
        if self._asking and self._asking.done():
            (trial,), self._asking = self._asking.result(), None
            self._tell_progress()
            self._proposals.publish(diagnostic_array(wire.encode_proposal(self._study.uuid, trial)))
            self._narrator.proposed()
        elif time.monotonic() >= self._look_at:  # `try`, `correct` and `confirm` write to the store themselves
            self._look_at, stored = time.monotonic() + LOOK_PERIOD, self._study.stored
            if self._told != (stored.trials, stored.requests, self._study.activity):
                self._tell_progress()

    def _propose(self) -> Answer:
        if self._study.finished:
            return False, "all trials are done"
        # Unlike `ask`, this puts no open trial off. Only the trial manager knows whether that has begun.
        self._asking = self._asking or self._thinker.submit(self._study.ask_batch, 1)
        return True, "the trial will be on `proposal`"

    def _hurry(self) -> Answer:
        self._study.hurry()
        return True, "a proposal that is under way does without its fit"

    def _hear_result(self, message: DiagnosticArray) -> None:
        try:
            result = wire.decode_result(wire.read_statuses(message))
        except (ValueError, TypeError) as error:
            log.warning("optimizer: ignored a result that it cannot read: %s", error)
            return
        if self._study.record(result):
            self._narrator.ended(self._study.trial(result.trial_id))
        if result.uuid == self._study.uuid:
            self._tell_progress(result.trial_id)

    def _note(self, fields: dict[str, Any]) -> Answer:
        self._study.note(fields["trial"], str(fields["text"]))
        return True, ""

    def _tell_progress(self, answered: int | None = None) -> None:
        stored = self._study.stored
        self._told = (list(stored.trials), list(stored.requests), self._study.activity)
        progress = wire.Progress(
            stored.uuid,
            stored.remaining,
            [trial.id for trial in stored.trials if trial.state == "open"],
            answered,
            not any(trial.id == answered and trial.state != "void" for trial in stored.trials),
            stored.superseded,
            self._study.activity,
        )
        self._progress.publish(String(data=json.dumps(asdict(progress))))


def serve(process: Process) -> None:
    study = Study.open(process.study_folder())
    if study.config.backend.runs_policy and not study.config.backend.lock_step:
        os.nice(NICENESS)  # this thread, and the one that it starts to fit in
    # The launcher has already described the simulation that the other thread loads.
    log.addFilter(lambda record: record.levelno > logging.INFO or record.threadName == "MainThread")
    optimizer = Optimizer(process, study)
    with study:
        while not process.lifetime.over:
            process.spin(POLL)
            optimizer.step()
