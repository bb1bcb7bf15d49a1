"""Steps that learn from each column by itself."""

import inspect
from typing import Any

from fsteps.core.columns import Name
from fsteps.core.step import Context, Step
from fsteps.core.table import Table


class LearnsByColumn(Step, case_weights="needless", sees="each_column"):
    """Its `learn` declares that it uses case weights by taking a second argument, `weights`."""

    def __init_subclass__(cls, **options: Any) -> None:
        if "learn" in vars(cls):
            takes_weights = "weights" in inspect.signature(cls.learn).parameters
            cls.case_weights = "used" if takes_weights else "refused"
        super().__init_subclass__(**options)

    def learn(self, *arguments: Any, **named: Any) -> dict[str, Any]:
        return {}

    def learned_from(self, values: Any, table: Table) -> dict[str, Any]:
        if self.case_weights == "used":
            return self.learn(values, weights=table.weights)
        return self.learn(values)

    def learns_from(self, columns: list[Name], context: Context) -> list[Name]:
        return columns
