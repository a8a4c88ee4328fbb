"""Every operation. A module added to this package is found by itself."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from synapsed_query.operation import Operation


@cache
def all_operations() -> list[Operation[Any, Any]]:
    modules = [
        importlib.import_module(f"{__name__}.{module.name}")
        for module in pkgutil.iter_modules(__path__)
    ]
    members = (member for module in modules for member in vars(module).values())
    return list(dict.fromkeys(member for member in members if isinstance(member, Operation)))
