"""Several answers of one model as one text, and saved results back again."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pidsl.api.display import page_of
from pidsl.api.files import Place
from pidsl.model.errors import PidslError


def to_latex(answers: Sequence[Any], components: bool = False, document: bool = True) -> str:
    """A document with tables and notes, or only its body."""
    from pidsl.present.latex import as_body, as_document

    return (as_document if document else as_body)([page_of(a, components) for a in answers])


def to_html(results: Sequence[Any], components: bool = False) -> str:
    """One page with the laws, their plots and the model. It needs no other file."""
    from pidsl.present.plots import figures
    from pidsl.present.report import as_report

    return as_report([(page_of(result, components), figures(result)) for result in results])


def to_json(results: Sequence[Any]) -> str:
    from pidsl.present.saved import as_json

    return as_json(results)


def load_results(path: Place) -> list[Any]:
    """The results that `save` or `pidsl run --json` wrote. Their data is not needed."""
    from pidsl.api.results import publish
    from pidsl.language.build import build_model
    from pidsl.present.saved import from_json

    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise PidslError(f"cannot read {path}: {error.strerror}") from None
    return [publish(record) for record in from_json(content, str(path), build_model)]
