"""A trial's `set` steps, with the values that their nodes will take, and the steps that undo them."""

from bo_tuner.config import STEP_LISTS, NodeValues, Step, TrialSection
from bo_tuner.supervise.requests import TYPED, Requests, typed_values
from bo_tuner.supervise.tasks import Task

RESTORED_LISTS = ("on_reset", "on_start")  # the others run while or after the robot gets its originals back


def with_sets_resolved(requests: Requests, rules: TrialSection, timeout: float) -> Task[TrialSection]:
    """The undoing ends `on_stop`, so it is repeated and guarded as any stop is. What `on_stop` itself sets stands."""
    names: dict[str, dict[str, None]] = {}
    for step in rules.all_steps:
        for place in step.places:
            names.setdefault(step.node or "", {})[place.name] = None
    originals: NodeValues = {}
    for node, of_node in names.items():
        originals[node] = yield from requests.read(node, list(of_node), timeout)
    held, lists = dict(originals), {key: list(getattr(rules, key)) for key in STEP_LISTS}
    undone: NodeValues = {}
    for key, steps in lists.items():
        for index, step in enumerate(steps):
            if step.node:
                values = typed_values(step.node, held[step.node], step.places)
                held[step.node], steps[index] = held[step.node] | values, step.replace(set=values, type=TYPED)
                if key in RESTORED_LISTS:
                    undone.setdefault(step.node, {}).update({name: originals[step.node][name] for name in values})
                for name in values if key == "on_stop" else ():
                    undone.get(step.node, {}).pop(name, None)
    lists["on_stop"] += [Step(set=values, node=node, type=TYPED) for node, values in undone.items() if values]
    return rules.replace(**lists)
