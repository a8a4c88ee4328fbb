"""The language table, and which language a path is in."""

from synapsed_shared.parsing.languages import (
    bash,
    c,
    components,
    csharp,
    go,
    java,
    javascript,
    kotlin,
    lua,
    php,
    python,
    ruby,
    rust,
    scala,
    swift,
)
from synapsed_shared.parsing.languages.row import Language

LANGUAGES: dict[str, Language] = {
    row.name: row
    for row in (
        python.PYTHON,
        javascript.JAVASCRIPT,
        javascript.TYPESCRIPT,
        javascript.TSX,
        go.GO,
        rust.RUST,
        java.JAVA,
        c.C,
        c.CPP,
        ruby.RUBY,
        php.PHP,
        csharp.CSHARP,
        kotlin.KOTLIN,
        swift.SWIFT,
        scala.SCALA,
        bash.BASH,
        lua.LUA,
        components.VUE,
        components.SVELTE,
    )
}

_BY_FILENAME = {name: row.name for row in LANGUAGES.values() for name in row.filenames}
_BY_EXTENSION = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".mdx": "markdown",
    ".rst": "rst",
} | {extension: row.name for row in LANGUAGES.values() for extension in row.extensions}


def language_of(path: str) -> str | None:
    """The language that `path` is parsed as, if any."""
    name = path.rpartition("/")[2]
    _, dot, extension = name.rpartition(".")
    return _BY_FILENAME.get(name) or _BY_EXTENSION.get(dot + extension.lower())
