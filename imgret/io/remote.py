"""HTTP and S3: metadata, listings and stamps, with one retry policy. GDAL reads the pixels.

requests and botocore are imported when first used, since most runs touch no URL.
"""

import logging
import os
import re
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import xxhash

from imgret.errors import SceneError

if TYPE_CHECKING:
    from botocore.client import BaseClient
    from requests import Response, Session
    from urllib3 import Retry

logger = logging.getLogger(__name__)

# The retry policy, which requests, botocore, pystac-client and GDAL all take from here.
RETRIES = 5
RETRY_DELAY = 0.3  # seconds; the wait grows from this with each retry
RETRY_STATUSES = (429, 500, 502, 503, 504)  # too many requests, and a server's passing faults
TIMEOUT = 60  # seconds without a connection, or without data
# Far above any real metadata file. It keeps a wrong URL from filling memory.
MAX_METADATA_BYTES = 64 << 20
_CHUNK_BYTES = 1 << 20

S3_SCHEME = "s3://"
_HTTP_SCHEMES = ("http://", "https://")
_SCHEMES = (*_HTTP_SCHEMES, S3_SCHEME)
# Content-Range ends in the size of the whole file.
_STAMP_HEADERS = ("Content-Range", "ETag", "Last-Modified")
_VALIDATORS = _STAMP_HEADERS[1:]
# The parameters of a URL that only grant access: AWS's, Google's, Alibaba's, Swift's, Earthdata's.
# A plain "token" is not among them, since it may be all that tells one file from another.
_SIGNING = re.compile(
    r"x-(amz|goog|oss)-(algorithm|credential|date|expires|signedheaders|signature(-version)?"
    r"|security-token|s3session-token|content-sha256|access-key-id|additional-headers)"
    r"|(aws|oss)accesskeyid|googleaccessid|key-pair-id|security-token|signature|sig|expires"
    r"|temp_url_\w+|a-userid|access_token|api_?key"
)
# Azure's and CloudFront's have such common names that they count only beside a signature.
_BESIDE_A_SIGNATURE = re.compile(r"s[vpetris]|s(ip|pr|rt|dd|es|rh|rq|cid)|sk\w+|s\w+oid|policy")


def is_remote(location: str) -> bool:
    """Whether a location is an HTTP or S3 URL."""
    return location.startswith(_SCHEMES)


def is_s3(location: str) -> bool:
    """Whether a location is an s3:// URL."""
    return location.startswith(S3_SCHEME)


def gdal_path(location: str) -> str:
    """The name by which GDAL opens a path or URL."""
    if is_s3(location):
        return f"/vsis3/{location.removeprefix(S3_SCHEME)}"
    if is_remote(location):
        return f"/vsicurl/{location}"
    return location


def base_name(location: str) -> str:
    """The last part of a path or URL, without a URL's query."""
    path = urlsplit(location).path if is_remote(location) else location
    return os.path.basename(path.rstrip("/"))


def unsigned(location: str) -> str:
    """A URL without what changes when its signature is renewed. A path stays as it is."""
    if not is_remote(location) or is_s3(location):
        return location
    parts = urlsplit(location)
    pairs = parts.query.split("&")
    names = [pair.partition("=")[0].lower() for pair in pairs]
    has_signature = not {"sig", "signature"}.isdisjoint(names)
    kept = [
        pair
        for pair, name in zip(pairs, names, strict=True)
        if not (_SIGNING.fullmatch(name) or (has_signature and _BESIDE_A_SIGNATURE.fullmatch(name)))
    ]
    return parts._replace(query="&".join(kept)).geturl()


def retry_policy() -> "Retry":
    """The retry policy for requests. It covers every method, since a STAC search is a POST."""
    from urllib3 import Retry

    return Retry(
        total=RETRIES,
        backoff_factor=RETRY_DELAY,
        status_forcelist=RETRY_STATUSES,
        allowed_methods=None,
    )


def fetch(url: str) -> bytes:
    """Download a metadata file. What lies far past `MAX_METADATA_BYTES` is cut off."""
    return _fetch_s3(url) if is_s3(url) else _fetch_http(url)


def http_stamp(url: str) -> str:
    """A text that changes when the file at an HTTP URL does."""
    # A one-byte GET, since signed URLs refuse HEAD.
    with _get(url, Range="bytes=0-0") as response:
        headers = response.headers
    if any(name in headers for name in _VALIDATORS):
        return ":".join(headers.get(name, "") for name in _STAMP_HEADERS)
    return _content_stamp(url)


def _content_stamp(url: str) -> str:
    """Where a server tells neither version nor time, only the bytes themselves show a change."""
    digest = xxhash.xxh3_64()
    with _get(url) as response:
        try:
            for chunk in response.iter_content(_CHUNK_BYTES):
                digest.update(chunk)
        except OSError as error:
            raise SceneError("its download broke off. Check the network") from error
    return digest.hexdigest()


def _fetch_http(url: str) -> bytes:
    from urllib3.exceptions import HTTPError

    # The session retries a request, but not an answer that breaks off.
    for attempt in range(1, RETRIES + 1):
        with _get(url) as response:
            try:
                return _read_body(response)
            except HTTPError:
                # Only the name is logged: the rest of a URL may hold a signature.
                logger.info(
                    "The download of %s broke off (try %d of %d)", base_name(url), attempt, RETRIES
                )
    raise SceneError("its download keeps breaking off. Check the network")


def _read_body(response: "Response") -> bytes:
    content = bytearray()
    for chunk in response.raw.stream(decode_content=True):
        content += chunk
        if len(content) > MAX_METADATA_BYTES:
            break
    return bytes(content)


def _get(url: str, **headers: str) -> "Response":
    try:
        response = _http_session().get(url, headers=headers, timeout=TIMEOUT, stream=True)
        response.raise_for_status()
    except OSError as error:
        raise SceneError(
            f"it cannot be fetched ({error}). Check the URL and the network"
        ) from error
    return response


@cache
def _http_session() -> "Session":
    import requests

    session = requests.Session()
    for scheme in _HTTP_SCHEMES:
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry_policy()))
    return session


def s3_is_signed() -> bool:
    """Whether to sign S3 requests.

    Public buckets need no account, so requests are signed only if the user has named credentials.
    """
    if os.environ.get("AWS_NO_SIGN_REQUEST", "").upper() in ("YES", "TRUE"):
        return False
    return "AWS_ACCESS_KEY_ID" in os.environ or "AWS_PROFILE" in os.environ


def list_s3(url: str) -> dict[str, str]:
    """The stamp of each object at or below an s3:// URL, by its URL."""
    from botocore.exceptions import BotoCoreError, ClientError

    bucket, prefix = _bucket_and_key(url.rstrip("/"))
    stamps = {}
    try:
        paginator = _s3_client().get_paginator("list_objects_v2")
        for page in paginator.paginate(Bucket=bucket, Prefix=prefix):
            for entry in page.get("Contents", []):
                key = entry["Key"]
                # To S3, "etna" is also a prefix of "etna2/scene.tif".
                if not prefix or key == prefix or key.startswith(f"{prefix}/"):
                    stamps[f"{S3_SCHEME}{bucket}/{key}"] = f"{entry['Size']}:{entry['ETag']}"
    except (BotoCoreError, ClientError) as error:
        raise SceneError(
            f"it cannot be listed ({error}). Check the URL and the AWS_ variables"
        ) from error
    return stamps


def _fetch_s3(url: str) -> bytes:
    from botocore.exceptions import BotoCoreError, ClientError

    bucket, key = _bucket_and_key(url)
    try:
        body = _s3_client().get_object(Bucket=bucket, Key=key)["Body"]
        return bytes(body.read(MAX_METADATA_BYTES))
    except (BotoCoreError, ClientError) as error:
        raise SceneError(
            f"{url} cannot be read ({error}). Check the URL and the AWS_ variables"
        ) from error


def _bucket_and_key(url: str) -> tuple[str, str]:
    bucket, _, key = url[len(S3_SCHEME) :].partition("/")
    return bucket, key


def _s3_client() -> "BaseClient":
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
