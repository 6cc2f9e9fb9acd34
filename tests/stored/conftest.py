import socket
import uuid

import pytest

from tests.sources.conftest import endpoint  # noqa: F401


class Bucket:
    """A new bucket, seen through boto3 and not through the code under test."""

    def __init__(self, client):
        self.client, self.name = client, uuid.uuid4().hex
        self.url = f"s3://{self.name}/gate"
        client.create_bucket(Bucket=self.name)

    def keys(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [entry["Key"].removeprefix("gate/") for page in pages for entry in page.get("Contents", [])]

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=f"gate/{key}")

    def text(self, key):
        return self.get(key)["Body"].read().decode()

    def put(self, key, body):
        self.client.put_object(Bucket=self.name, Key=f"gate/{key}", Body=body)

    def delete(self, prefix):
        for key in self.keys():
            if key.startswith(prefix):
                self.client.delete_object(Bucket=self.name, Key=f"gate/{key}")


@pytest.fixture
def bucket(endpoint):  # noqa: F811
    import boto3

    return Bucket(boto3.Session().client("s3", endpoint_url=endpoint))


@pytest.fixture
def cut_off(bucket, monkeypatch):
    """Call this, and new clients are sent to a port on which nothing listens."""
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield lambda: monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")


class Traffic(list):
    """The method and URL of every request sent. `before` is called with each, and may raise in its place."""

    def before(self, method, url):
        pass


@pytest.fixture
def traffic(monkeypatch):
    from aiobotocore.httpsession import AIOHTTPSession

    seen, send = Traffic(), AIOHTTPSession.send

    async def watched(session, request):
        seen.append((request.method, request.url))
        seen.before(request.method, request.url)
        return await send(session, request)

    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    monkeypatch.setattr(AIOHTTPSession, "send", watched)
    return seen
