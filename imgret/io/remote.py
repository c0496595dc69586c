"""HTTP and S3: metadata, listings and change stamps. GDAL reads the pixels."""

import os
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from imgret.errors import SceneError

RETRIES = 5
RETRY_DELAY = 0.3
TIMEOUT = 60
MAX_METADATA_BYTES = 64 << 20


def is_remote(location: str) -> bool:
    return location.startswith(("http://", "https://", "s3://"))


def gdal_path(location: str) -> str:
    if location.startswith("s3://"):
        return f"/vsis3/{location[5:]}"
    return f"/vsicurl/{location}" if is_remote(location) else location


def base_name(location: str) -> str:
    return os.path.basename((urlsplit(location).path if is_remote(location) else location).rstrip("/"))


def retry_policy() -> Any:
    from urllib3 import Retry

    return Retry(RETRIES, backoff_factor=RETRY_DELAY, status_forcelist=(429, 500, 502, 503, 504), allowed_methods=None)


@cache
def _pool() -> Any:
    import requests

    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry_policy()))
    return session


def s3_is_signed() -> bool:
    """Public buckets need no account, so requests are signed only when the user has named credentials."""
    unsigned = os.environ.get("AWS_NO_SIGN_REQUEST", "").upper() in ("YES", "TRUE")
    return not unsigned and any(name in os.environ for name in ("AWS_ACCESS_KEY_ID", "AWS_PROFILE"))


def _s3() -> Any:
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.session import get_session

    config = Config(
        signature_version=None if s3_is_signed() else UNSIGNED,
        retries={"max_attempts": RETRIES, "mode": "standard"},
        connect_timeout=TIMEOUT,
        read_timeout=TIMEOUT,
    )
    return get_session().create_client("s3", config=config)


def list_s3(url: str) -> dict[str, str]:
    """The stamp of each object at or below an s3:// URL."""
    from botocore.exceptions import BotoCoreError, ClientError

    bucket, _, prefix = url[5:].rstrip("/").partition("/")
    try:
        pages = _s3().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return {
            f"s3://{bucket}/{entry['Key']}": f"{entry['Size']}:{entry['ETag']}"
            for page in pages
            for entry in page.get("Contents", [])
            if not prefix or entry["Key"] == prefix or entry["Key"].startswith(f"{prefix}/")
        }
    except (BotoCoreError, ClientError) as error:
        raise SceneError(f"it cannot be listed ({error}). Check the URL and the AWS_ variables") from error


def fetch(url: str) -> bytes:
    if url.startswith("s3://"):
        from botocore.exceptions import BotoCoreError, ClientError

        bucket, _, key = url[5:].partition("/")
        try:
            return bytes(_s3().get_object(Bucket=bucket, Key=key)["Body"].read(MAX_METADATA_BYTES))
        except (BotoCoreError, ClientError) as error:
            raise SceneError(f"{url} cannot be read ({error}). Check the URL and the AWS_ variables") from error
    from urllib3.exceptions import HTTPError

    for _ in range(RETRIES):  # the session retries a request, but not an answer that breaks off
        with _get(url) as response, suppress(HTTPError):
            return _whole(response)
    raise SceneError("its download keeps breaking off. Check the network")


def _whole(response: Any) -> bytes:
    content = bytearray()
    for chunk in response.raw.stream(decode_content=True):
        content += chunk
        if len(content) > MAX_METADATA_BYTES:
            break
    return bytes(content)


def http_stamp(url: str) -> str:
    # A one-byte GET, since signed URLs refuse HEAD.
    with _get(url, Range="bytes=0-0") as response:
        return ":".join(response.headers.get(name, "") for name in ("Content-Range", "ETag", "Last-Modified"))


def _get(url: str, **headers: str) -> Any:
    try:
        response = _pool().get(url, headers=headers, timeout=TIMEOUT, stream=True)
        response.raise_for_status()
    except OSError as error:
        raise SceneError(f"it cannot be fetched ({error}). Check the URL and the network") from error
    return response
