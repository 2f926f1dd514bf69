"""Commands that run trials: run, rehearse and confirm."""

import os
import shlex
import signal
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from bo_tuner.cli.options import Folder, Namespace, Out, takes_study
from bo_tuner.config import NAMESPACE, StudyConfig
from bo_tuner.core import BoTunerError, InputError
from bo_tuner.system import HeldFolder, Lifetime, lock, log, relayed_output

commands = typer.Typer()

Domain = Annotated[
    int | None, typer.Option(min=0, max=232, help="The ROS domain of a simulated study. Left out: an empty one.")
]
RemoteGuard = Annotated[bool, typer.Option("--remote-guard", help="Start no guard: one runs on the robot.")]

EARLIER_MANAGER_PATIENCE = 15.0  # s


@commands.command()
@takes_study
def run(
    config: StudyConfig,
    out: Out,
    namespace: Namespace = NAMESPACE,
    domain: Domain = None,
    remote_guard: RemoteGuard = False,
) -> None:
    """Start the ROS 2 nodes, and tune until all trials are done."""
    _run(config, out, namespace, domain, remote_guard)


@commands.command()
@takes_study
def rehearse(config: StudyConfig, out: Out) -> None:
    """Run the study on its simulated robot: one process, no ROS, full speed."""
    from bo_tuner.study import rehearsal
    from bo_tuner.study.study import Study

    with Study.open(out, rehearsal.as_rehearsal(config)) as study:
        rehearsal.rehearse(study)
    _summarise(out)


@commands.command()
def confirm(
    folder: Folder,
    count: Annotated[int, typer.Option("-n", min=1, max=100, help="How many times.")] = 3,
    namespace: Namespace = NAMESPACE,
    domain: Domain = None,
    remote_guard: RemoteGuard = False,
) -> None:
    """Run the best parameters a few more times, to see that they were not lucky. A running study does so next."""
    from bo_tuner.study import rehearsal
    from bo_tuner.study.study import Study, is_running

    with Study.join(folder) as study:
        log.info("Confirming the parameters of trial %d.", study.confirm(count).id)
        config = study.config
    if is_running(folder):
        log.info("The running study does so next.")
        return
    if config.source.rehearsal:
        with Study.open(folder) as study:
            rehearsal.rehearse(study)
        _summarise(folder)
    else:
        _run(config, folder, namespace, domain, remote_guard)


def _run(config: StudyConfig, folder: Path, namespace: str, domain: int | None, remote_guard: bool) -> None:
    from bo_tuner.ros.environment import mark_simulated, private_domain, require_ros
    from bo_tuner.ros.launcher import node_names, run_nodes
    from bo_tuner.study.preflight import check_runnable
    from bo_tuner.study.store import RUN_LOCK, read_study

    require_ros()
    check_runnable(config)
    if domain is not None and config.backend.is_real:
        raise InputError("--domain is for simulated studies. A robot's domain is ROS_DOMAIN_ID")
    with ExitStack() as held:
        held.enter_context(lock(folder / RUN_LOCK))
        if _prepare(config, folder, namespace):
            from bo_tuner.ros.terminal import has_keyboard, operator_terminal

            output, place = held.enter_context(relayed_output()), HeldFolder(folder)
            if not config.backend.is_real:
                mark_simulated()
                log.info("Starting the nodes, on ROS_DOMAIN_ID=%d.", held.enter_context(private_domain(domain)))
            lifetime = Lifetime()
            keys = {"attend": held.enter_context(operator_terminal(namespace))} if has_keyboard() else {}
            if not keys and (config.backend.is_real or not config.resets_itself):
                log.info("To start a trial: ros2 service call %s/start std_srvs/srv/Trigger", namespace.rstrip("/"))
            run_nodes(node_names(config, remote_guard), folder, namespace, lifetime, output, **keys)
            if place.path != folder.resolve():
                log.info("%s was moved, and the study is now in %s.", folder, place.path)
                folder = place.path
            if read_study(folder).remaining:
                log.info("Ended. The same command resumes the study.")
                raise typer.Exit(128 + (lifetime.signal or signal.SIGTERM))
    _summarise(folder)


def _prepare(config: StudyConfig, folder: Path, namespace: str) -> bool:
    """Refuse whatever can be refused before a node starts. Returns whether any trial is left to run."""
    from bo_tuner.cli.check import check_live
    from bo_tuner.protocol.outbox import Outbox
    from bo_tuner.study.study import Study

    with Outbox(folder, EARLIER_MANAGER_PATIENCE):
        pass  # an orphaned trial manager has finished its stop, and left its last result
    with Study.open(folder, config) as study:
        if study.finished:
            return False
        if config.backend.is_real:
            check_live(config, namespace, show_all=False)
        if config.simulation:
            study.prepare()
    return True


def _summarise(folder: Path) -> None:
    from bo_tuner.cli.records import print_best
    from bo_tuner.study.store import read_study

    stored, name = read_study(folder), shlex.quote(os.fspath(folder))
    falls = sum(bool(trial.fell) for trial in stored.trials)
    unmet = f"; broke a requirement: {sum(bool(t.unmet) for t in stored.trials)}" * bool(stored.config.trial.require)
    log.info("\n%d trials done; falls: %d%s.", sum(trial.state == "done" for trial in stored.trials), falls, unmet)
    further = [
        f"bo-tuner report {name}",
        f"the same command with --trials {2 * stored.config.optimizer.trials}, to go on",
    ]
    try:
        print_best(folder, stored)
        further = [f"bo-tuner best {name} > best.yaml", f"bo-tuner confirm {name}", *further]
    except BoTunerError as error:
        log.warning("%s", error)
    log.info("\nNext:\n  %s", "\n  ".join(further))
