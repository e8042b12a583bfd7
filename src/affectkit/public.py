"""What makes a function public: its full signature and docstring, and messages for Python.

Messages are written once, with the command line's flags. Here, on their way out of a call from
Python, the flags become keywords.
"""

import re
import shlex
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from inspect import Parameter, Signature, cleandoc, currentframe, signature
from os import PathLike
from pathlib import Path, PurePath
from textwrap import indent, wrap
from traceback import walk_stack
from types import NoneType
from typing import Any, ParamSpec, TypeVar, cast, get_args, get_origin, is_typeddict

from affectkit import keywords
from affectkit.errors import InputError, suggest

P = ParamSpec("P")
T = TypeVar("T")

# The arguments of the call from Python that is running, or that the command line made the call.
_call: ContextVar[Mapping[str, Any] | None] = ContextVar("call", default=None)
_FROM_SHELL: Mapping[str, Any] = {}

_SHARED = {
    name: kind
    for group in filter(is_typeddict, vars(keywords).values())
    for name, (kind, _) in keywords.described(group).items()
}
_SWITCHES = {"quick", "loop", "clear", *(name for name in _SHARED if _SHARED[name] is bool)}
_NAMED = ("target", "model", "out", "test", "results", "outcome", "experts", "table")
_KEYWORDS = {keywords.flag_of(name): name for name in (*_SHARED, *_SWITCHES, *_NAMED, "speed")}
_TOLD = ("notes", "warnings", "problems", "reason")
# What a message may advise as a value, besides what has a digit or a sign in it.
_VALUES = {"none", "baseline", "average", "cpu", "cuda", "order", "ivt", "idt"}
_VALUE = r"'[^']*'|[^\s`]*[^\s`.,:;)]"
_PARTS = re.compile(
    r"""
    affectkit\ (?P<command>train|calibrate)\ (?P<words>[A-Z].*--out\ [A-Z]+)
    | `affectkit\ (?P<function>check|init|train|replay)`
    | (?<![^\s(])(?P<flag>--[a-z][a-z-]*)(?![\w/\\=-]|\.\w)
    | (?<!\w)'[^'\n]*'                                       # Users' text is in quotes,
    | [^\s`]*[/\\](?:(?![.,:;]\s)[^\n])*?\.\w{2,7}\b       # or is the path of a file.
    """,
    re.VERBOSE,
)


class _Brief(Signature):
    """A signature that `help` shows without the modules of its types."""

    def format(self, **_: Any) -> str:
        return str(self)

    def __str__(self) -> str:
        plain = str(
            Signature(list(self.parameters.values()), return_annotation=self.return_annotation)
        )
        return re.sub(r"ForwardRef\('([\w.]+)'\)|\b[a-z_.]+\.(?=[A-Z])", r"\1", plain)


def public(options: Any = None) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Spell out a function's `**options`, with the defaults of this class, and refuse others."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        own = signature(function)
        named = [one for one in own.parameters.values() if one.kind is not one.VAR_KEYWORD]
        rest = own.parameters.get("options")
        shared = keywords.described(get_args(rest.annotation)[0]) if rest else {}
        added = [
            Parameter(
                name, Parameter.KEYWORD_ONLY, default=_default(options, name), annotation=kind
            )
            for name, (kind, _) in shared.items()
        ]
        whole = _Brief([*named, *added], return_annotation=own.return_annotation)
        names = [name for name in whole.parameters if name != "self"]
        # The manual's builder looks through a wrapper, so the function itself gets these.
        texts = {name: f"{about.text} {about.python}" for name, (_, about) in shared.items()}
        function.__doc__ = _documented(function.__doc__ or "", names, keywords.PARAMETERS | texts)
        function.__signature__ = whole  # type: ignore[attr-defined]

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            for name in (name for name in kwargs if name not in names):
                raise InputError(f"{function.__name__}: unknown '{name}'. {suggest(name, names)}")
            arguments = {
                name: _with_home(value, whole.parameters[name])
                for name, value in whole.bind(*args, **kwargs).arguments.items()
                if value is not None or name not in shared  # None asks for an option's default.
            }
            with speaking_python(arguments):
                result = cast(Any, function)(**arguments)
                if isinstance(result, Generator):
                    return cast(T, _each(result, arguments))
                return with_keywords(result)

        return call

    return decorate


def _with_home(value: Any, parameter: Parameter) -> Any:
    """Expand ~ in a path, as a shell would have, and refuse an object where only a path serves."""
    kinds = tuple(get_origin(one) or one for one in get_args(parameter.annotation))
    if Path not in kinds:
        return value
    if isinstance(value, str | PathLike):
        path = Path(value)
        return path.expanduser() if path.parts[:1] == ("~",) else value
    if Sequence in kinds and isinstance(value, list | tuple):
        return [_with_home(one, parameter) for one in value]
    if all(isinstance(one, type) for one in kinds) and not isinstance(value, kinds):
        others = (one.__name__ for one in kinds if one not in (Path, str, NoneType))
        raise InputError(
            f"`{parameter.name}` takes {' or a '.join(['a path', *others])}, and not this "
            f"{type(value).__name__}."
        )
    return value


def _default(options: Any, name: str) -> Any:
    if options and name in options.model_fields:
        return options.model_fields[name].default
    return False if name in _SWITCHES else None


def _documented(docstring: str, names: list[str], texts: Mapping[str, str]) -> str:
    """List every parameter in order, in the docstring's own words or else the shared ones."""
    if not names or not docstring:
        return docstring
    head, *sections = re.split(r"\n\n(?=\w[\w ]*\n---)", cleandoc(docstring))
    own = sections.pop(0) if sections and sections[0].startswith("Parameters") else ""
    texts = {**texts, **dict(re.findall(r"^(\w+)\n((?: .*\n?)+)", own, re.MULTILINE))}
    entries = [
        f"{name}\n" + indent("\n".join(wrap(" ".join(texts[name].split()), 84)), "    ")
        for name in names
    ]
    return "\n\n".join([head, "\n".join(["Parameters", "----------", *entries]), *sections])


@contextmanager
def speaking_python(arguments: Mapping[str, Any]) -> Iterator[None]:
    """Run a call with these arguments. Its errors name keywords, unless a command made it."""
    outer = _call.get()
    token = _call.set(arguments if outer is None else outer)
    try:
        yield
    except InputError as error:
        error.args = (in_keywords(str(error)),)
        raise
    finally:
        _call.reset(token)


@contextmanager
def speaking_shell() -> Iterator[None]:
    """Run a command, whose messages keep their flags."""
    token = _call.set(_FROM_SHELL)
    try:
        yield
    finally:
        _call.reset(token)


def _each(items: Generator[Any, None, None], arguments: Mapping[str, Any]) -> Iterator[Any]:
    """A generator runs after its call has ended, so each step counts as that call again."""
    with closing(items):
        while True:
            with speaking_python(arguments):
                if (item := next(items, None)) is None:
                    return
                item = with_keywords(item)
            yield item


def warn(text: str, category: type[Warning]) -> None:
    """Warn at the line of the user's own code."""
    ours = str(PurePath(__file__).parent)
    files = (frame.f_code.co_filename for frame, _ in walk_stack(currentframe()))
    level = next((at for at, file in enumerate(files, start=1) if not file.startswith(ours)), 1)
    warnings.warn(text, category, stacklevel=level)


def with_keywords(result: Any) -> Any:
    """A result whose notes, warnings, problems and reason name keywords."""

    def worded(one: Any) -> Any:
        if isinstance(one, str):
            return in_keywords(one)
        if hasattr(one, "text"):
            return one._replace(text=in_keywords(one.text))
        return type(one)(map(worded, one))

    told = {name: getattr(result, name, None) for name in _TOLD}
    told = {name: some for name, some in told.items() if isinstance(some, str | list | tuple)}
    if not (changed := {name: new for name in told if (new := worded(told[name])) != told[name]}):
        return result
    return result._replace(**changed) if hasattr(result, "_replace") else replace(result, **changed)


def in_keywords(message: str) -> str:
    """Restate a message for the call that is running. Users' own text stays as it is.

    >>> with speaking_python({"hold_out": "site"}):
    ...     print(in_keywords("--hold-out site is unknown. Give --window 2, or leave --set out."))
    hold_out='site' is unknown. Give window=2, or leave `sets` out.
    """
    arguments = _call.get()
    if arguments is None or arguments is _FROM_SHELL or not re.search("--|`affectkit", message):
        return message
    given = {name: list(_texts(value)) for name, value in arguments.items()}
    own = sorted((one for some in given.values() for one in some if " --" in one), key=len)
    parts, done = [], 0
    for found in _PARTS.finditer(message):
        covers = (one.span() for text in own for one in re.finditer(re.escape(text), message))
        if found.start() < done or any(start <= found.start() < end for start, end in covers):
            continue
        text, length = _restated(found, given)
        parts += [message[done : found.start()], text]
        done = found.end() + length
    return "".join([*parts, message[done:]])


def _restated(found: re.Match[str], given: Mapping[str, list[str]]) -> tuple[str, int]:
    """The Python for one part of a message, and how much of what follows it that takes in."""
    if found["command"]:
        first, *pairs = re.split(r" (?=--)", found["words"])
        flags = (shlex.split(pair) for pair in pairs)
        words = [*first.split(), *(_set(_KEYWORDS.get(flag, flag), one) for flag, one in flags)]
        return f"ak.{found['command']}({', '.join(words)})", 0
    if found["function"]:
        return f"`ak.{found['function']}`", 0
    if (keyword := _KEYWORDS.get(found["flag"])) is None:
        return found[0], 0
    if keyword in _SWITCHES:
        return f"{keyword}=True", 0
    after = found.string[found.end() :]
    typed = (
        one
        for one in given.get(keyword, ())
        if re.match(rf" {re.escape(one)}(?:[.:,]?\s|$)", after)
    )
    word = re.match(rf" ({_VALUE})", after)
    is_value = word and (word[1] in _VALUES or re.search(r"[\d=:'<>]", word[1]))
    if value := max(typed, key=len, default=None) or (word and is_value and word[1]):
        return _set(keyword, value.removeprefix("'").removesuffix("'")), len(value) + 1
    return f"`{keyword}`", 0


def _set(keyword: str, value: str) -> str:
    is_bare = re.fullmatch(r"-?[\d.]+|MODEL|OWN", value)
    return f"{keyword}={value if is_bare else repr(value)}"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str | PurePath):
        yield str(value)
    elif isinstance(value, list | tuple):
        yield from (text for one in value for text in _texts(one))
