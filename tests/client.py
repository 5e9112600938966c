"""A small HTTP client for tests that talk to a real server."""

import json
from urllib.request import Request, urlopen


class Api:
    def __init__(self, address, token):
        self.root = f"{address}/api/v1/"
        self.headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}

    def __call__(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with urlopen(Request(self.root + path.removeprefix(self.root), data, self.headers), timeout=120) as answer:
            return json.load(answer)

    def rows(self, path):
        while path:
            page = self(path)
            yield from page["results"]
            path = page["next"]
