import pytest

from synapsed_shared.redaction import keep_secret, redact
from synapsed_shared.settings import Settings


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at postgresql://me:p@ss/word@db/x failed", "at postgresql://me:***@db/x failed"),
        ("redis://:pw@host:6379", "redis://:***@host:6379"),
        ("postgresql://db/x?password=pw&user=me", "postgresql://db/x?password=***&user=me"),
        (f"sent synapsed_{48 * 'a'}.", "sent ***."),
        ("GET /sse?token=abc&graph=g", "GET /sse?token=***&graph=g"),
        ("{'Authorization': 'Bearer abc'}", "{'Authorization': 'Bearer ***'}"),
        ("http://127.0.0.1:8765/mcp, me@example.com", "http://127.0.0.1:8765/mcp, me@example.com"),
    ],
)
def test_what_has_the_form_of_a_secret_is_hidden(text, shown):
    assert redact(text) == shown


def test_our_own_secrets_are_hidden_wherever_they_stand():
    settings = Settings(
        database_url="postgresql://me:first%2Fsecret@db/x", embedding_api_key="second secret"
    )
    keep_secret(settings)
    assert redact("bad 'first/secret', second secret, second%20secret") == "bad '***', ***, ***"
    assert "secret" not in repr(settings)
