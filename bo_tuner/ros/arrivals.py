"""When a message arrived, for middleware that does not say."""

CLOCK_DRIFT = 1e-3  # as a share of the time that passes
CLOCK_STEP = 1_000_000_000  # ns; a message that seems this late was sent by a clock that was set back


class Arrivals:
    """A message is taken to have come as quickly as the quickest before it. Times are ns."""

    def __init__(self) -> None:
        self._quickest: int | None = None
        self._taken = 0

    def of(self, sent: int, taken: int) -> int:
        """`sent` is by the sender's clock, or 0. `taken` is by ours, and so is the result."""
        if not sent:
            return taken
        quickest = taken - sent if self._quickest is None else self._quickest + int(CLOCK_DRIFT * (taken - self._taken))
        self._quickest = quickest if 0 < taken - sent - quickest < CLOCK_STEP else taken - sent
        self._taken = taken
        return sent + self._quickest
