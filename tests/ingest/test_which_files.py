import os
import sys

import pytest

from synapsed import InvalidRequest, Synapse
from tests.support.indexes import by_words, content_of, index_file, indexed_paths
from tests.support.repos import commit, git, repository, write

KEY_LINE = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtz"
PRIVATE_KEY = "-----BEGIN {0} KEY-----\n{1}\n-----END {0} KEY-----\n".format("PRIVATE", KEY_LINE)
IGNORES = {
    ".gitignore": "*.log\n/out/\n!keep.log\n",
    "keep.log": "kept",
    "drop.log": "dropped",
    "out/bundle.js": "dropped",
    "src/out/real.py": "x = 1",
    "src/.gitignore": "draft_*\n!draft_final.py\n",
    "src/draft_one.py": "x = 1",
    "src/draft_final.py": "x = 1",
    "src/models/user.py": "x = 1",
    "src/build/plan.py": "x = 1",
    ".github/ci.yml": "on: push",
    "/".join(["deep"] * 25) + "/bottom.py": "x = 1",
}
IGNORED = {"drop.log", "out/bundle.js", "src/draft_one.py"}


async def paths(synapse, root, **options):
    await synapse.index(root, embed=False, **options)
    return indexed_paths(synapse.settings.store, root)


async def reason(synapse, path):
    file = (await synapse.status(str(path))).file
    assert not file.indexed
    return file.reason


async def test_a_repository_is_indexed_as_git_lists_it(synapse, tmp_path):
    library = repository(tmp_path / "library", {"lib.py": "x = 1", ".gitignore": "*.tmp"})
    root = repository(tmp_path / ".venv" / "app", IGNORES)
    git(root, "submodule", "add", "-q", library, "vendor/library")
    git(root, "add", "-f", "drop.log")
    commit(root)
    write(root, {".git/info/exclude": "mine.py", "mine.py": "", "new.py": ""})
    write(root, {"vendor/library/scratch.tmp": ""})
    repository(root / "clone", {"theirs.py": "x = 1"})

    listed = set(git(root, "ls-files", "--recurse-submodules").split("\n")) | {"new.py"}
    assert {"drop.log", "vendor/library/lib.py"} < listed
    assert await paths(synapse, root) == listed
    assert await reason(synapse, root / "mine.py") == "git ignores it"
    assert "repository of its own" in await reason(synapse, root / "clone/theirs.py")


async def test_a_plain_folder_follows_the_same_ignore_rules(synapse, tmp_path):
    root = write(tmp_path / "app", IGNORES | {"node_modules/left/index.js": "x"})
    assert await paths(synapse, root) == IGNORES.keys() - IGNORED
    assert "dependencies" in await reason(synapse, root / "node_modules/left/index.js")


async def test_a_folder_that_its_repository_ignores_can_be_indexed_by_itself(synapse, tmp_path):
    outer = repository(tmp_path / "outer", {".gitignore": "cache/", "cache/app/main.py": "x = 1"})
    assert await paths(synapse, outer / "cache/app") == {"main.py"}


async def test_a_machine_without_git_indexes_a_repository(synapse, tmp_path, monkeypatch):
    root = repository(tmp_path / "app", IGNORES)
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    assert await paths(synapse, root) == IGNORES.keys() - IGNORED


async def test_secrets_are_never_stored_even_when_tracked_or_asked_for(synapse, tmp_path):
    names = [".env", "api/.env.production", "prod.env", "id_rsa", "tls.key", ".npmrc", ".netrc"]
    names += ["credentials.json", "config/secrets.yaml", ".aws/config", "main.tfstate"]
    files = dict.fromkeys(names, "password=hunter2zebra") | {"deploy/notes": PRIVATE_KEY}
    kept = {
        ".env.example": "password=",
        "secrets.py": "def token_hex(): ...",
        "fixture.py": f'KEY = """{PRIVATE_KEY}"""\ndef after_key(): ...',
    }
    root = repository(tmp_path / "app", files | kept)

    assert await paths(synapse, root, exclude=["!*"]) == kept.keys()
    assert await by_words(synapse, "hunter2zebra") == []
    assert KEY_LINE not in (await synapse.read("fixture.py", start_line=1)).content
    assert (await synapse.read("after_key")).start_line == 5
    assert KEY_LINE[:12].lower() not in repr(content_of(synapse.settings.store, root)).lower()
    assert await reason(synapse, root / ".env") == "it may hold secrets"
    assert await reason(synapse, root / "deploy/notes") == "it holds a private key"


async def test_secrets_are_told_from_files_that_only_share_their_names(synapse, tmp_path):
    names = [".env~", ".npmrc.bak", "credentials (1).json", "secrets.yml.old", "api_key.txt"]
    names += ["key.properties", "dev_accessKeys.csv", ".bash_history", "auth.json", "tokens.json"]
    secret = dict.fromkeys(names, "hunter2zebra")
    secret[".mcp.json"] = '{"env": {"GITHUB": "ghp_' + "aB3d" * 9 + '"}}'
    names = ["locales/en/auth.json", "design/tokens.json", ".github/workflows/scan-secrets.yml"]
    kept = dict.fromkeys([*names, "credentials.schema.json", "src/.env.d.ts"], "{}")
    kept["openapi.yaml"] = "example: AKIA" + "IOSFODNN7EXAMPLE"
    root = repository(tmp_path / "app", secret | kept)

    assert await paths(synapse, root) == kept.keys()
    assert await reason(synapse, root / ".mcp.json") == "it holds a GitHub token"


async def test_a_store_inside_the_workspace_is_not_indexed(tmp_path):
    root = write(tmp_path / "app", {"main.py": "x = 1", "synapse.db.d/token": "hunter2"})
    async with Synapse(db_path=root / "synapse.db") as synapse:
        assert await paths(synapse, root) == {"main.py"}


@pytest.mark.parametrize("make", [write, repository])
async def test_links_are_not_followed(synapse, tmp_path, make):
    outside = write(tmp_path / "outside", {"private.py": "hunter2 = 1"})
    root = make(tmp_path / "app", {"main.py": "x = 1", "lib/private.py": "x = 1"})
    (root / "lib/private.py").unlink()
    (root / "lib").rmdir()
    (root / "lib").symlink_to(outside)
    (root / "one.py").symlink_to(outside / "private.py")
    (root / "loop").symlink_to(root)

    assert await paths(synapse, root) == {"main.py"}
    assert await reason(synapse, root / "one.py") == "it is a symbolic link"


async def test_binaries_and_generated_bulk_are_skipped_with_a_reason(synapse, tmp_path):
    skipped = {
        "logo.png": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "image"),
        "blob": (bytes(range(256)) * 20, "binary"),
        "package-lock.json": ("{}", "lock file"),
        "bundle.js": ("var a=1;" * 700_000, "larger than 4 MiB"),
        "small.js": ("var a=1;" * 2_000, "minified"),
        "api.go": ("// Code generated by x. DO NOT EDIT.\n" + "var a = 1\n" * 30_000, "generated"),
    }
    root = write(tmp_path / "app", {path: content for path, (content, _) in skipped.items()})
    write(root, {"notes.md": "A paragraph on one line. " * 400, "empty.py": ""})

    assert await paths(synapse, root) == {"notes.md", "empty.py"}
    for path, (_, why) in skipped.items():
        assert why in await reason(synapse, root / path)
    assert "no such file" in await reason(synapse, root / "absent.py")
    assert {"small.js", "package-lock.json"} < await paths(
        synapse, root, exclude=["!small.js", "!package-lock.json"]
    )


async def test_patterns_come_from_settings_and_from_the_workspace(tmp_path):
    root = write(tmp_path / "app", dict.fromkeys(["a.py", "b.ts", "old/c.py", "x_pb2.py"], "x = 1"))
    async with Synapse(db_path=tmp_path / "synapse.db", exclude="old/") as synapse:
        assert await paths(synapse, root, include=["*.py"], exclude=["*_pb2.py"]) == {"a.py"}
        assert "include pattern" in await reason(synapse, root / "b.ts")
        assert "exclude pattern" in await reason(synapse, root / "old/c.py")
        assert await paths(synapse, root) == {"a.py"}, "options stay until they are given again"
        assert await paths(synapse, root, include=[], exclude=[]) == {"a.py", "b.ts", "x_pb2.py"}


@pytest.mark.parametrize("pattern", ["build\\", "[z-a]", "!"])
async def test_a_bad_pattern_is_refused_and_not_kept(synapse, tmp_path, pattern):
    root = write(tmp_path / "app", {"a.py": "x = 1", "b.py": "x = 1"})
    await paths(synapse, root, exclude=["b.py"])
    with pytest.raises(InvalidRequest, match="gitignore"):
        await paths(synapse, root, exclude=[pattern])
    assert await paths(synapse, root) == {"a.py"}


SOURCE = '''"""{note}"""


class Greeter:
    def greet(self):
        return "{note}"
'''
FRENCH = "Les élèves préfèrent étudier à côté de la fenêtre, où il fait très chaud en été."
CHINESE = "这个模块负责处理用户登录请求，并在验证失败时返回错误信息给客户端程序。"


@pytest.mark.parametrize(
    ("encoding", "newline", "note", "word"),
    [
        ("utf-8", "\r\n", FRENCH, "fenêtre"),
        ("utf-8", "\r", FRENCH, "fenetre"),
        ("utf-8-sig", "\n", FRENCH, "fenêtre"),
        ("utf-16", "\r\n", FRENCH, "fenêtre"),
        ("latin-1", "\n", FRENCH, "fenêtre"),
        ("cp1252", "\r\n", "© 2020 José", "jose"),
        ("cp1252", "\n", "Åsa Öberg", "oberg"),
        ("ascii", "\n", "tilde ~{a:~}", "tilde"),
        ("gbk", "\n", CHINESE, "登录"),
    ],
)
async def test_a_file_reads_the_same_however_it_was_saved(
    synapse, tmp_path, encoding, newline, note, word
):
    text = SOURCE.format(note=note)
    root = write(tmp_path / "app", {"a.py": text.replace("\n", newline).encode(encoding)})
    await synapse.index(root, embed=False)

    method = await synapse.read("Greeter.greet")
    assert (method.start_line, method.end_line) == (5, 6)
    assert (await synapse.read("a.py", start_line=1)).content == text.rstrip("\n")
    assert "greet" in [hit.name for hit in await by_words(synapse, word)]


async def test_awkward_paths_keep_their_symbols_and_round_trip(synapse, tmp_path):
    names = ["my file.py", "[id]/page.py", "日本語/設定.py", "100%25.py"]
    names += ["a:b.py", "x/file:y.py", "new\nline.py"] * (sys.platform != "win32")
    root = repository(tmp_path / "app", dict.fromkeys(names, "\n\ndef handler(): ..."))
    await synapse.index(root, embed=False)

    hits = await by_words(synapse, "handler", limit=20)
    assert {hit.path for hit in hits} == set(names)
    for hit in hits:
        assert (await synapse.read(hit.scope_path)).entity_id == hit.entity_id


async def test_broken_files_keep_their_words_and_the_run_goes_on(synapse, tmp_path):
    files = {
        "broken.py": "def fine(): ...\n\ndef broken(:\n    return walrus +",
        "nested.js": "const narwhal = " + "[\n" * 3000 + "]\n" * 3000,
        "good.py": "def good(): ...",
    }
    await synapse.index(write(tmp_path / "app", files), embed=False)

    for word, path in [("walrus", "broken.py"), ("narwhal", "nested.js"), ("good", "good.py")]:
        assert (await by_words(synapse, word))[0].path == path
    assert (await synapse.read("fine")).start_line == 1


async def test_a_parse_that_runs_out_of_time_costs_only_that_files_symbols(tmp_path):
    # Megabytes of tiny statements: seconds to parse, but a moment to split into words.
    slow = "def tortoise(): ...\n" + ("a(b(c(d(e))));" * 15 + "\n") * 18_000
    root = write(tmp_path / "app", {"slow.py": slow})
    async with Synapse(db_path=tmp_path / "synapse.db", parse_timeout_seconds=2) as synapse:
        report = await synapse.index(write(root, {"quick.py": "def hare(): ..."}), embed=False)

        assert report.files_failed == 1
        assert "ran out of time" in (await synapse.status(str(root / "slow.py"))).file.reason
        assert [hit.type for hit in await by_words(synapse, "tortoise")] == ["file"]
        assert [hit.type for hit in await by_words(synapse, "hare")] == ["symbol"]


async def test_home_its_hidden_folders_and_the_root_are_refused(synapse, tmp_path, monkeypatch):
    home = write(tmp_path / "home", {".config/tool/a.py": "", "code/a.py": ""})
    (tmp_path / "link").symlink_to(home / ".config")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))

    for path in ("~", home, home / "code/..", home / ".config/tool", tmp_path / "link", os.sep):
        with pytest.raises(InvalidRequest, match="synapsed index PATH"):
            await synapse.index(path)
    with pytest.raises(InvalidRequest, match="no folder"):
        await synapse.index(home / "absent")
    assert (await synapse.status()).workspaces == []
    assert await paths(synapse, home / "code") == {"a.py"}


async def test_a_folder_of_credentials_is_refused_outside_the_home_folder_too(synapse, tmp_path):
    root = repository(tmp_path / "backup", {".aws/sso/cache.txt": "hunter2"})
    for folder in (".aws", ".aws/sso", ".git"):
        with pytest.raises(InvalidRequest, match="credentials"):
            await synapse.index(root / folder)


async def test_the_store_is_for_its_owner_and_the_workspace_is_untouched(synapse, tmp_path):
    root = repository(tmp_path / "app", {"a.py": "x = 1"})
    before = {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    await synapse.index(root, embed=False)

    assert {path: path.stat().st_mtime_ns for path in root.rglob("*")} == before
    store = synapse.settings.store
    stored = [store.database, store.folder, *store.folder.rglob("*")]
    assert index_file(store, root) in stored
    assert sys.platform == "win32" or not [path for path in stored if path.stat().st_mode & 0o077]
