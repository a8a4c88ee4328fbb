"""Code for memories to be about."""

LIMITS = "TIMEOUT = 30\nRETRIES = 3\n"

REFRESH = """\
def refresh(session, store):
    token = store.fetch_token(session.user_id)
    if token.age_seconds > TIMEOUT:
        token = sign(session.user_id)
        store.replace_token(session.user_id, token)
    return token
"""
SIGN = """\
def sign(user_id):
    payload = {"subject": user_id, "issuer": "app"}
    return encode_claims(payload, algorithm="HS256")
"""
LOGOUT = """\
def logout(session):
    session.cookies.clear()
    session.audit_trail.append("signed out")
"""


def auth(*functions):
    return "\n\n".join(["from limits import TIMEOUT\n", *functions])


APP = {"auth.py": auth(REFRESH, SIGN, LOGOUT), "limits.py": LIMITS}


def edited(old, new, path="auth.py"):
    assert old in APP[path]
    return {path: APP[path].replace(old, new)}
