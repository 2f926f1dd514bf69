"""The parts of `auto`. Users get all of them; the ablation benchmark turns them off one by one."""

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Design:
    fall_model: bool = True  # off: falls enter the cost model as penalties
    margin: bool = True  # the simulator's margin as the prior of the fall model
    gait: bool = True  # and its gait score
    luck: bool = True  # a network whose favourite rows fall is believed less, and a fall on the robot means less
    locality: bool = True  # even then, an outcome says something of the points right beside it
    simulated_cost: bool = True  # the simulator's cost as the prior of the cost model
    leaps: bool = True  # trials of rows that the simulator says are far cheaper than the best walk
    behaviour: bool = True  # kernels on the simulator's features
    fading: bool = True  # the hypothesis that the simulator is wrong
    progress: bool = True  # until something walks, learning from how late each fall came
    warp: bool = True
    trend: bool = True  # a quadratic trend under the cost model
    outliers: bool = True
    trust_region: bool = True
    exploration: bool = True  # trials far afield once the search near the best has stalled


DESIGN = Design()
PARTS = tuple(part.name for part in fields(Design))
