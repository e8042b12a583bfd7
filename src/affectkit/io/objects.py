"""Records, tables and arrays as the plain values of a bundle, and back. No code is stored.

Only the record types that a root type's annotations lead to can be built. A field with the
metadata `stored: False` is left out, and comes back as None.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from inspect import isabstract
from typing import Any, get_args, get_type_hints

import numpy as np
import pandas as pd

Records = Mapping[str, type]


def records_under(root: type) -> Records:
    """The dataclasses and named tuples that a `root` may hold, by name."""
    found: dict[str, type] = {}

    def visit(hint: Any) -> None:
        is_record = isinstance(hint, type) and (is_dataclass(hint) or hasattr(hint, "_fields"))
        if not is_record:
            inner = get_args(hint)
        elif hint.__name__ not in found:
            found[hint.__name__] = hint
            hints = get_type_hints(hint)
            inner = (*(hints[name] for name in _stored(hint)), *hint.__subclasses__())
        else:
            return
        for one in inner:
            visit(one)

    visit(root)
    return {name: kind for name, kind in found.items() if not isabstract(kind)}


def _stored(kind: Any) -> list[str]:
    if not is_dataclass(kind):
        return list(kind._fields)
    return [one.name for one in fields(kind) if one.metadata.get("stored", True)]


def to_plain(value: Any, records: Records) -> Any:
    """Anything but a JSON scalar or an array of numbers becomes [kind, content]."""

    def each(values: Any) -> list[Any]:
        return [to_plain(one, records) for one in values]

    if value is None or isinstance(value, str | int | float | np.generic):
        return value
    if records.get(name := type(value).__name__) is type(value):
        kept = {key: to_plain(getattr(value, key), records) for key in _stored(records[name])}
        every = [one.name for one in fields(records[name])] if is_dataclass(value) else ()
        return ["record", [name, dict.fromkeys(every) | kept]]
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "biuf":
            return value
        return ["array", [value.dtype.kind == "U", value.shape, each(value.flat)]]
    if isinstance(value, pd.DataFrame):
        columns = [column.array for _, column in value.items()]
        return ["frame", each([value.index, value.columns, columns])]
    if isinstance(value, pd.Index):
        levels = [value.get_level_values(at).array for at in range(value.nlevels)]
        return ["index", each([list(value.names), levels])]
    if isinstance(value, pd.Categorical):
        return ["categorical", each([value.codes, value.categories, value.ordered])]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        if not pd.api.types.is_string_dtype(value):
            return to_plain(value.to_numpy(), records)
        codes, texts = pd.factorize(pd.Series(value))
        return ["texts", [codes, list(texts)]]
    if isinstance(value, Mapping):
        return ["mapping", [each(value), each(value.values())]]
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", each(value)]
    raise TypeError(f"A {name} cannot be stored.")


def from_plain(stored: Any, records: Records) -> Any:
    def each(values: Any) -> list[Any]:
        return [from_plain(one, records) for one in values]

    if not isinstance(stored, list):
        return stored
    match stored:
        case ["record", [name, values]]:
            return records[name](**dict(zip(values, each(values.values()), strict=True)))
        case ["array", [is_text, shape, cells]]:
            array = np.fromiter(each(cells), object, len(cells)).reshape(shape)
            return array.astype(str) if is_text else array
        case ["frame", parts]:
            index, names, columns = each(parts)
            table = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(index)))
            return table.set_axis(index).set_axis(names, axis=1)
        case ["index", parts]:
            names, levels = each(parts)
            if len(levels) > 1:
                return pd.MultiIndex.from_arrays(levels, names=names)
            return pd.Index(levels[0], name=names[0])
        case ["categorical", parts]:
            return pd.Categorical.from_codes(*each(parts))
        case ["texts", [codes, texts]]:
            return np.array([*texts, None], object)[codes]
        case ["mapping", [keys, values]]:
            return dict(zip(each(keys), each(values), strict=True))
        case ["list", values]:
            return each(values)
        case ["tuple", values]:
            return tuple(each(values))
    raise ValueError("it holds something unknown")
