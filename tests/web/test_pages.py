"""Each page, in a real browser. A test keeps to files and tags of its own."""

import re
import sys
from typing import get_args

import httpx
import pytest
from playwright.sync_api import expect

from synapsed_query.memory.model import Kind
from synapsed_query.web.files import PAGES
from tests.support.repos import write
from tests.support.served import eventually

MARKUP = '<img src="/x" onerror="alert(1)"> <b>bold</b> &amp; `date`'
# As Back does, which spares loading every module again.
NAVIGATE = "to => { history.pushState(null, '', to); dispatchEvent(new Event('popstate')) }"


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def forgive(complaints, status):
    """The browser logs each refused request."""
    complaints[:] = [text for text in complaints if f"status of {status}" not in text]


def test_the_link_that_serve_prints_signs_in_and_leaves_no_token_behind(stranger, served):
    link = eventually(lambda: re.search(r"Web UI +(\S+)", served.log.read_text()))[1]
    stranger.goto(link)
    expect(stranger.get_by_role("heading", name="Search shop")).to_be_visible()
    assert stranger.url == f"{served.url}/"
    kept = stranger.context.storage_state()
    assert kept["cookies"] == []
    assert served.token not in str(kept)
    stranger.reload()
    expect(stranger.get_by_role("heading", name="Search shop")).to_be_visible()


def test_a_browser_with_no_key_is_told_how_to_sign_in(stranger, served, complaints):
    stranger.goto("/statistics#token=wrong")
    expect(stranger.locator("main")).to_contain_text("synapsed ui")
    stranger.get_by_label("Token").fill("wrong too")
    button(stranger, "Sign in").click()
    expect(stranger.get_by_role("alert")).to_contain_text("did not accept")
    stranger.get_by_label("Token").fill(served.token)
    button(stranger, "Sign in").click()
    expect(region(stranger, "Workspaces")).to_contain_text("shop")
    forgive(complaints, 401)


def test_ui_opens_a_link_that_works_once_and_holds_no_token(stranger, served, default_browser):
    command, opened = default_browser
    printed, link = served.cli("ui", BROWSER=command).stdout, opened()
    assert served.token not in link + printed
    stranger.goto(link)
    expect(stranger.get_by_role("heading", name="Search shop")).to_be_visible()

    def status(route, link):
        headers = {"Authorization": link.strip().partition("token=")[2]}
        return served.http.request(*route.split(), headers=headers).status_code

    assert status("POST /sign-in", link) == 401
    assert status("GET /api/status", printed) == 401
    assert status("POST /sign-in", printed) == 200


def test_pages_are_confined_and_other_sites_cannot_write(served):
    for page in ("", *PAGES):
        headers = httpx.get(f"{served.url}/{page}", trust_env=False).raise_for_status().headers
        assert "default-src 'none'; script-src 'self';" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert (headers["x-frame-options"], headers["x-content-type-options"]) == (
            "DENY",
            "nosniff",
        )
    for foreign in ({"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "cross-site"}):
        assert (
            served.http.post("/api/memory", json={"text": "x"}, headers=foreign).status_code == 403
        )
    assert served.http.get("/static/%2e%2e/files.py").status_code == 404


def test_a_hit_shows_its_code_and_ranks_and_opens_to_its_links(visit, remember):
    remember("Sessions last a quarter of an hour.", "auth.py::issue_token")
    page = visit("/search")
    page.get_by_label("Type").select_option("function")
    page.get_by_label("Meaning weight").fill("0")
    page.get_by_label("Query").fill("issue_token")
    page.keyboard.press("Enter")
    hit = page.locator(".hit").first
    expect(hit.locator(".gutter")).to_have_text(["4", "5", "6", "7"])
    expect(hit.locator(".keyword")).to_have_text(["def", "return"])
    expect(hit.locator(".line").nth(2).locator(".string")).to_contain_text("when it expires")
    expect(hit.locator(".rank")).to_contain_text(["Words #1", "Meaning –"])
    hit.click()
    expect(region(page, "Callers")).to_contain_text("log_in")
    page.reload()
    expect(page.get_by_label("Query")).to_have_value("issue_token")
    expect(page.get_by_label("Meaning weight")).to_have_value("0")
    expect(region(page, "Memories")).to_contain_text("a quarter of an hour")
    region(page, "Callees").get_by_text("clock").click()
    expect(page.locator(".panel .source")).to_contain_text("time.time()")
    page.go_back()
    expect(page.locator(".panel h2")).to_have_text("issue_token")
    page.keyboard.press("Escape")
    expect(page.locator(".panel")).to_be_hidden()


def test_search_shows_warnings_and_failures(visit, served, complaints):
    [warning] = served.http.get("/api/search?q=token&scope=nowhere.py").json()["warnings"]
    page = visit("/search?q=token&scope=nowhere.py")
    expect(page.locator(".warning")).to_have_text(warning.replace("`", ""))
    page.get_by_label("Scope").fill("proj:other")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("There is no project 'other'")
    forgive(complaints, 404)


def test_a_memory_is_created_edited_archived_restored_and_deleted(visit, call):
    page = visit("/memory?tag=cycle")
    dialog, panel, cards = (
        page.get_by_role("dialog"),
        page.locator(".panel"),
        page.locator(".memory"),
    )
    expect(page.get_by_role("heading", name="No memory matches")).to_be_visible()
    button(page, "New memory").click()
    kinds = dialog.locator("[name=memory_kind] option").evaluate_all("all => all.map(o => o.value)")
    assert kinds == list(get_args(Kind))
    dialog.get_by_label("Text").fill("The clock is in seconds.")
    dialog.get_by_label("About").fill("auth.py::clock")
    dialog.get_by_label("Tags").fill("cycle, time")
    button(dialog, "Remember").click()
    expect(cards).to_contain_text(["fresh"])

    button(panel, "Edit").click()
    dialog.get_by_label("Text").fill("The clock is in\nUnix seconds.")
    button(dialog, "Save").click()
    expect(region(page, "History")).to_contain_text("Text was: The clock is in seconds.")
    [stored] = call("GET /api/memory?tag=cycle")["memories"]
    assert (stored["content"], stored["client"]) == ("The clock is in\nUnix seconds.", "web-ui")

    button(panel, "Archive").click()
    expect(cards).to_have_count(0)
    button(panel, "Restore").click()
    expect(cards).to_have_count(1)
    button(panel, "Delete").click()
    button(dialog, "Cancel").click()
    assert call("GET /api/memory?tag=cycle")["count"] == 1
    button(panel, "Delete").click()
    button(dialog, "Delete").click()
    expect(panel).to_be_hidden()
    assert call("GET /api/memory?tag=cycle&include_archived=1")["count"] == 0


def test_a_refusal_or_a_stray_escape_keeps_what_was_typed(visit, remember, complaints):
    page = visit(f"/memory?open={remember('A note to edit.')}")
    button(page, "Edit").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Text").fill("Worth keeping.")
    dialog.get_by_label("Tags").fill(",".join("abcdefghijk"))
    button(dialog, "Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("tags")
    expect(dialog.get_by_label("Text")).to_have_value("Worth keeping.")
    page.keyboard.press("Escape")
    expect(dialog).to_contain_text("not saved")
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    forgive(complaints, 400)


def test_memories_are_filtered_and_looking_at_them_is_not_use(visit, remember, call):
    old = remember("Deploy on Fridays.", tags=["filter"])
    new = remember("Ship with the weekly train.", tags=["filter"], supersedes=[old])
    remember(
        "Logins are not rate limited.", "auth.py::log_in", tags=["filter"], memory_kind="warning"
    )
    page = visit("/memory?tag=filter")
    texts = page.locator(".results .text")
    for label, value, expected in [
        ("Kind", "warning", ["Logins"]),
        ("Anchor", "unchecked", ["Ship"]),
        ("Show", "all", ["Logins", re.compile("Ship|Deploy"), re.compile("Ship|Deploy")]),
    ]:
        page.get_by_role("combobox", name=label).select_option(value)
        expect(texts).to_have_count(len(expected))
        expect(texts).to_contain_text(expected)
        page.go_back()
        expect(texts).to_have_count(2)
    page.get_by_label("Text").fill("train")
    expect(texts).to_have_text(["Ship with the weekly train."])
    texts.click()
    region(page, "Chain").get_by_text("Deploy on Fridays.").click()
    expect(page.locator(".panel .status").first).to_have_text("superseded")
    memory = call(f"GET /api/memory/{new}")
    assert (memory["last_accessed_at"], memory["importance"]) == (None, 0.5)


def test_an_open_page_shows_a_memory_follow_a_rename_and_go_stale(visit, save, remember, repo):
    source = "def total(lines):\n    return sum(line.price * line.count for line in lines) + 490\n"
    save({"live.py": source})
    card = visit("/memory?tag=live").locator(".memory")
    remember("Shipping adds 490 cents.", "live.py::total", tags=["live"])
    expect(card).to_contain_text("fresh")
    write(repo, {"live.py": (source := source.replace("total", "order_sum"))})
    expect(card).to_contain_text("followed from total")
    write(repo, {"live.py": source.replace("490", "590")})
    expect(card.locator(".status")).to_have_text("stale")


def test_the_review_queue_is_emptied_by_keyboard(visit, save, remember, call):
    def functions(**values):
        return "".join(f"def {name}():\n    return {value}\n\n\n" for name, value in values.items())

    before = functions(retries=3, timeout=30, port=80, gone="open('a').read().split()")
    save({"review.py": before + functions(other="{}")})
    ids = [
        remember(text, f"review.py::{name}", importance=importance)
        for name, text, importance in [
            ("retries", "Failed calls are repeated.", 0.9),
            ("timeout", "We wait half a minute.", 0.8),
            ("port", "It speaks plain HTTP.", 0.7),
            ("gone", "Words come from a file.", 0.6),
        ]
    ]
    for text in ("The cache holds 100 entries.", "The cache holds 200 entries."):
        remember(text, "review.py::other")
    for text in ("An idle thought.", "Nothing here is thread-safe."):
        call("POST /api/candidates", content=text, scope_path="review.py::other")
    save({"review.py": functions(retries=5, timeout=60, port=443, other="{}")})

    page = visit("/review?scope=review.py")
    rows, desk, press = page.locator(".queue-row"), page.locator(".desk"), page.keyboard.press

    def now_shows(text, left):
        expect(rows).to_have_count(left)
        expect(desk).to_contain_text(text)
        expect(desk).not_to_have_attribute("data-busy", "")

    now_shows("Failed calls", 7)
    expect(desk.locator(".removed em, .added em")).to_have_text(["3", "5"])
    press("j")
    now_shows("half a minute", 7)
    press("k")
    press("c")
    now_shows("half a minute", 6)
    press("e")
    expect(page.get_by_role("dialog").locator(".added")).to_contain_text("return 60")
    page.get_by_role("dialog").get_by_label("Text").fill("We wait a minute.")
    press("Control+Enter")
    now_shows("plain HTTP", 5)
    press("a")
    now_shows("Words come", 4)
    expect(desk.locator(".removed")).to_contain_text(["def gone():", "open('a')"])
    press("r")
    page.get_by_label("Now about").fill("review.py::other")
    press("Enter")
    now_shows("100 entries", 3)
    press("s")
    now_shows("thread-safe", 2)
    press("p")
    now_shows("idle thought", 1)
    press("d")
    press("Enter")
    now_shows("Nothing to review", 0)

    left = call("GET /api/memory?scope=review.py")["memories"]
    assert {memory["content"]: memory["anchor"]["status"] for memory in left} == dict.fromkeys(
        [
            "Failed calls are repeated.",
            "We wait a minute.",
            "Words come from a file.",
            "The cache holds 200 entries.",
            "Nothing here is thread-safe.",
        ],
        "fresh",
    )
    assert call(f"GET /api/memory/{ids[2]}")["status"] == "archived"


def test_superseding_can_be_undone_and_a_pair_kept_for_good(visit, remember, call):
    for text in ("Service A listens on port 8080.", "Service A listens on port 8081."):
        remember(text, "proj:pairs")
    page = visit("/review?scope=proj:pairs")
    button(page, "Supersede the newer").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    button(page, "Undo").click()
    button(page, "Keep both").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert call("GET /api/memory?scope=proj:pairs")["count"] == 2
    call("POST /api/projects/link", name="pairs", into="shop")


def test_reanchoring_moves_the_lost_anchor_and_keeps_the_others(visit, save, remember, call):
    save({"two.py": "def lost(path):\n    return open(path).read()\n"})
    memory = remember("Both matter.", "auth.py::clock", extra_scopes=["two.py::lost"])
    save({"two.py": "class Found:\n    pass\n"})
    page = visit(f"/review?item={memory}")
    button(page, "Re-anchor").click()
    page.get_by_label("Now about").fill("two.py::Found")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Re-anchored.")).to_be_visible()
    anchors = call(f"GET /api/memory/{memory}")["anchors"]
    assert [each["scope_path"].rpartition(":")[2] for each in anchors] == ["clock", "Found"]


def test_an_edit_tells_of_a_newer_change_and_keeps_what_it_did_not_touch(visit, remember, call):
    memory = remember("As it began.", ttl_seconds=9999)
    page = visit(f"/memory?open={memory}")
    dialog = page.get_by_role("dialog")
    button(page, "Edit").click()
    dialog.get_by_label("Text").fill("The person's.")
    theirs = call(f"PATCH /api/memory/{memory}", text="The agent's.", tags=["theirs"])
    button(dialog, "Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("The agent's.")
    assert call(f"GET /api/memory/{memory}")["content"] == "The agent's."
    button(dialog, "Save").click()
    expect(page.locator(".panel .statement")).to_have_text("The person's.")
    stored = call(f"GET /api/memory/{memory}")
    assert (stored["tags"], stored["expires_at"]) == (["theirs"], theirs["expires_at"])

    button(page, "Delete").click()
    call(f"PATCH /api/memory/{memory}", text="Now it matters.")
    button(dialog, "Delete").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Now it matters.")


def test_a_change_that_was_never_shown_is_not_confirmed(visit, save, remember, call):
    save({"unseen.py": "def limit():\n    return 1\n"})
    memory = remember("The limit is small.", "unseen.py::limit")
    save({"unseen.py": "def limit():\n    return 2\n"})
    page = visit("/review?scope=unseen.py")
    expect(page.locator(".added")).to_contain_text("return 2")
    page.route("**/api/revision", lambda _: None)
    page.route("**/api/check?*", lambda _: None)
    save({"unseen.py": "def limit():\n    return 9000\n"})
    page.keyboard.press("c")
    expect(page.locator(".toast")).to_contain_text("changed meanwhile")
    assert call(f"GET /api/memory/{memory}")["anchor"]["status"] == "stale"


def test_a_key_never_acts_on_an_item_that_was_not_being_looked_at(visit, save, remember, call):
    save({"keys.py": "KEYS = 1\n"})
    other = remember("Only looked at.")
    first, second = (
        call("POST /api/candidates", content=text, scope_path="proj:shop/file:keys.py")
        for text in ("One thought.", "Another idea.")
    )
    page = visit(f"/review?scope=keys.py&item={second['candidate_id']}&open={other}")
    desk, press = page.locator(".desk"), page.keyboard.press
    expect(desk).to_contain_text("Another idea.")
    press("p")
    expect(page.locator(".panel")).to_be_hidden()
    call(f"POST /api/candidates/{second['candidate_id']}/discard")
    expect(desk).to_contain_text("has left the queue")
    press("p")
    press("J")
    expect(desk).to_contain_text("One thought.")
    call(f"POST /api/candidates/{first['candidate_id']}/discard")
    assert call("GET /api/memory?scope=keys.py")["count"] == 0


def test_adding_a_tag_keeps_the_others_and_a_long_text_whole(visit, remember, call):
    text = "A line.\r\n" * 700 + "The end."
    memory = remember(text, tags=["Smith, J", "law"])
    page = visit(f"/memory?open={memory}")
    button(page, "Edit").click()
    tags = page.get_by_role("dialog").get_by_label("Tags")
    tags.fill(tags.input_value() + ", new,")
    tags.press("Enter")
    expect(page.get_by_text("Saved.")).to_be_visible()
    stored = call(f"GET /api/memory/{memory}")
    assert (stored["tags"], stored["content"]) == (["Smith, J", "law", "new"], text)


def test_an_edit_outlasts_its_sign_in(visit, served, remember, complaints):
    page = visit(f"/memory?open={remember('Before the restart.')}")
    dialog = page.get_by_role("dialog")
    button(page, "Edit").click()
    dialog.get_by_label("Text").fill("After the restart.")
    page.evaluate("localStorage.setItem('synapsed-key', 'of a service that has stopped')")
    button(dialog, "Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("synapsed ui")
    page.context.new_page().goto(f"/#token={served.token}")
    expect(page.locator(".panel")).to_be_attached()
    button(dialog, "Save").click()
    expect(page.locator(".panel .statement")).to_have_text("After the restart.")
    forgive(complaints, 401)


def test_a_long_change_can_be_seen_whole(visit, save, remember):
    def settings(value):
        return "def load():\n" + "".join(f"    put('key{n}', {value})\n" for n in range(40))

    save({"long.py": settings(1)})
    remember("Everything starts at one.", "long.py::load")
    save({"long.py": settings(2)})
    page = visit("/review?scope=long.py")
    button(page, "Show the whole change").click()
    expect(page.locator(".added").last).to_contain_text("put('key39', 2)")


def test_the_graph_zooms_pans_fits_and_expands(visit, save, remember):
    save({"drawn.py": "def leaf():\n    pass\n\n\ndef trunk():\n    leaf()\n"})
    remember("A leaf does nothing.", "drawn.py::leaf")
    page = visit("/graph?scope=drawn.py")
    nodes, leaf = page.locator(".node"), page.locator(".node[data-state=code]")
    expect(nodes).to_have_text(["A leaf does nothing.", "leaf"])
    expect(page.locator(".graph")).to_have_attribute("aria-busy", "false")
    circle = page.locator(".group")
    x, radius = circle.get_attribute("cx"), circle.get_attribute("r")
    page.mouse.move(100, 300)
    page.mouse.down()
    page.mouse.move(200, 300)
    page.mouse.up()
    eventually(lambda: float(circle.get_attribute("cx")) == pytest.approx(float(x) + 100))
    page.mouse.wheel(0, -200)
    eventually(lambda: float(circle.get_attribute("r")) > float(radius))
    button(page, "Fit").click()
    expect(circle).to_have_attribute("r", radius)
    expect(circle).to_have_attribute("cx", x)
    leaf.click()
    expect(nodes.filter(has_text="trunk")).to_have_count(1)
    expect(page.locator(".panel h2")).to_have_text("leaf")


def test_statistics_count_and_say_why_files_are_skipped(visit, save, call):
    page = visit("/statistics")
    expect(region(page, "Workspaces")).to_contain_text("ready")
    save({"logo.png": b"\x89PNG\r\n\x1a\n\0\0", "main.go": "package main\n\nfunc main() {}\n"})
    expect(region(page, "Files by language")).to_contain_text("go")
    symbols = call("GET /api/stats")["breakdown"]["types"]["symbol"]
    expect(page.locator(".tile", has_text="Symbols").locator("b")).to_have_text(str(symbols))
    expect(region(page, "Relations")).to_contain_text("calls")
    region(page, "Skipped files").get_by_text("image").click()
    expect(page.locator(".skipped")).to_contain_text("logo.png")


def test_every_page_shows_markup_as_text_and_suits_the_window_and_theme(
    visit, save, remember, call
):
    name = "<i>odd&amp;.py" if sys.platform != "win32" else "odd&amp;.py"
    source = f"def banner():\n    return '{MARKUP}'\n"
    save({name: source, f"{name}.png": b"\x89PNG\0"})
    memory = remember(MARKUP, f"{name}::banner", tags=["<b>"], metadata={"<b>": MARKUP})
    entity = {"name": MARKUP, "entityType": "<b>", "observations": [MARKUP]}
    call("POST /api/knowledge/entities", entities=[entity])
    save({name: source.replace("bold", "bolder")})
    [reason] = {file["reason"] for file in call("GET /api/skipped")["files"]}

    page = visit("/search")
    page.set_viewport_size({"width": 390, "height": 800})
    for path, parameters, selector, text in [
        ("search", {"q": "onerror alert bold"}, ".hit:has(.source)", name),
        ("memory", {"tag": "<b>", "open": memory}, ".panel .statement", MARKUP),
        ("review", {"scope": name}, ".removed", MARKUP),
        ("graph", {}, ".node[data-state=entity]", MARKUP),
        ("statistics", {"reason": reason}, ".skipped", name),
    ]:
        page.evaluate(NAVIGATE, f"/{path}?{httpx.QueryParams(parameters)}")
        expect(page.locator(selector).filter(has_text=text)).not_to_have_count(0)
        assert page.locator("main :is(img, i), main b:text('bold')").count() == 0
        overflows = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
        assert page.locator("html, .scroller, .panel").evaluate_all(overflows) == 0, path

    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 23)")
