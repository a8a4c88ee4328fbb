import os

import msgspec
import pytest

from synapsed_shared.errors import InvalidRequest, Unavailable
from tests.support.repos import commit, git, repository, write


def rows(groups):
    return [(g.distance, g.path, c.name, *c.lines) for g in groups for c in g.symbols]


def dangling(impact):
    return {(c.name, c.via) for g in impact.callers for c in g.symbols if c.dangling}


def changed(impact):
    return {c.path: (c.change, c.removed, c.modified, c.added) for c in impact.changed}


def replace(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


async def test_a_symbol_has_callers_by_distance_and_tests_and_memories(synapse, shop):
    await synapse.remember("Tax is rounded late.", "shop/prices.py::tax")
    await synapse.remember("Offers never stack.", "shop/prices.py::discount")
    impact = await synapse.impact("tax")
    assert rows(impact.callers) == [
        (1, "shop/cart.py", "Cart.total", 6),
        (2, "shop/views.py", "checkout", 5),
    ]
    assert impact.callers[0].symbols[0].code == "return 10 + tax(10)"
    assert rows(impact.tests) == [(3, "tests/test_views.py", "test_checkout", 6)]
    assert [note.content for note in impact.memories] == ["Tax is rounded late."]
    assert impact.left_out == {}
    near = await synapse.impact("tax", depth=1)
    assert (len(rows(near.callers)), near.tests) == (1, impact.tests)


async def test_a_file_or_folder_has_the_callers_outside_it(synapse, shop):
    impact = await synapse.impact("shop/prices.py", depth=1)
    assert [row[2] for row in rows(impact.callers)] == ["Cart.total", "Cart.offer"]
    impact = await synapse.impact(str(shop / "shop"))
    assert (impact.callers, len(impact.tests)) == ([], 1)


async def test_a_diff_covers_staged_unstaged_and_untracked_changes(synapse, shop):
    assert (await synapse.impact()).changed == []
    replace(shop / "shop/prices.py", "amount * RATE", "round(amount * RATE)")
    git(shop, "add", "-A")
    replace(shop / "shop/views.py", "cart.total()", "-cart.total()")
    write(shop, {"shop/new.py": "def fresh(): ...\n"})
    cart = shop / "shop/cart.py"
    cart.write_bytes(cart.read_bytes().replace(b"\n", b"\r\n"))
    await synapse.index(shop, embed=False)
    expected = {
        "shop/new.py": ("added", [], [], ["fresh"]),
        "shop/prices.py": ("modified", [], ["tax"], []),
        "shop/views.py": ("modified", [], ["checkout"], []),
    }
    impact = await synapse.impact()
    assert changed(impact) == expected
    assert [row[2] for row in rows(impact.callers)] == ["Cart.total", "checkout"]
    commit(shop)
    assert changed(await synapse.impact(since="HEAD~1")) == expected
    assert list(changed(await synapse.impact("shop/views.py", since="HEAD~1"))) == ["shop/views.py"]


@pytest.mark.parametrize("is_indexed_again", [True, False])
async def test_the_callers_of_a_removed_symbol_are_dangling(synapse, shop, is_indexed_again):
    write(shop, {"other.py": "import locale\ndef f():\n    locale.tax()  # tax(1)\n"})
    commit(shop)
    await synapse.index(shop, embed=False)
    replace(shop / "shop/prices.py", "def tax", "def levy")
    if is_indexed_again:
        await synapse.index(shop, embed=False)
    impact = await synapse.impact()
    assert changed(impact) == {"shop/prices.py": ("modified", ["tax"], [], ["levy"])}
    assert dangling(impact) == {("Cart.total", "tax")}
    assert [row[2] for row in rows(impact.tests)] == ["test_checkout"]


async def test_the_callers_of_a_removed_method_are_dangling(synapse, shop):
    replace(shop / "shop/cart.py", "def total", "def sum")
    await synapse.index(shop, embed=False)
    assert dangling(await synapse.impact()) == {("checkout", "Cart.total")}


async def test_a_renamed_file_breaks_its_users_until_they_follow(synapse, shop):
    git(shop, "mv", "shop/prices.py", "shop/money.py")
    await synapse.index(shop, embed=False)
    impact = await synapse.impact()
    assert {c.path: c.change for c in impact.changed} == {
        "shop/money.py": "added",
        "shop/prices.py": "removed",
    }
    assert dangling(impact) == {("Cart.total", "tax"), ("Cart.offer", "discount")}
    replace(shop / "shop/cart.py", "shop.prices", "shop.money")
    await synapse.index(shop, embed=False)
    assert dangling(await synapse.impact()) == set()


async def test_a_diff_says_nothing_of_secrets_or_skipped_files(synapse, tmp_path):
    hidden = {".env": "A=hidden", "hidden/a.py": "def hidden(): ...", "hidden.pem": "hidden"}
    root = repository(tmp_path / "app", hidden | {"a.py": "A = 1\n"})
    write(root, {".env": "A=hidden2", ".ssh/b.py": "def hidden(): ...", "a.py": "A = 2\n"})
    (root / "hidden/a.py").unlink()
    (root / "link.py").symlink_to(root / ".ssh/b.py")
    await synapse.index(root, embed=False, exclude=["hidden/"])
    impact = await synapse.impact()
    assert list(changed(impact)) == ["a.py"]
    assert b"hidden" not in msgspec.json.encode(impact)


async def test_a_diff_runs_no_filter_that_the_repository_names(synapse, shop):
    git(shop, "config", "filter.x.clean", "touch ran; cat")
    git(shop, "config", "filter.x.required", "true")
    write(shop, {".gitattributes": "* filter=x\n"})
    # As old as the files, so that git cannot tell by their times and must read them.
    stamp = (shop / "shop/__init__.py").stat().st_mtime_ns
    os.utime(shop / ".git/index", ns=(stamp, stamp))
    assert list(changed(await synapse.impact())) == [".gitattributes"]
    assert not (shop / "ran").exists()


@pytest.mark.parametrize("revision", ["--output=out", "nope", "HEAD\nHEAD", "HEAD:shop", "a\0"])
async def test_a_revision_is_only_ever_a_name(synapse, shop, revision):
    with pytest.raises(InvalidRequest, match=r"git knows no commit|holds a NUL"):
        await synapse.impact(since=revision)
    assert git(shop, "status", "--porcelain") == ""


async def test_a_diff_in_a_subfolder_a_new_repository_and_a_plain_folder(synapse, tmp_path):
    root = write(tmp_path / "top", {"lib/a.py": "def f(): ...\n", "b.py": "B = 1\n"})
    await synapse.index(root / "lib", embed=False)
    with pytest.raises(InvalidRequest, match="A diff needs git"):
        await synapse.impact()
    git(root, "init", "-q")
    assert changed(await synapse.impact()) == {"a.py": ("added", [], [], ["f"])}
    commit(root)
    write(root, {"lib/a.py": "def f(x): ...\n", "b.py": "B = 2\n"})
    assert changed(await synapse.impact()) == {"a.py": ("modified", [], ["f"], [])}


async def test_files_that_usually_change_together(synapse, tmp_path):
    root = repository(tmp_path / "app", {f"f{n}.py": "" for n in range(40)})
    for number, others in enumerate([["schema.sql"], ["schema.sql", "f1.py"], ["schema.sql"], []]):
        commit(write(root, dict.fromkeys(["f0.py", *others], f"V = {number}\n")))
    await synapse.index(root, embed=False, include_git_history=True)
    companions = (await synapse.impact("f0.py")).changes_with
    assert [(c.path, c.commits, c.of) for c in companions] == [("schema.sql", 3, 4)]


@pytest.mark.parametrize("max_tokens", [200, 500, 2_000, 20_000])
async def test_an_answer_keeps_to_its_budget_and_counts_the_rest(synapse, tmp_path, max_tokens):
    def calling(prefix):
        return "from a import f\n" + "".join(f"def {prefix}{n}(): f('é')\n" for n in range(200))

    files = {"a.py": "def f(x): ...\n", "b.py": calling("use"), "test_a.py": calling("test_")}
    await synapse.index(write(tmp_path / "app", files), embed=False)
    impact = await synapse.impact("f", max_tokens=max_tokens)
    assert len(msgspec.json.encode(impact)) <= 3 * max_tokens
    assert 0 < len(rows(impact.callers)) == 200 - impact.left_out.get("direct callers", 0)
    assert len(rows(impact.tests)) == 200 - impact.left_out.get("tests", 0)


async def test_removing_a_constructor_reaches_the_callers_of_its_class(synapse, tmp_path):
    constructor = "    def __init__(self, size): ...\n"
    files = {
        "box.py": f"class Box:\n{constructor}    def open(self): ...\n",
        "use.py": "from box import Box\ndef make(): return Box(3)\n",
    }
    root = repository(tmp_path / "boxes", files)
    replace(root / "box.py", constructor, "")
    await synapse.index(root, embed=False)
    assert rows((await synapse.impact()).callers) == [(1, "use.py", "make", 2)]


async def test_a_diff_says_when_git_is_missing(synapse, shop, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    with pytest.raises(Unavailable, match="git is not installed"):
        await synapse.impact()


async def test_removing_an_override_reaches_the_callers_of_what_it_replaced(synapse, tmp_path):
    override = "    def save(self): ...\n"
    files = {
        "base.py": f"class Store:\n{override}class Local(Store): ...\n",
        "disk.py": f"from base import Local\nclass Disk(Local):\n{override}    size = 1\n",
        "use.py": "from disk import Disk\ndef keep(d: Disk): d.save()\n",
    }
    root = repository(tmp_path / "stores", files)
    replace(root / "disk.py", override, "")
    await synapse.index(root, embed=False)
    assert rows((await synapse.impact()).callers) == [(1, "use.py", "keep", 2)]
