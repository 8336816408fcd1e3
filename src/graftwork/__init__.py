"""Turn a table into a short formula that still holds on new data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graftwork.estimators.storage import load
    from graftwork.estimators.symbolic import SymbolicClassifier, SymbolicRegressor
    from graftwork.estimators.tree import TreeGPClassifier, TreeGPRegressor
    from graftwork.search.knowledge.constraints import Constraints
    from graftwork.search.knowledge.losses import Huber

__all__ = [
    "Constraints",
    "Huber",
    "SymbolicClassifier",
    "SymbolicRegressor",
    "TreeGPClassifier",
    "TreeGPRegressor",
    "load",
]

# Imported on first use, so that the command line starts without Numba or scikit-learn.
_HOMES = {
    "Constraints": "search.knowledge.constraints",
    "Huber": "search.knowledge.losses",
    "SymbolicClassifier": "estimators.symbolic",
    "SymbolicRegressor": "estimators.symbolic",
    "TreeGPClassifier": "estimators.tree",
    "TreeGPRegressor": "estimators.tree",
    "load": "estimators.storage",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graftwork' has no attribute {name!r}")
    return getattr(import_module(f"graftwork.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
