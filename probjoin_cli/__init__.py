"""Score a list of people from published rates."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from probjoin_cli.errors import DataError, GateError, ProbjoinError, ProbjoinWarning, UsageError
from probjoin_cli.version import __version__

if TYPE_CHECKING:
    from probjoin_cli import kde, pmf
    from probjoin_cli.api import (
        Model,
        check,
        evaluate,
        explain,
        fit,
        load_model,
        save_model,
        score,
        top,
        total,
    )

__all__ = [
    "DataError",
    "GateError",
    "Model",
    "ProbjoinError",
    "ProbjoinWarning",
    "UsageError",
    "__version__",
    "check",
    "evaluate",
    "explain",
    "fit",
    "kde",
    "load_model",
    "pmf",
    "save_model",
    "score",
    "top",
    "total",
]


def __getattr__(name: str) -> Any:
    """The API is loaded on first use, so that the command starts without numpy."""
    if name in ("kde", "pmf", "spark"):
        return import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(import_module(f"{__name__}.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
