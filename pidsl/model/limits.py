"""The limits of a model's size. They lie above real use, and bound the time and memory of a job."""

from contextvars import ContextVar

from pidsl.model.errors import PidslError

MODEL_BYTES = 200_000
STATEMENT_CHARACTERS = 20_000  # of all statements together, without comments
NESTING = 50
QUANTITIES = 200
EXPONENT = 100  # largest power, and largest denominator of one
DIGITS = 400  # of an exact number's numerator or denominator
EXPANDED_TERMS = 5_000  # of one expression, multiplied out
RANK = 4
DEGREE = 12
ORDER = 8
POWERS = 10
ARGUMENTS = 3  # of an unknown function
FIT_UNKNOWNS = 50  # an unknown `per run` counts once
FIT_STATES = 20
FIT_SLOPES = 50_000_000  # measured values times fitted numbers
LIBRARY_TERMS = 20_000  # counted beforehand, so with those that turn out to be dependent
LIBRARY_PRODUCTS = 100_000  # products of fields and derivatives that a library may examine
MODEL_STEPS = 600_000  # of algebra, to check a model or one expression
LIBRARY_STEPS = 2_000_000  # of algebra, to size up a library, and for each of its terms


class Budget:
    """Refuses the work inside `with` once it has taken so many steps.

    Sizes alone cannot bound the time: a short line can multiply out for minutes. Steps are counted
    rather than timed, so the same input is refused on every machine. The outermost budget holds.
    """

    def __init__(self, steps: int, cause: str, hint: str = "") -> None:
        self.left, self.cause, self.hint = steps, cause, hint

    def __enter__(self) -> "Budget":
        self._token = _BUDGET.set(_BUDGET.get() or self)
        return self

    def __exit__(self, *_: object) -> None:
        _BUDGET.reset(self._token)


_BUDGET: ContextVar[Budget | None] = ContextVar("budget", default=None)


def spend(steps: int) -> None:
    """A step is about the work of handling one factor of one product."""
    if budget := _BUDGET.get():
        budget.left -= steps
        if budget.left < 0:
            raise PidslError(budget.cause, hint=budget.hint)


def model_budget() -> Budget:
    return Budget(MODEL_STEPS, "the expressions up to here are too large to multiply out")


def library_budget() -> Budget:
    return Budget(LIBRARY_STEPS, "this library is too large to list", "lower `degree` or `order`")
