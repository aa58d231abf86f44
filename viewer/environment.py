"""Reads the TURNVIEW_* variables. An invalid value raises ImproperlyConfigured, naming the variable."""

import json
import os
import secrets
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from django.core.files import locks
from platformdirs import user_data_path

SQLITE_PRAGMAS = (
    "page_size=16384",  # must precede journal_mode; 25% faster on large imports
    "journal_mode=WAL",
    "synchronous=FULL",  # an acknowledged upload survives a power cut
    "fullfsync=ON",  # on macOS, plain fsync leaves data in the drive's cache
    "secure_delete=ON",  # deleted text is overwritten
    "journal_size_limit=134217728",
)


def create_data_directory() -> Path:
    data_directory = Path(os.environ.get("TURNVIEW_DATA_DIR") or user_data_path("turnview", appauthor=False))
    data_directory = data_directory.expanduser().resolve()
    try:
        data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"The data directory (TURNVIEW_DATA_DIR) cannot be made: {error}") from error
    return data_directory


def load_secret_key(data_directory: Path) -> str:
    if key := os.environ.get("TURNVIEW_SECRET_KEY"):
        return key
    with os.fdopen(os.open(data_directory / "secret-key", os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        locks.lock(file, locks.LOCK_EX)  # concurrently starting processes must read the same key
        if not (key := file.read()):
            file.write(key := secrets.token_urlsafe(50))
    return key


def get_positive_integer(name: str, default: int) -> int:
    value = os.environ.get(name) or str(default)
    if not value.isdecimal() or not int(value):
        raise ImproperlyConfigured(f"{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def get_networks(name: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(item) for item in os.environ.get(name, "").replace(",", " ").split()]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} must list IP addresses or CIDR networks: {error}.") from error


def get_url(name: str, *schemes: str) -> SplitResult | None:
    if not (value := os.environ.get(name)):
        return None
    with suppress(ValueError):
        parts = urlsplit(value)
        if parts.scheme in schemes and parts.port != 0 and (parts.hostname or parts.path):
            return parts
    # The message omits `value`, which may contain a password.
    raise ImproperlyConfigured(f"{name} must be a valid URL that starts with {schemes[0]}://.")


def get_public_url() -> SplitResult | None:
    url = get_url("TURNVIEW_PUBLIC_URL", "https", "http")
    if url and (not url.hostname or url.path.strip("/")):
        raise ImproperlyConfigured(
            "TURNVIEW_PUBLIC_URL must name a host and no path, like https://turnview.example.com."
        )
    return url and url._replace(path="", query="", fragment="")


def get_database_config(data_directory: Path) -> dict[str, Any]:
    if server := get_url("TURNVIEW_DATABASE_URL", "postgres", "postgresql"):
        _require_extra("psycopg", "TURNVIEW_DATABASE_URL", "postgres")
        return dict(dj_database_url.parse(server.geturl(), conn_max_age=600, conn_health_checks=True))
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": data_directory / "turnview.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "init_command": "".join(f"PRAGMA {pragma};" for pragma in SQLITE_PRAGMAS),
            # Writers take the lock at BEGIN; `timeout` (seconds) must exceed the longest import.
            "transaction_mode": "IMMEDIATE",
            "timeout": 3600,
        },
    }


def get_storage_config(data_directory: Path) -> dict[str, Any]:
    if bucket := get_url("TURNVIEW_STORAGE_URL", "s3"):
        _require_extra("storages", "TURNVIEW_STORAGE_URL", "s3")
        options = {"bucket_name": bucket.hostname, "location": bucket.path.strip("/")}
        options |= {name: _parse_storage_option(name, value) for name, value in parse_qsl(bucket.query)}
        return {"BACKEND": "transcripts.storage.s3.BucketStorage", "OPTIONS": options}
    return {
        "BACKEND": "transcripts.storage.filesystem.DurableStorage",
        "OPTIONS": {"location": data_directory / "files"},
    }


def _parse_storage_option(name: str, value: str) -> Any:
    if name != "object_parameters":
        return {"true": True, "false": False}.get(value.lower(), value)
    with suppress(ValueError):
        if isinstance(parameters := json.loads(value), dict):
            return parameters
    raise ImproperlyConfigured("`object_parameters` in TURNVIEW_STORAGE_URL must be a JSON object.")


def _require_extra(module: str, name: str, extra: str) -> None:
    if not find_spec(module):
        raise ImproperlyConfigured(f'{name} needs the `{extra}` extra. In the checkout: pip install ".[{extra}]"')
