"""Open what a model's data lines name, or what a caller passes in their place."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pidsl.data import files
from pidsl.data.binding import Binder
from pidsl.data.layout import EmptyTableError, Request
from pidsl.data.objects import from_object
from pidsl.data.patterns import Origin, origins
from pidsl.data.series import lightened
from pidsl.data.store import Store, listing
from pidsl.model.errors import PidslError, located
from pidsl.model.model import Model
from pidsl.model.progress import tracked
from pidsl.model.sources import Source
from pidsl.model.wording import counted


def open_sources(model: Model, data: Any, every_row: bool = False) -> list[list[Binder]]:
    """The stores of each data line, or those that the caller passed."""
    if data is not None:
        source = _as_one(model)
        return [
            _passed(model, replace(source, where=(), along=None) if every_row else source, data)
        ]
    if not model.sources:
        hint = 'add a line such as data "table.csv", or pass the data from Python'
        raise PidslError(f"{model.file} names no data", hint=hint)
    lines = []
    for source in model.sources:
        with located(source.span):
            paths = files.find(source.path, model.folder)
        places = origins(source.path, list(paths), bool(source.along))
        stores = _stores(model, source, paths, strict=True).items()
        lines.append([Binder(model, source, store, True, places[label]) for label, store in stores])
    return lines


def _as_one(model: Model) -> Source:
    """The clauses of all data lines. Lines that choose different rows choose none of other data."""
    first = lambda key: next(filter(None, (getattr(line, key) for line in model.sources)), None)
    said: dict[str, Any] = {key: v for key in ("by", "axes", "sheet", "along") if (v := first(key))}
    for key in ("bindings", "units", "missing"):
        said[key] = tuple(item for line in model.sources[::-1] for item in getattr(line, key))
    wheres = {line.where for line in model.sources} - {()}
    return Source("", where=wheres.pop() if len(wheres) == 1 else (), **said)


def _passed(model: Model, source: Source, data: Any) -> list[Binder]:
    """A pattern or a list is a series of frames if its items lack the axis that `along` names."""
    many = isinstance(data, list | tuple)
    if many and not data:
        raise PidslError("the list of data is empty")
    binders = []
    for number, item in enumerate(data if many else [data]):
        if isinstance(item, str | os.PathLike):
            pattern, paths = os.fspath(item), files.find(os.fspath(item), Path())
            stores = _stores(model, source, paths, strict=False)
        else:
            pattern = f"data[{number}]" if many else "the data"
            paths, stores = {"": Path()}, {"": from_object(item, pattern)}
        framed = source if len(paths) > 1 else replace(source, along=None)
        places = origins(pattern, list(paths), bool(framed.along))
        for label, store in stores.items():
            origin = replace(places[label], aliases=frozenset()) if label else Origin(str(number))
            binders.append(Binder(model, framed, store, False, origin))
    if source.along and many and not any(b.source.along or b.label(source.along) for b in binders):
        frame = lambda index: Origin(series="the data", index=index, number=index)
        return [Binder(model, source, b.store, False, frame(i)) for i, b in enumerate(binders)]
    return binders


def _stores(model: Model, source: Source, paths: dict[str, Path], strict: bool) -> dict[str, Store]:
    bound = (word for _, word in source.bindings if isinstance(word, str))
    request = Request(source, [*model.quantities, *model.owners, *bound])
    stores: dict[str, Store] = {}
    empty: list[str] = []
    for label, path in tracked(paths.items(), "files", total=len(paths)):
        try:
            store = _read(model, path, label, request, strict)
        except EmptyTableError:
            if len(empty) == len(paths) - 1:
                raise
            empty.append(label)
            continue
        if stores and source.along:
            again = partial(files.read, path.absolute(), label, request)
            store = lightened(store, next(iter(stores.values())), len(paths), again)
        stores[label] = store
    if empty:
        label, store = next(iter(stores.items()))
        note = f"Skipped {counted(len(empty), 'file')} with no rows: {listing(empty, 3)}."
        stores[label] = replace(store, notes=(*store.notes, note))
    return stores


def _read(model: Model, path: Path, label: str, request: Request, strict: bool) -> Store:
    try:
        return files.read(path, label, request)
    except PidslError:
        # A file that replaces the model's own needs its `columns` only if it has no header.
        columns = next((source.columns for source in model.sources if source.columns), ())
        if strict or not columns:
            raise
        return files.read(
            path, label, Request(replace(request.source, columns=columns), request.wanted)
        )
