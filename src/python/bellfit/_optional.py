"""Libraries that only some features need."""

from importlib import import_module
from typing import Any

from ._core import InputError

FORMATS = "'bellfit[formats]'"


def need(module: str, job: str, package: str = "") -> Any:
    """The module, or an error that says how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise InputError(f"{job} needs {library} ({error}); run: pip install {package or library}") from error
