"""What the cost model raises on bad input."""


class CostModelError(ValueError):
    """Bad input. `level` and `field` name the level and the attribute at fault, where there is one."""

    def __init__(self, message: str, level: str | None = None, field: str | None = None) -> None:
        super().__init__(message)
        self.level = level
        self.field = field


class LimitError(CostModelError):
    """The input is well formed, but larger than the model takes."""


class InvalidMappingError(CostModelError):
    """A mapping breaks a rule of its architecture, or does not cover its workload."""


class NoValidMappingError(CostModelError):
    """The mapper found that every mapping breaks a rule. The message names the one to blame."""
