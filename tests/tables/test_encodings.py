import pytest

from foldwise.tables import decoding
from tests.support.tables import cells, read, refusal, warnings

MARKED = ["utf-8-sig", "utf-16", "utf-32"]


@pytest.mark.parametrize("encoding", ["utf-8", *MARKED, "cp1252"])
@pytest.mark.parametrize("cell", ["é", "€", "José", "“x”", "CAFÉ", '<meta charset="utf-8">é', "<meta charset=cp1252>é"])
def test_a_very_short_file_needs_no_option(cell, encoding):
    table = read(f"a\n{cell}".encode(encoding))
    assert cells(table) == {"a": [cell]}
    assert table.read_as.encoding == encoding.removesuffix("-sig")
    assert list(warnings(table)) == ["encoding_guessed"] * (encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("end", ["", "\n"])
@pytest.mark.parametrize("first", ["x", "<meta charset=cp1252>", "<meta charset=utf-8>"])
def test_one_accent_at_the_end_of_a_large_file(first, encoding, end):
    content = f"n,a\n0,{first}\n" + f"1,{'x' * 99}\n" * 20_000 + f"2,é{end}"
    assert read(content.encode(encoding)).frame["a"][-1] == "é"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", ["a", "ab", "abc", "abcd"])
def test_detection_may_stop_inside_a_character(name, encoding, monkeypatch):
    monkeypatch.setattr(decoding, "_MOST_BLOCKS", 1)
    assert cells(read(f"{name}\n{'😀' * 50_000}".encode(encoding))) == {name: ["😀" * 50_000]}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_wide_encoding_needs_no_mark(encoding):
    table = read("name,size\nZoë,1.5\n".encode(encoding))
    assert (cells(table), table.read_as.encoding) == ({"name": ["Zoë"], "size": [1.5]}, encoding)


@pytest.mark.parametrize("cell", ["PAR2", "\x1b[31mred", "<meta charset=cp1252>"])
def test_ascii_gets_no_warning(cell):
    assert read(f"a\n{cell}\n").notices == []


def test_control_characters_are_text():
    assert cells(read("a\x01b\n1\x012\n", delimiter="\x01")) == {"a": [1], "b": [2]}


@pytest.mark.parametrize("encoding", MARKED)
def test_a_mark_overrules_the_option(encoding):
    assert refusal("a\n1".encode(encoding), encoding="cp1252").code == "invalid_option"
