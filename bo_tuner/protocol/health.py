"""The `controller/health` topic, as JSON: our controller's heartbeat."""

from pydantic import BaseModel

HEALTH_PERIOD = 0.02  # s


class Health(BaseModel):
    """The controller's mode, and how many ticks of its present run came in time."""

    mode: str  # running, damping or zero
    run: str = ""  # new with each start
    fault: str = ""
    ticks_due: int = 0
    ticks_on_time: int = 0
