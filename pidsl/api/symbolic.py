"""The answers that need no data, as sympy objects."""

from typing import Any

import sympy as sp

from pidsl.api.display import Displayed
from pidsl.language.checker import Checker
from pidsl.language.python import as_node
from pidsl.model import limits
from pidsl.model.model import Model
from pidsl.model.symbols import sympy_powers, to_sympy
from pidsl.results.library import LibraryRecord
from pidsl.symbolic import basis
from pidsl.symbolic.library.reasons import explain
from pidsl.symbolic.scaling import Scaling


class Basis(Displayed, dict[sp.Symbol, sp.Expr]):
    """Each group's symbol, and the product that it stands for."""

    def __init__(self, model: Model, record: basis.Basis) -> None:
        dict.__init__(self, {sp.Symbol(g.name): sympy_powers(g.powers) for g in record.groups})
        self.model, self.record, self.notes = model, record, record.notes


class Scaled(Displayed):
    """Dimensionless equations, in which each variable stands for itself over its scale."""

    def __init__(self, model: Model, record: Scaling) -> None:
        self.model, self.record, self.notes = model, record, record.notes
        self.groups = {sp.Symbol(g.name): sympy_powers(g.powers) for g in record.groups}
        self.scales = {sp.Symbol(name): sympy_powers(s) for name, s in record.scales.items()}
        self.equations = [
            sp.Eq(*(to_sympy(side, model.axes) for side in sides), evaluate=False)
            for sides in record.equations
        ]


class Library(Displayed, LibraryRecord):
    def why(self, term: Any) -> str:
        """Whether a term, whole or one component, is in the library, and if not, why."""
        checked = Checker(self.model, mirrors=False).expression(as_node(term))
        with limits.library_budget():
            return explain(self.generator, self.terms, checked)
