"""What a `data` line says."""

from dataclasses import dataclass, field

from pidsl.model.errors import Span


@dataclass(frozen=True)
class Steps:
    """A coordinate that the file lacks: `x = 0 step 0.1`, in the declared unit."""

    start: float
    step: float


@dataclass(frozen=True)
class Comparison:
    """A name against a number, a text or, if `named`, another name."""

    name: str
    sign: str  # one of = != < <= > >=
    value: float | str
    named: bool = False

    def names(self) -> list[str]:
        return [self.name, str(self.value)] if self.named else [self.name]

    def comparisons(self) -> list["Comparison"]:
        return [self]

    def __str__(self) -> str:
        if not isinstance(self.value, str):
            return f"{self.name} {self.sign} {self.value:.15g}"
        return f"{self.name} {self.sign} " + (self.value if self.named else f'"{self.value}"')


@dataclass(frozen=True)
class Junction:
    word: str  # "and" or "or"
    parts: tuple["Criterion", ...]

    def names(self) -> list[str]:
        return [name for part in self.parts for name in part.names()]

    def comparisons(self) -> list[Comparison]:
        return [test for part in self.parts for test in part.comparisons()]

    def __str__(self) -> str:
        return "(" + f" {self.word} ".join(map(str, self.parts)) + ")"


Criterion = Comparison | Junction


@dataclass(frozen=True)
class Source:
    path: str
    by: tuple[str, ...] = ()  # the columns or dimensions that tell runs apart
    axes: tuple[str, ...] = ()  # the order of an array's axes; a vector's name marks components
    sheet: str | int | None = None  # of a workbook; numbers count from 1
    columns: tuple[str, ...] = ()  # the names of the columns of a table with no header
    bindings: tuple[tuple[str, str | Steps], ...] = ()  # a model's name, and its name in the file
    units: tuple[tuple[str, str], ...] = ()  # a model's name, and a unit that overrules the file's
    where: tuple[Criterion, ...] = ()  # all must hold
    along: str | None = None  # the axis of which each file is one value
    missing: tuple[float | str, ...] = ()  # what stands for a gap, as the file holds it
    span: Span | None = field(default=None, compare=False)

    @property
    def guesses_markers(self) -> bool:
        """`missing ""` says that no number stands for a gap, unless it is listed too."""
        return "" not in self.missing
