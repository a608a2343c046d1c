"""What every public object can do: print as text, as LaTeX, and as mathematics in a notebook."""

import sys
from os import PathLike
from typing import TYPE_CHECKING, Any

from pidsl.model.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pidsl.present.page import Page


def _for_console(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def has_unicode() -> bool:
    return _for_console("∇ρ") == "∇ρ"


class Displayed:
    def __str__(self) -> str:
        return _for_console(self.text(ascii=not has_unicode()))

    def __repr__(self) -> str:
        from pidsl.present.text import as_line

        page = page_of(self)
        return _for_console(f"<{page.title}: {as_line(page) or 'none'}>")

    def text(self, components: bool = False, ascii: bool = False) -> str:
        """What `print` shows. With `ascii`, formulas are spelt as in a model."""
        from pidsl.present.text import as_text

        return as_text(page_of(self, components), ascii)

    def latex(self, components: bool = False, document: bool = False) -> str:
        """Mathematics without $ signs, or a whole document with tables and notes."""
        from pidsl.present.latex import as_document, as_math

        page = page_of(self, components)
        return as_document([page]) if document else as_math(page)

    def _repr_latex_(self) -> str:
        from pidsl.present.latex import as_math

        return f"$\\displaystyle {as_math(page_of(self), notes=True)}$"


class Result(Displayed):
    """What a `collapse`, a `discover` or a `fit` gives."""

    model: Model

    def plot(self: Any) -> list["Figure"]:
        """Its figures. None of them is registered with pyplot."""
        from pidsl.present.figures import as_figure
        from pidsl.present.plots import figures

        return [as_figure(self.model, panels) for panels in figures(self)]

    def to_json(self: Any) -> str:
        """The text that `save` writes and `pidsl run --json` prints."""
        from pidsl.present.saved import as_json

        return as_json([self])

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as JSON, for `pidsl.load_results`."""
        from pidsl.api.files import check_outputs, write

        check_outputs({"JSON results": path}, self.model)
        write(path, self.to_json())


class Shown(Displayed):
    """An answer that is only for reading."""

    def __init__(self, page: "Page") -> None:
        self.page = page


def page_of(subject: Any, components: bool = False) -> "Page":
    """The kinds that need no sympy come first, so that they do not import it."""
    from pidsl.present import symbolic

    if isinstance(subject, Shown):
        return subject.page
    record = getattr(subject, "record", subject)
    if isinstance(record, Model):
        return symbolic.model_page(record, components)

    from pidsl.present.fits import fit_page
    from pidsl.results.fit import FitRecord

    if isinstance(record, FitRecord):
        return fit_page(record, components)

    from pidsl.present.collapses import collapse_page
    from pidsl.present.laws import discovery_page
    from pidsl.results.collapse import CollapseRecord
    from pidsl.results.library import LibraryRecord
    from pidsl.symbolic.basis import Basis
    from pidsl.symbolic.scaling import Scaling

    match record:
        case Basis():
            return symbolic.basis_page(subject.model, record)
        case Scaling():
            return symbolic.scaling_page(subject.model, record, components)
        case LibraryRecord():
            return symbolic.library_page(record, components)
        case CollapseRecord():
            return collapse_page(record)
    return discovery_page(record, components)
