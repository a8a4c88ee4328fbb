import pytest

from synapsed import InvalidRequest
from synapsed_query.operations.browsing import read_source
from tests.support.repos import write

FILES = {
    "a.py": '\n\n\ndef f():\n\t"""One\x0c\n\n\tdef two"""\n\treturn "é\u2028"\n',
    "b.php": "<?php\nfunction f() {\n    return 1;\n}\n",
    "c.md": "# Title\n\n```python\nx = 1\n```\n",
    "d.unknown": "plain <b>\n" + "word " * 100 + "\n",
}


@pytest.fixture
async def source(synapse, tmp_path):
    await synapse.index(write(tmp_path / "app", FILES), embed=False)
    return lambda target, **others: read_source.call(synapse.context, {"target": target} | others)


async def test_runs_spell_the_file_line_by_line(source):
    for path, text in FILES.items():
        spelt = ["".join(part for _, part in runs) for runs in (await source(path)).lines]
        lines = text.removeprefix("\n").split("\n")[:-1]
        assert spelt == [line if len(line) <= 400 else line[:400] + "…" for line in lines]


async def test_a_range_is_styled_as_it_is_in_its_file(source):
    inside_string = await source("a.py", start_line=6, limit=1)
    assert inside_string.lines == [[("string", '\tdef two"""')]]
    assert ("keyword", "return") in (await source("b.php::f")).lines[1]
    assert (await source("a.py", start_line=99)).lines == []
    with pytest.raises(InvalidRequest, match="no source"):
        await source("proj:app")
