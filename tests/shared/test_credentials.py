import pytest

from synapsed_shared.credentials import credential_kind

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Zt3Kd9" + "Wm2Xv8Lp4Rb6Yn1Hc5Jf0Gs7Ae3Ui9Ow"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("key AKIA" + "Q7ZT3KD9WM2XV8LP", "an AWS access key"),
        ("key AKIA" + "IOSFODNN7EXAMPLE", "an AWS access key"),
        (f"aws_secret_access_key = {RANDOM}", "a secret key or token"),
        (f"use ghp_{RANDOM}.", "a GitHub token"),
        ("ghp_" + "a" * 36, "a GitHub token"),
        ("synapsed_" + "0123456789abcdef" * 3, "a Synapsed token"),
        (f"OPENAI_API_KEY=sk-proj-{RANDOM}", "an OpenAI API key"),
        (f"sk-ant-api03-{RANDOM}", "an Anthropic API key"),
        (f"xoxb-1234-{RANDOM}", "a Slack token"),
        (f"sk_live_{RANDOM}", "a Stripe key"),
        (f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", "a JSON Web Token"),
        (f"-----BEGIN RSA {'PRIVATE'} KEY-----\r\n{RANDOM}", "a private key"),
        (f"-----BEGIN {'PRIVATE'} KEY-----\nMIIEow...\n", "a private key"),
        ("postgres://app:" + "tr0ub4dor@db.internal/app", "a password in a URL"),
        (f"curl -H 'Authorization: Bearer {RANDOM}'", "an authorization token"),
        ('{"password": "' + 'Tr0ub4dor&3"}', "a password"),
        ("The admin password is " + "hunter2hunter2.", "a password"),
    ],
)
def test_a_credential_is_named(text, kind):
    assert credential_kind(text) == kind


@pytest.mark.parametrize(
    "text",
    [
        "The password is argon2id-hashed, and the token is refreshed hourly",
        "password = settings.DB_PASSWORD2",
        "api_key = os.environ['SERVICE_API_KEY']; token: ${GITHUB_TOKEN}",
        "token = getAccessTokenFromRequestHeader",
        "secret: projects/acme/secrets/db1/versions/3",
        "postgres://postgres:postgres@localhost and redis://user:<password>@host",
        "Tokens start with ghp_, as in ghp_" + "x" * 36,
        "Send Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        "Fixed in 9f2a3b1c4d5e6f708192a3b4c5d6e7f8091a2b3c, see task-0123456789abcdef",
        "A PEM file starts with -----BEGIN PRIVATE KEY----- on its own line",
    ],
)
def test_talk_about_credentials_passes(text):
    assert credential_kind(text) is None
