import pytest
from playwright.sync_api import expect


@pytest.mark.system
def test_the_pages_show_a_named_token_its_own_until_it_is_revoked(
    stranger, served, remember, complaints
):
    remember("Sessions are short")
    remember("The safe is behind the painting", "proj:vault")
    secret = served.cli("token", "create", "ada", "--project", "shop").stdout.strip()
    stranger.goto(f"/memory#token={secret}")
    main = stranger.locator("main")
    expect(main).to_contain_text("Sessions are short")
    expect(main).not_to_contain_text("painting")
    for page in ("graph", "review", "statistics"):
        stranger.goto(f"/{page}")
        stranger.wait_for_load_state("networkidle")
        expect(stranger.get_by_role("alert")).to_have_count(0)
        expect(main).not_to_contain_text("vault")
    served.cli("token", "revoke", "ada")
    expect(stranger.get_by_label("Token")).to_be_visible()
    complaints[:] = [text for text in complaints if "status of 40" not in text]
