"""Globs and URLs."""

import gzip
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from approxsw.errors import InputError
from approxsw.job.input.finder import InputFinder
from approxsw.job.input.sources import Piece, text_blocks


@pytest.fixture
def find(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "logs/old").mkdir(parents=True)
    for name in ("b.txt", "a.txt", "[x].log", ".hidden.txt", "old/c.txt"):
        (tmp_path / "logs" / name).write_text(name)
    (tmp_path / "packed").write_bytes(gzip.compress(b"\xef\xbb\xbfone\r\ntwo"))
    monkeypatch.chdir(tmp_path)

    def find(name):
        sources = InputFinder(tmp_path / "scratch", None, must_be_text=True).find([name])
        return "".join(
            text for _, text in text_blocks(Piece(s, 0, s.size) for s in sources)
        ).split()

    return find


@pytest.fixture
def server(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("logs/*.txt", "a.txt b.txt"),
        ("logs/**/*.txt", "a.txt b.txt old/c.txt"),
        ("logs/**", "[x].log a.txt b.txt old/c.txt"),
        ("logs/[x].log", "[x].log"),
    ],
)
@pytest.mark.parametrize("prefix", ["", "file://"])
def test_globs(find, name, files, prefix):
    assert find(prefix + name) == files.split()


def test_urls(find, server):
    with zipfile.ZipFile("all.zip", "w") as archive:
        for name in ("2.txt", "1.txt", "3.csv"):
            archive.writestr(name, name)
    assert find("zip://*.txt::all.zip") == ["1.txt", "2.txt"]
    assert find(f"{server}/packed?version=2") == ["one", "two"]


def test_what_cannot_be_found_is_named(find, server):
    for name, message in {
        "logs/*.csv": "no file matches logs/",
        f"{server}/missing": "no file can be read at http",
        "nonsense://x": "cannot read nonsense://x: Protocol not known",
    }.items():
        with pytest.raises(InputError, match=message):
            find(name)
