"""Proxy settings that Prefect's HTTP library can take. It refuses to start on any other."""

import logging
import os
import re

log = logging.getLogger(__name__)

_VARIABLES = ("all_proxy", "http_proxy", "https_proxy")
# What desktops write for SOCKS 5.
_PLAIN_SOCKS = "socks://"
_UNUSABLE = re.compile(r"(?!(https?|socks5h?)://)\w+://")
# An IPv6 range or an address in brackets, of which httpx makes a URL that it cannot parse.
_UNPARSED = re.compile(r".*:.*:.*/\d+|\[.*")


def tidy_proxies() -> None:
    for name, value in list(os.environ.items()):
        if name.lower() == "no_proxy":
            hosts = (host.strip() for host in value.split(","))
            os.environ[name] = ",".join(host for host in hosts if not _UNPARSED.fullmatch(host))
        elif name.lower() in _VARIABLES and value.startswith(_PLAIN_SOCKS):
            os.environ[name] = value.replace(_PLAIN_SOCKS, "socks5://", 1)
        elif name.lower() in _VARIABLES and _UNUSABLE.match(value):
            del os.environ[name]
            log.warning("%s is not used: flows take only HTTP and SOCKS 5 proxies.", name)
