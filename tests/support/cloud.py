"""A server on loopback that hands out credentials in each of AWS's three ways, and is a small, strict bucket."""

import json
import re
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

ROLE = "arn:aws:iam::123456789012:role/foldwise"
_ROLES = "/latest/meta-data/iam/security-credentials/"


def _error(status, code):
    parts = f"<Code>{code}</Code><Message>It says so.</Message><Token-0>hunter2</Token-0>"
    return status, f'<?xml version="1.0" encoding="UTF-8"?>\n<Error>{parts}</Error>'


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, content = self.bucket(body) if self.path.startswith("/bucket") else self.credentials(body)
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", '"1"')
        self.send_header("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_DELETE = answer

    def credentials(self, body):
        cloud, form = self.server, dict(parse_qsl(body.decode()))
        if (self.command, self.path) == ("PUT", "/latest/api/token"):
            return 200, "session"
        if self.path.startswith(_ROLES) and self.headers["X-aws-ec2-metadata-token"] == "session":
            return 200, json.dumps(cloud.issue("Token")) if self.path == f"{_ROLES}foldwise" else "foldwise"
        if self.path == "/agent" and self.headers["Authorization"] == cloud.identity:
            return 200, json.dumps(cloud.issue("Token"))
        wanted = {"Action": "AssumeRoleWithWebIdentity", "RoleArn": ROLE, "WebIdentityToken": cloud.identity}
        if wanted.items() <= form.items():
            parts = "".join(f"<{name}>{value}</{name}>" for name, value in cloud.issue("SessionToken").items())
            result = (
                f"<AssumeRoleWithWebIdentityResult><Credentials>{parts}</Credentials></AssumeRoleWithWebIdentityResult>"
            )
            return 200, f'<R xmlns="https://sts.amazonaws.com/doc/2011-06-15/">{result}</R>'
        return (200, "<html>Welcome</html>") if self.path == "/other" else _error(403, "InvalidIdentityToken")

    def bucket(self, body):
        cloud = self.server
        key_id = re.search(r"Credential=(\w+)/", self.headers["Authorization"])[1]
        cloud.used.append(key_id)
        if self.headers["X-Amz-Security-Token"] != f"token-of-{key_id}":
            return _error(400, "InvalidToken")
        if self.command in cloud.refusals:
            return _error(*cloud.refusals[self.command])
        if "list-type" in self.path:
            return 200, "<ListBucketResult></ListBucketResult>"
        if self.command == "PUT":
            cloud.objects[self.path] = body
            return 200, ""
        if self.command == "DELETE":
            cloud.objects.pop(self.path, None)
            return 204, ""
        return (200, cloud.objects[self.path]) if self.path in cloud.objects else _error(404, "NoSuchKey")

    def log_message(self, *_):
        pass


class Cloud(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.identity, self.lifetime, self.n_issued = "first", timedelta(hours=1), 0
        self.objects, self.used = {}, []
        # By method. Like some real stores, it has no bulk delete.
        self.refusals = {"POST": (501, "NotImplemented")}

    def issue(self, token_name):
        self.n_issued += 1
        key_id, expiry = f"KEY{self.n_issued}", f"{datetime.now(UTC) + self.lifetime:%Y-%m-%dT%H:%M:%SZ}"
        return {"AccessKeyId": key_id, "SecretAccessKey": "s", token_name: f"token-of-{key_id}", "Expiration": expiry}


@contextmanager
def running_cloud():
    with Cloud() as cloud:
        threading.Thread(target=cloud.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield cloud
        finally:
            cloud.shutdown()
