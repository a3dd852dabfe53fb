"""A machine's copies of blobs that live elsewhere. Blobs never change, so a copy is never stale."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from foldwise.store import files

# Whoever was given a file's path may still be about to read it.
IN_USE_SECONDS = 600
UNUSED_SECONDS = 86_400


@dataclass(frozen=True)
class BlobCache:
    folder: Path
    max_bytes: int

    def place_of(self, key: str) -> Path:
        return self.folder / key.replace("/", "-")

    def find(self, key: str) -> Path | None:
        try:
            os.utime(self.place_of(key))
        except FileNotFoundError:
            return None
        return self.place_of(key)

    def trim(self) -> None:
        """Drops the least recently used, down to the limit, and all that went unused for a day."""
        kept, moment = 0, time.time()
        for path, status in sorted(files.files_in(self.folder), key=lambda found: -found[1].st_mtime):
            kept += status.st_size
            if moment - status.st_mtime > (IN_USE_SECONDS if kept > self.max_bytes else UNUSED_SECONDS):
                files.remove([path])
