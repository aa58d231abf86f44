"""Applies the proxy and certificate variables to upstream connections."""

import os
import ssl
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from urllib.request import getproxies, proxy_bypass

import certifi

LOOPBACK_HOST = "127.0.0.1"
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


@cache
def get_proxy_url(scheme: str, authority: str) -> str | None:
    """aiohttp's `trust_env` is not used, because it ignores ALL_PROXY and adds credentials from ~/.netrc."""
    proxies = getproxies()
    url = proxies.get(scheme) or proxies.get("all")
    if not url or proxy_bypass(authority):
        return None
    if "://" in url and not url.startswith(("http://", "https://")):
        raise ValueError(f"the proxy's scheme is not supported; set {scheme.upper()}_PROXY to an HTTP proxy")
    return url if "://" in url else f"http://{url}"


@cache
def get_ssl_context() -> ssl.SSLContext:
    context = ssl.create_default_context()  # reads SSL_CERT_FILE and SSL_CERT_DIR
    if not os.environ.get("SSL_CERT_FILE") and not os.environ.get("SSL_CERT_DIR"):
        context.load_verify_locations(certifi.where())  # some Python builds have no system certificates
    for path in filter(None, map(os.environ.get, _CERTIFICATE_VARIABLES)):
        if Path(path).is_file():
            context.load_verify_locations(path)
    return context


def build_proxy_exemption(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that make a command connect to the recorder directly, if `environment` names a proxy."""
    if not any(value and name.lower() in _PROXY_VARIABLES for name, value in environment.items()):
        return {}
    hosts = environment.get("no_proxy") or environment.get("NO_PROXY")
    value = "*" if hosts == "*" else ",".join(filter(None, (hosts, LOOPBACK_HOST)))
    return {"no_proxy": value, "NO_PROXY": value}
