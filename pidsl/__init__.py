"""From quantities with units and a data file to the law behind the data.

    import pidsl
    [result] = pidsl.load("examples/burgers/burgers.pi").run()

Names are imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pidsl.api.builder import Builder as Builder
    from pidsl.api.export import load_results as load_results
    from pidsl.api.fits import FitResult as FitResult
    from pidsl.api.model import Model as Model
    from pidsl.api.model import load as load
    from pidsl.api.model import parse as parse
    from pidsl.api.progress import show_progress as show_progress
    from pidsl.api.results import Collapse as Collapse
    from pidsl.api.results import Discovery as Discovery
    from pidsl.api.results import ExtrapolationWarning as ExtrapolationWarning
    from pidsl.model.errors import PidslError as PidslError

__version__ = "0.1.0"
_HOMES = {
    "load": "api.model",
    "load_results": "api.export",
    "parse": "api.model",
    "show_progress": "api.progress",
    "Model": "api.model",
    "Builder": "api.builder",
    "Collapse": "api.results",
    "Discovery": "api.results",
    "FitResult": "api.fits",
    "ExtrapolationWarning": "api.results",
    "PidslError": "model.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pidsl' has no attribute {name!r}")
    return getattr(import_module(f"pidsl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext pidsl` adds the `%%pi` cell."""
    import_module("pidsl.integrations.ipython").register(shell)
