from datetime import date

import polars as pl
import pytest

from foldwise.tables import downloads
from foldwise.tables.sizes import stored_text_bytes, to_sized_parquet
from foldwise.tables.writing import to_file

TEXTS = pl.Series(["=1+1", None, "text", 'a "b"\n' * 50, "é", '],"next_cursor":null}'] * 5)


@pytest.mark.parametrize("format_", ["csv", "json"])
@pytest.mark.parametrize("frame", [{"text": TEXTS}, {"=a": TEXTS, "day": pl.Series([date(2024, 5, 1), None] * 15)}])
def test_the_pieces_join_to_the_whole_file(monkeypatch, frame, format_):
    monkeypatch.setattr(downloads, "PIECE_BYTES", 20)
    pieces = list(downloads.to_download(frame, "t", format_).pieces)
    assert len(pieces) > 10
    assert b"".join(pieces) == to_file(frame, "t", format_).content


def test_every_copy_of_a_text_counts(tmp_path):
    (tmp_path / "table").write_bytes(to_sized_parquet({"text": pl.Series(["é" * 500_000, None] * 3)}))
    assert stored_text_bytes(tmp_path / "table") == 3_000_000
