"""A real S3 server, SeaweedFS, on loopback."""

import itertools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil

from foldwise.errors import StartupError
from foldwise.settings import Settings
from foldwise.store.blob_cache import BlobCache
from foldwise.store.s3_blobs import S3Blobs
from tests.support.service import Process, free_port, wait_until

KEY_ID, SECRET = "foldwise-test", "a-secret-of-the-tests"


class S3Server:
    def __init__(self, weed):
        # A short path, since it holds sockets.
        self._folder = Path(tempfile.mkdtemp(prefix="foldwise-s3-"))
        self._weed, self._numbers = weed, itertools.count()
        parts = ("master", "volume", "filer", "s3")
        self._ports = {f"{part}.{kind}": free_port() for part in parts for kind in ("port", "port.grpc")}
        identity = {"name": "test", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
        (self._folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        flags = self._ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "s3.ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.electionTimeout": "500ms",
            "master.raftHashicorp": "true",
            "master.volumeSizeLimitMB": 64,
            "volume.minFreeSpace": 0,
            "dir": self._folder,
            "s3.config": self._folder / "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": self._folder / "s3.sock",
            "filer.localSocket": self._folder / "filer.sock",
        }
        arguments = ["server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
        self._process = Process(arguments, {}, command=[weed], cwd=self._folder)

    def make_bucket(self):
        wait_until(self._is_listening, "SeaweedFS to start")
        place = [
            f"-{part}=127.0.0.1:{self._ports[f'{part}.port']}.{self._ports[f'{part}.port.grpc']}"
            for part in ("master", "filer")
        ]
        making = b"s3.bucket.create -name foldwise\n"
        subprocess.run([self._weed, "shell", *place], input=making, cwd=self._folder, capture_output=True, timeout=120)
        wait_until(self._can_write, "the bucket")

    def new_settings(self):
        """Of an empty prefix in the bucket."""
        return {
            "blob_url": f"s3://foldwise/test/{next(self._numbers)}",
            "s3_endpoint": f"http://127.0.0.1:{self._ports['s3.port']}",
            "s3_access_key_id": KEY_ID,
            "s3_secret_access_key": SECRET,
        }

    def remove(self):
        self._process.kill()
        shutil.rmtree(self._folder)

    def _is_listening(self):
        assert self._process.popen.poll() is None, self._process.log
        sockets = psutil.Process(self._process.popen.pid).net_connections("tcp")
        return any(socket.laddr.port == self._ports["s3.port"] for socket in sockets)

    def _can_write(self):
        try:
            S3Blobs.connect(Settings(**self.new_settings()), BlobCache(self._folder, 0)).put("first", b"1")
        except (StartupError, OSError):
            return False
        return True
