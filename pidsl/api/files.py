"""Output files: refused before the work if they cannot be written, then written whole."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from pidsl.model.errors import PidslError
from pidsl.model.model import Model

Place = str | os.PathLike[str]
# How a file of each kind of output starts.
KINDS = {
    "JSON results": re.compile(rb'\{\s*"format": ?"pidsl-results"'),
    "HTML": re.compile(rb"<!DOCTYPE html", re.I),
    "LaTeX": re.compile(rb"(%.*\n\s*)*\\(documentclass|providecommand)"),
}


@contextmanager
def _draft(path: Place) -> Iterator[Path]:
    """A file beside `path` that is removed afterwards, whatever happens."""
    draft = Path(os.path.realpath(path)).parent / f".pidsl-{uuid4().hex}"
    try:
        yield draft
    except OSError as error:
        raise PidslError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _inputs(model: Model, data: Sequence[str]) -> Iterator[Path]:
    from pidsl.data.files import find

    yield model.folder / Path(model.file).name
    yield Path(model.file)
    patterns = [(source.path, model.folder) for source in model.sources]
    for pattern, folder in [*patterns, *((path, Path()) for path in data)]:
        with suppress(PidslError):  # the run itself reports missing data
            yield from find(pattern, folder).values()


def check_outputs(outputs: Mapping[str, Place], model: Model, data: Sequence[str] = ()) -> None:
    """Each kind of output replaces only a file of that kind, or an empty one."""
    paths = list(outputs.values())
    inputs = [path for path in _inputs(model, data) if os.path.exists(path)] if paths else []
    places = [Path(os.path.realpath(path)) for path in paths]
    for kind, path, place in zip(outputs, paths, places):
        around = [p for p in (place, *place.parents) if os.path.exists(p)]
        if place.suffix == ".pi" or any(p.samefile(source) for p in around for source in inputs):
            raise PidslError(f"writing {path} could overwrite a model or its data")
        if places.count(place) > 1:
            raise PidslError(f"{path} is named for two outputs")
        with _draft(path) as draft:
            if os.path.exists(path) and not (place.is_file() and os.access(place, os.W_OK)):
                raise PidslError(f"cannot write {path}: it is not a file that may be replaced")
            if os.path.exists(path) and (start := _start(place)) and not KINDS[kind].match(start):
                hint = "name another file, or remove this one first"
                raise PidslError(f"{path} holds no {kind}, so it is not replaced", hint=hint)
            draft.touch()


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 16).lstrip()


def write(path: Place, text: str, replace: bool = True) -> None:
    place = os.path.realpath(path)
    with _draft(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        if not replace:
            Path(place).touch(exist_ok=False)
        if os.path.exists(place):
            shutil.copymode(place, draft)
        draft.replace(place)
