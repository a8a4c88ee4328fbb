"""What a file is for, judged by its path. Decides the order of indexing, and weighs in ranking."""

import re
from enum import IntEnum


class Role(IntEnum):
    SOURCE = 0
    # Examples, benchmarks, vendored code and type stubs.
    SIDE = 1
    TEST = 2
    PROSE = 3
    # Configuration, markup, data and code in languages that we do not parse.
    OTHER = 4


_PROSE = re.compile(r"\.(?:md|mdx|markdown|rst|txt|adoc)$|(?:^|/)(?:README|CHANGE|NEWS)[A-Z]*$")
_TEST = re.compile(
    r"(?:^|/)(?:tests|__tests__|specs?|testdata|fixtures|e2e|__mocks__)/|(?:^|src/)test/"
    r"|(?:^|/)(?:test_[^/]*|conftest\.py|tests?\.\w+)$"
    r"|[._-](?:test|spec)s?(?:-d)?\.\w+$|[a-z](?:Test|Tests|Spec)\.\w+$|\.Tests?/"
)
_SIDE = re.compile(
    r"(?:^|/)(?:_?examples?|samples?|demos?|bench(?:es|marks?)?|_?vendor(?:ed)?|third_?party"
    r"|docs?(?:_src)?|node_modules)/|\.d\.[cm]?ts$|\.pyi$"
)


def role_of(path: str, language: str | None) -> Role:
    if _TEST.search(path):
        return Role.TEST
    if _PROSE.search(path):
        return Role.PROSE
    if language in (None, "text"):
        return Role.OTHER
    return Role.SIDE if _SIDE.search(path) else Role.SOURCE
