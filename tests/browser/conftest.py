"""Chromium against the live server. Any console error, and any request to another host, fails the test."""

import os
import shutil
from pathlib import Path

import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.browser.runs import build_long_run
from transcripts.examples import load_example_files
from transcripts.models import Transcript
from transcripts.services.imports import import_files
from transcripts.storage import writer

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TIMEOUT_MS = 15_000


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The browser tests need `chromium` on the PATH.")
    expect.set_options(timeout=TIMEOUT_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright keeps an event loop running in this thread
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
        connections.close_all()


@pytest.fixture
def problems():
    """Console errors and external requests. A test that provokes an error removes it from the list."""
    messages = []
    yield messages
    assert messages == []


@pytest.fixture
def new_page(browser, live_server, problems):
    contexts = []

    def check_host(request):
        if request.url.startswith(("http:", "https:")) and not request.url.startswith(f"{live_server.url}/"):
            problems.append(f"A request to {request.url}")

    def create_page(**options):
        defaults = {"viewport": {"width": 1280, "height": 800}, "timezone_id": "UTC", "locale": "en-US"}
        context = browser.new_context(base_url=live_server.url, **defaults | options)
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.on("console", lambda message: message.type == "error" and problems.append(message.text))
        context.on("weberror", lambda raised: problems.append(raised.error.message))
        context.on("request", check_host)
        return context.new_page()

    yield create_page
    for context in contexts:
        context.close()
    writer.delete_transcripts(Transcript.objects.all())  # Django's flush does not know of the search index


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def example(live_server):
    """Imports the example with this file name, and returns its URL."""

    def import_example(name, **options):
        files = [file for file in load_example_files() if Path(file.name).stem == name]
        return import_files(files, **options).transcripts[0].transcript.get_absolute_url()

    return import_example


@pytest.fixture
def publish(live_server, store):
    """Imports messages as one transcript, and returns its URL."""
    return lambda *messages, **fields: store(*messages, **fields).get_absolute_url()


@pytest.fixture
def run(publish):
    """A run of 1,000 blocks, which is many windows long."""
    return publish(*build_long_run(200))
