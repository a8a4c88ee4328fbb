"""The rows for Vue and Svelte files, of which the script blocks are read."""

import re
from dataclasses import replace

from synapsed_shared.parsing.languages.javascript import TYPESCRIPT
from synapsed_shared.parsing.languages.row import blank

# A quoted attribute may hold ">", as in `generic="T extends Item<U>"`.
_SCRIPT_OR_COMMENT = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<script(?=[\s>])((?:[^<>"']|"[^"]*+"|'[^']*+')*+)>(?<!/>)"""
    rb"(.*?)(?:</script\s*>|\Z)",
    re.DOTALL,
)


def _scripts_only(source: bytes) -> bytes:
    text = bytearray(blank(source))
    for block in _SCRIPT_OR_COMMENT.finditer(source):
        if block[2] and b"json" not in block[1]:
            text[block.start(2) : block.end(2)] = block[2]
    return bytes(text)


VUE = replace(TYPESCRIPT, name="vue", extensions=(".vue",), prepare=_scripts_only)
SVELTE = replace(VUE, name="svelte", extensions=(".svelte",))
