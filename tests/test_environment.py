import pytest
from django.core.exceptions import ImproperlyConfigured

from viewer import environment


@pytest.mark.parametrize(
    ("name", "value", "read_setting"),
    [
        (
            "TURNVIEW_MAX_UPLOAD_MB",
            "lots",
            lambda directory: environment.get_positive_integer("TURNVIEW_MAX_UPLOAD_MB", 1),
        ),
        ("TURNVIEW_DATABASE_URL", "mysql://db/turnview", environment.get_database_config),
        ("TURNVIEW_DATABASE_URL", "postgres://db:port/turnview", environment.get_database_config),
        ("TURNVIEW_STORAGE_URL", "/srv/files", environment.get_storage_config),
        ("TURNVIEW_STORAGE_URL", "s3://", environment.get_storage_config),
        ("TURNVIEW_PUBLIC_URL", "turnview.example.com", lambda directory: environment.get_public_url()),
        ("TURNVIEW_PUBLIC_URL", "https://example.com/turnview", lambda directory: environment.get_public_url()),
    ],
)
def test_an_invalid_value_error_names_the_variable(monkeypatch, tmp_path, name, value, read_setting):
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=name):
        read_setting(tmp_path)


def test_a_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("TURNVIEW_DATABASE_URL", "postgres://db/turnview")
    monkeypatch.setattr(environment, "find_spec", lambda module: None)
    with pytest.raises(ImproperlyConfigured, match="`postgres` extra"):
        environment.get_database_config(tmp_path)


def test_the_secret_key_is_generated_once(monkeypatch, tmp_path):
    monkeypatch.delenv("TURNVIEW_SECRET_KEY", raising=False)
    key = environment.load_secret_key(tmp_path)
    assert len(key) >= 50
    assert environment.load_secret_key(tmp_path) == key


def test_trusted_proxies_are_addresses_or_networks(monkeypatch):
    monkeypatch.setenv("TURNVIEW_TRUSTED_PROXIES", "127.0.0.1, fd00::/8")
    assert list(map(str, environment.get_networks("TURNVIEW_TRUSTED_PROXIES"))) == ["127.0.0.1/32", "fd00::/8"]
    monkeypatch.setenv("TURNVIEW_TRUSTED_PROXIES", "nginx")
    with pytest.raises(ImproperlyConfigured, match="TURNVIEW_TRUSTED_PROXIES"):
        environment.get_networks("TURNVIEW_TRUSTED_PROXIES")
