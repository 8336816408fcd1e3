"""Names a piece of work after all that decides its result, so that only equal work is reused."""

import hashlib
import inspect
import json
import sys
from collections.abc import Mapping
from functools import partial
from pickle import PicklingError
from types import CodeType, FunctionType
from typing import Any

import joblib
import msgspec
import numpy as np
from sklearn.base import BaseEstimator


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(describe(value), sort_keys=True).encode()).hexdigest()[:20]


def describe(value: Any, within: tuple[int, ...] = ()) -> Any:
    """The value as plain data. A library's code counts by its version, a user's by its content."""
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in within:
        return "itself"
    inner = partial(describe, within=(*within, id(value)))
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.size <= 32):
        return inner(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): inner(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, inner(value.co_consts)]
    if inspect.ismodule(value):
        return value.__name__
    if isinstance(value, type | FunctionType):
        return _describe_code(value, inner)
    return {"type": inner(type(value)), "state": inner(_state(value))}


def _state(value: Any) -> Any:
    if isinstance(value, BaseEstimator):
        return value.get_params(deep=False)
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    if isinstance(value, staticmethod | classmethod | property):
        return value.fget if isinstance(value, property) else value.__func__
    if hasattr(value, "__dict__") and _library(type(value)) in (None, "graftwork"):
        return vars(value)
    try:
        return joblib.hash(value)
    except (PicklingError, TypeError):  # an open file or a lock, which holds no setting
        return None


def _library(code: Any) -> str | None:
    """The installed package that a function or class comes from; None for a user's own."""
    package = str(code.__module__).partition(".")[0]
    if package == "graftwork" or package in sys.stdlib_module_names:
        return package
    file = str(getattr(sys.modules.get(package), "__file__", ""))
    if package != "__main__" and ("site-packages" in file or "dist-packages" in file):
        return f"{package} {getattr(sys.modules[package], '__version__', '')}"
    return None


def _describe_code(code: Any, inner: Any) -> Any:
    name = f"{code.__module__}.{code.__qualname__}"
    if library := _library(code):
        return " ".join([name, *library.split(" ")[1:]])
    if isinstance(code, type):
        own = {
            key: item
            for key, item in vars(code).items()
            if isinstance(item, FunctionType) or not key.startswith("__")
            if key != "_abc_impl" and not inspect.ismemberdescriptor(item)
        }
        content = [own, code.__bases__]
    else:
        read = {key: code.__globals__[key] for key in _names(code.__code__) & set(code.__globals__)}
        cells = [cell.cell_contents for cell in code.__closure__ or ()]
        content = [code.__code__, code.__defaults__, code.__kwdefaults__, cells, read]
    return f"{name} {digest(inner(content))}"


def _names(code: CodeType) -> set[str]:
    nested = (_names(item) for item in code.co_consts if isinstance(item, CodeType))
    return set(code.co_names).union(*nested)
