"""Imports of optional dependencies."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import `module`, or raise an `ImportError` that names `purpose` and `extra`."""
    try:
        return import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        message = (
            f"{purpose} needs {library}: run `pip install {library}`, or add the [{extra}] extra"
        )
        raise ImportError(message) from error
