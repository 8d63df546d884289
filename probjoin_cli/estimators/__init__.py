"""Estimators, and the registry that finds them by name."""

from importlib import import_module

from probjoin_cli.errors import UsageError
from probjoin_cli.estimators.base import Estimator, Fitted, Training
from probjoin_cli.evidence.lookup import Evidence

__all__ = ["DEFAULT", "Estimator", "Evidence", "Fitted", "Training", "estimator_named", "estimator_sources"]

DEFAULT = "decorrelated"
ENTRY_POINTS = "probjoin.estimators"
BUILT_IN = {
    "decorrelated": "Decorrelated",
    "bayes": "Bayes",
    "learned": "Learned",
    "raked": "Raked",
    "mixture": "Mixture",
    "entropy": "Entropy",
    "ratio": "Ratio",
}


def estimator_sources() -> dict[str, str]:
    """Every estimator's name, and the package that it comes from."""
    from importlib.metadata import entry_points

    plug_ins = sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name)
    return dict.fromkeys(BUILT_IN, "probjoin") | {
        entry.name: entry.dist.name if entry.dist else entry.module
        for entry in plug_ins
        if entry.name not in BUILT_IN
    }


def estimator_named(name: str | None) -> type[Estimator]:
    name = name or DEFAULT
    if name in BUILT_IN:
        built_in: type[Estimator] = getattr(import_module(f"{__name__}.{name}"), BUILT_IN[name])
        return built_in

    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS, name=name):
        try:
            plug_in = entry.load()
        except Exception as error:
            raise UsageError(f"the plug-in estimator {name} ({entry.value}) did not load: {error}") from error
        if not (isinstance(plug_in, type) and issubclass(plug_in, Estimator)):
            raise UsageError(f"the plug-in estimator {name} ({entry.value}) is not a subclass of Estimator")
        return plug_in
    raise UsageError(f"no estimator is called {name!r}; choose from {', '.join(estimator_sources())}")
