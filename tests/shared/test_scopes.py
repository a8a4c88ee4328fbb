import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synapsed import InvalidRequest, Scope, parse_scope, scope_matches

seeded = settings(derandomize=True, database=None, deadline=None)
pieces = st.sampled_from(["sym:", "file:", ":", "%", "%3A", "é", "a", ".b", " ", "\n", "~2", "日"])
names = st.lists(pieces, min_size=1, max_size=4).map("".join)
paths = st.lists(names, min_size=1, max_size=3).map("/".join)


@seeded
@given(project=paths, path=paths, symbol=st.one_of(st.just(""), paths, names.map("{}/".format)))
def test_any_name_survives_the_round_trip(project, path, symbol):
    scope = Scope(project, path, symbol)
    assert parse_scope(str(scope)) == scope


@seeded
@given(st.lists(st.one_of(pieces, st.sampled_from(["proj:", "/", "dir:", "pkg:"]))).map("".join))
def test_any_text_is_a_scope_or_a_clear_refusal(text):
    try:
        scope = parse_scope("proj:" + text)
    except InvalidRequest as error:
        assert "scope" in str(error)  # noqa: PT017
    else:
        assert parse_scope(str(scope)) == scope


@pytest.mark.parametrize(
    ("scope", "prefix", "expected"),
    [
        ("proj:app/file:src/a.py", "proj:app", True),
        ("proj:app2/file:src/a.py", "proj:app", False),
        ("proj:app/file:src/auth/a.py", "proj:app/file:src/auth", True),
        ("proj:app/file:src/authors.py", "proj:app/file:src/auth", False),
        ("proj:app/pkg:core/dir:src/a/file:b.ts/sym:f", "proj:app/dir:src", True),
        ("proj:app/file:a.py/sym:Session.refresh", "proj:app/file:a.py/sym:Session", True),
        ("proj:app/file:a.py/sym:Sessions", "proj:app/file:a.py/sym:Session", False),
        ("proj:app", "proj:app/file:a.py", False),
    ],
)
def test_a_prefix_covers_only_whole_names(scope, prefix, expected):
    assert scope_matches(scope, [prefix]) is expected
