"""What the operator must be told, and be waited for, when trials move from one condition to another."""

from bo_tuner.config import StudyConfig


class ConditionChanges:
    """The operator may have set up any condition that was offered, even if its trial never ran."""

    def __init__(self, config: StudyConfig) -> None:
        self._prompts = {name: each.prompt.strip().rstrip(".") for name, each in config.conditions.items()}
        self._offered: str | None = None
        self._left: str | None = None  # the one before, until a trial has started

    def offer(self, condition: str | None) -> bool:
        """Returns whether a person must act first: to set this condition up, or to undo the last."""
        if condition == self._offered:
            return False
        self._left, self._offered = self._offered, condition
        return any(self._prompts.get(name or "") for name in (self._left, condition))

    def note_start(self) -> None:
        self._left = None

    @property
    def prompt(self) -> str:
        """The sentence that goes before the call to start. Empty without conditions."""
        if self._offered is None:
            return ""
        heading = f"Change the condition from {self._left} to" if self._left else "Condition"
        return ": ".join(filter(None, [f"{heading} {self._offered}", self._prompts.get(self._offered)])) + ". "
