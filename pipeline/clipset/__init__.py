"""Turn source video into eval-only datasets on the Hugging Face Hub."""

from importlib import import_module
from typing import TYPE_CHECKING

from clipset.errors import ClipsetError

if TYPE_CHECKING:
    from clipset.api import Built, Verified, build, score, verify
    from clipset.evaluate.examples import Example, load

__version__ = "0.4.0"
__all__ = ["Built", "ClipsetError", "Example", "Verified", "build", "load", "score", "verify"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts at once.
    if name in __all__:
        home = "evaluate.examples" if name in ("Example", "load") else "api"
        return getattr(import_module(f"clipset.{home}"), name)
    raise AttributeError(f"module 'clipset' has no attribute '{name}'")
