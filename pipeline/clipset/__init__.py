"""Turn source video into eval-only datasets on the Hugging Face Hub."""

from typing import TYPE_CHECKING

from clipset.errors import ClipsetError

if TYPE_CHECKING:
    from clipset.evaluate.examples import Example, load

__version__ = "0.2.0"
__all__ = ["ClipsetError", "Example", "load"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts at once.
    if name in __all__:
        from importlib import import_module

        return getattr(import_module("clipset.evaluate.examples"), name)
    raise AttributeError(f"module 'clipset' has no attribute '{name}'")
