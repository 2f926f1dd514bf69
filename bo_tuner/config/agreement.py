"""What the sections of a study file must agree on."""

from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from bo_tuner.config.condition_section import VARIED_KEYS
from bo_tuner.config.robot_section import DisturbSection
from bo_tuner.config.section import error_cause, error_path, key_error
from bo_tuner.config.trial_section import STEP_LISTS, Step, TrialSection
from bo_tuner.config.yaml_document import KeyPath, dotted
from bo_tuner.core import InputError, suggest
from bo_tuner.core.expression import parse

if TYPE_CHECKING:
    from bo_tuner.config.study_file import StudyFile


def check_agreement(study: "StudyFile") -> None:
    """Raises the error of the key that is at fault."""
    if not study.space.dimensions:
        raise key_error(("parameters",), "nothing to tune: give one of them min and max, or choices")
    if study.robot and study.controller:
        raise key_error(("controller",), "give either controller or robot, not both")
    if study.simulation and study.simulation.fidelity and not study.robot:
        raise key_error(("simulation", "fidelity"), "this needs a robot section; else give a function")
    if study.robot and study.trial.steers:
        raise key_error(("trial", "speed"), "a `robot`'s policy takes a speed alone, and no turn or sideways")
    _check_places(study)
    _check_constraints(study)
    _check_fit(study)
    if study.baseline is not None:
        _check_baseline(study, study.baseline)
    if study.constraints and not len(study.space.anchors):
        remedy = "Check them, or give a baseline that does. For equal values use one parameter with `sets`"
        raise key_error(("constraints",), f"no point that was tried within the bounds meets them all. {remedy}")
    for name in study.conditions:
        _check_condition(study, name)


def with_steps_addressed(study: "StudyFile") -> TrialSection:
    """`trial`, in which each `set` step has its node."""
    usual, changed = study.controller and study.controller.node, {}
    tuned = {(each.node or usual, p.name): name for name, each in study.parameters.items() for p in each.places(name)}
    for key in STEP_LISTS:
        steps: list[Step] = getattr(study.trial, key)
        for index, step in enumerate(steps):
            if step.set and not (step.node or usual):
                raise key_error(("trial", key, index), "give its `node`, or the study a controller.node")
            for name in filter(None, (tuned.get((step.node or usual, place.name)) for place in step.places)):
                raise key_error(("trial", key, index), f"parameters.{name} sets that too")
        if any(step.set and not step.node for step in steps):
            changed[key] = [step.replace(node=step.node or usual) if step.set else step for step in steps]
    return study.trial.replace(**changed) if changed else study.trial


def _check_constraints(study: "StudyFile") -> None:
    for index, constraint in enumerate(map(parse, study.constraints)):
        if not constraint.is_comparison or not constraint.names:
            raise key_error(("constraints", index), f"'{constraint.text}' compares no parameters, as `kp >= kd` does")
        for name in constraint.names:
            if name not in study.parameters:
                raise key_error(("constraints", index), constraint.unknown(name, "parameter", study.parameters))
            if not study.parameters[name].is_number:
                raise key_error(("constraints", index), f"{name} is not one number, so it cannot be compared")


def _check_fit(study: "StudyFile") -> None:
    if study.simulation is None:
        return
    known = {name for each in study.conditions.values() for name in each.known if study.simulation.function}
    for name in study.simulation.unknowns:
        if name in study.parameters or name in known:
            cause = "a parameter has this name" if name in study.parameters else "a condition has this as `known`"
            raise key_error(("simulation", "unknowns", name), cause)
    loops, driven = study.simulation.pid, set[str]()
    for index, loop in enumerate(loops):
        place: KeyPath = ("simulation", "pid", *[index] * (len(loops) > 1))
        for key, name in loop.gains.items():
            if name not in study.parameters:
                raise key_error((*place, key), f"there is no parameter '{name}'. {suggest(name, study.parameters)}")
            if not study.parameters[name].is_number:
                raise key_error((*place, key), f"{name} is not one number")
        if loop.measured in driven:
            raise key_error((*place, "measured"), f"another loop controls {loop.measured} too")
        driven.add(loop.measured)
    for index, loop in enumerate(loops):
        if loop.reference in {name for other in loops for name in (other.measured, other.command)}:
            raise key_error(
                ("simulation", "pid", index, "reference"), "another loop drives this. Loops are independent"
            )


def _check_condition(study: "StudyFile", name: str) -> None:
    entry = study.conditions[name]
    for key in entry.changes:
        if not f"{key}.".startswith(tuple(f"{varied}." for varied in VARIED_KEYS)):
            cause = f"a condition cannot change this. It can: {', '.join(VARIED_KEYS)}"
            raise key_error(("conditions", name, "set", key), cause)
        if key.startswith("robot") and not study.robot:
            raise key_error(("conditions", name, "set", key), "this needs a robot section")
    for key in entry.known:
        if key in study.space.names:
            raise key_error(("conditions", name, "known", key), "this is a tuned parameter")
        if study.robot and key not in DisturbSection.model_fields:
            cause = f"a `robot` knows only the keys of robot.disturb. {suggest(key, DisturbSection.model_fields)}"
            raise key_error(("conditions", name, "known", key), cause)
    try:
        study.under(name)
    except ValidationError as error:
        detail = error.errors()[0]
        raise key_error(("conditions", name), f"{dotted(error_path(detail))}: {error_cause(detail)}") from None
    if study.optimizer.trials < len(study.conditions):
        raise key_error(("optimizer", "trials"), f"{len(study.conditions)} conditions need as many trials or more")


def _check_places(study: "StudyFile") -> None:
    setters: dict[tuple[str | None, str], dict[int | None, str]] = {}
    for name, entry in study.parameters.items():
        try:
            places = entry.places(name)
        except ValueError as error:
            raise key_error(("parameters", name), str(error)) from None
        node = entry.node or (study.controller.node if study.controller else None)
        for place in places:
            taken = setters.setdefault((node, place.name), {})
            clash = [n for at, n in taken.items() if at == place.element or None in (at, place.element)]
            if clash:
                raise key_error(("parameters", name), f"'{clash[0]}' sets {place.name} too")
            taken[place.element] = name


def _check_baseline(study: "StudyFile", baseline: dict[str, Any]) -> None:
    space = study.space
    for name, value in baseline.items():
        if name not in study.parameters:
            raise key_error(("baseline", name), f"not a parameter. {suggest(name, study.parameters)}")
        if space.fixed.get(name, value) != value:
            raise key_error(("baseline", name), f"{name} is fixed at {space.fixed[name]!r}")
    try:
        objection = space.objection(space.typed(baseline))
    except InputError as error:
        raise key_error(("baseline",), str(error)) from None
    if objection:
        raise key_error(("baseline", objection[0]), objection[1])
