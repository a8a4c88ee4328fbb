import pytest

from synapsed_shared.parsing import parse_file

MARKDOWN = """\
---
title: Not a heading
---
# The `tool` ##

It does
things.

```sh
# not a heading
```
## [Use](use.md)
<!--
# hidden
-->
## Use

Other
=====
"""
RST = """\
=====
Title
=====

See :doc:`other`.

``Part``
========

.. code-block:: text

    Indented
    --------

Detail
------

Next
====
"""


def sections(parsed):
    return [(s.qualified_name, s.start_line, s.end_line, s.parent) for s in parsed.symbols]


def test_markdown_is_split_at_real_headings():
    parsed = parse_file("README.md", MARKDOWN)
    assert sections(parsed) == [
        ("The tool", 4, 16, -1),
        ("The tool.Use", 12, 15, 0),
        ("The tool.Use~2", 16, 16, 0),
        ("Other", 18, 19, -1),
    ]
    assert parsed.doc == "It does things."
    assert {symbol.kind for symbol in parsed.symbols} == {"section"}


@pytest.mark.parametrize("path", ["guide.rst", "guide.txt"])
def test_restructuredtext_nests_by_the_order_of_its_styles(path):
    parsed = parse_file(path, RST)
    assert parsed.language == "rst"
    assert sections(parsed) == [
        ("Title", 1, 19, -1),
        ("Title.Part", 7, 16, 0),
        ("Title.Part.Detail", 15, 16, 1),
        ("Title.Next", 18, 19, 0),
    ]


def test_plain_text_stays_whole():
    parsed = parse_file("notes.txt", "Totals\n------\n3 apples\n")
    assert (parsed.language, parsed.symbols) == ("text", [])
