"""Blobs in a folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from foldwise.store import files
from foldwise.store.blobs import failing_alike

_durable_folders: set[Path] = set()


@dataclass(frozen=True)
class FolderBlobs:
    folder: Path

    @failing_alike()
    def put(self, key: str, content: bytes) -> None:
        path = self.folder / key
        is_known = path.parent in _durable_folders and path.parent.is_dir()
        files.write_whole(path, [content])
        # Otherwise each of these folders may be new.
        for folder in path.parents[: 1 if is_known else key.count("/") + 2]:
            files.sync(folder)
        _durable_folders.add(path.parent)

    @failing_alike(may_be_missing=True)
    def get(self, key: str) -> bytes:
        return (self.folder / key).read_bytes()

    @failing_alike(may_be_missing=True)
    def open(self, key: str) -> Path:
        return (self.folder / key).resolve(strict=True)

    def delete(self, keys: Iterable[str]) -> None:
        files.remove(self.folder / key for key in keys)

    @failing_alike()
    def written_before(self, prefix: str, moment: float) -> list[str]:
        old = (path for path, status in files.files_in(self.folder / prefix) if status.st_mtime < moment)
        return [path.relative_to(self.folder).as_posix() for path in old]
