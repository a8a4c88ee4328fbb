"""Each language family's import rules. A family that is not listed gets the general ones."""

from synapsed_ingest.graph.rules.base import Rules
from synapsed_ingest.graph.rules.c import CRules
from synapsed_ingest.graph.rules.go import GoRules
from synapsed_ingest.graph.rules.java import JavaRules
from synapsed_ingest.graph.rules.javascript import JavaScriptRules
from synapsed_ingest.graph.rules.packages import (
    KotlinRules,
    NestedPackageRules,
    PhpRules,
    SwiftRules,
)
from synapsed_ingest.graph.rules.python import PythonRules
from synapsed_ingest.graph.rules.rust import RustRules
from synapsed_ingest.graph.rules.scripts import LuaRules, RubyRules
from synapsed_shared.parsing.languages import LANGUAGES

__all__ = ["Rules", "family_of", "rules_for"]

_GENERAL = Rules()
_RULES: dict[str, Rules] = {
    "python": PythonRules(),
    "javascript": JavaScriptRules(),
    "go": GoRules(),
    "rust": RustRules(),
    "java": JavaRules(),
    "c": CRules(),
    "csharp": NestedPackageRules(),
    "kotlin": KotlinRules(),
    "scala": NestedPackageRules(),
    "php": PhpRules(),
    "swift": SwiftRules(),
    "ruby": RubyRules(),
    "lua": LuaRules(),
}


def family_of(language: str) -> str:
    row = LANGUAGES.get(language)
    return (row and row.family) or language


def rules_for(language: str) -> Rules:
    return _RULES.get(language) or _RULES.get(family_of(language), _GENERAL)
