"""What reading some logs left out. It travels with the run, in `run.attrs`."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

if TYPE_CHECKING:
    import pandas as pd

# The one reason that does not make a bill partial: such a file cannot have held a request.
NOT_A_LOG = "not a log file"


class Omission(NamedTuple):
    file: str
    line: int | None  # None for a whole file, or a part of a document
    reason: str


class Omissions(tuple[Omission, ...]):
    def __deepcopy__(self, memo: Any) -> Self:
        return self  # pandas deep-copies attrs at every operation


def left_out(run: "pd.DataFrame") -> "pd.DataFrame":
    """The files and lines that `read_logs` could not use, and why."""
    import pandas as pd

    table = pd.DataFrame(list(run.attrs.get("left_out", ())), columns=list(Omission._fields))
    return table.astype({"file": "str", "line": "Int64", "reason": "str"})
