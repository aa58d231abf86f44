import re

from django.conf import settings
from django.contrib.auth.models import User

from viewer.rendering import stylesheets


def test_every_css_file_is_in_a_stylesheet():
    file_names = {path.stem for path in (settings.ASSETS_DIR / "static" / "css").iterdir()}
    assert file_names == {part for parts in stylesheets.STYLESHEETS.values() for part in parts}


def test_a_page_has_one_cacheable_stylesheet_that_needs_no_login(db, client):
    User.objects.create_user("ana")
    (url,) = re.findall(r'"(/bundles/.*?)"', client.get("/", follow=True).text)
    response = client.get(url)
    assert response.text == stylesheets.read_stylesheet("accounts.css")
    assert response["Content-Type"] == "text/css; charset=utf-8"
    assert "immutable" in response["Cache-Control"]


def test_another_version_is_not_cached(client):
    assert client.get("/bundles/library.css?v=older")["Cache-Control"] == "no-cache"
