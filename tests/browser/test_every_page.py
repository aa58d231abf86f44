"""What must hold on every page: it passes axe in both themes, and fits a phone."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from tests.browser.actions import follow_link, locate_button, locate_link, press_keys, visit_page
from tests.builders import build_call, build_model_message, build_result
from tests.team import PASSWORD, create_account

# Colour is all that a theme changes.
RULES = {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}


def find_faults(page):
    faults = []
    page.evaluate(AXE_SCRIPT)
    for theme, rules in RULES.items():
        page.emulate_media(color_scheme=theme)
        faults += [(theme, *violation) for violation in find_violations(page, rules)]
    wide = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    if page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth"):
        faults.append("It scrolls sideways at 390 px.")
    page.set_viewport_size(wide)
    return [(page.url, fault) for fault in faults]


def find_violations(page, rules):
    options = {"resultTypes": ["violations"], "preload": False, **rules}
    return [
        (violation["id"], [node["html"][:120] for node in violation["nodes"][:3]])
        for violation in page.evaluate("async (options) => (await axe.run(options)).violations", options)
        if violation["impact"] in ("serious", "critical")
    ]


def find_faults_at(page, *urls):
    faults = []
    for url in urls:
        visit_page(page, url)
        faults += find_faults(page)
    return faults


def test_the_empty_library_and_the_upload_report(page):
    faults = find_faults_at(page, "/", "/tools/", "/upload/")
    page.locator("main textarea").fill("{ not JSON")
    locate_button(page, "Open").click()
    page.locator(".report").wait_for()
    assert faults + find_faults(page) == []


def test_the_library_pages(page, example):
    example("refund-failing"), example("refund-fixed")
    faults = find_faults_at(page, "/tools/", "/?q=absent", "/?q=refund")
    page.get_by_label("Select all").check()
    faults += find_faults(page)
    follow_link(page, locate_button(page, "Compare"))
    faults += find_faults(page)
    visit_page(page, "/")
    page.get_by_label("Select all").check()
    follow_link(page, locate_button(page, "Delete"))
    assert faults + find_faults(page) == []


def test_the_pages_of_a_transcript(page, example):
    base = example("refund-failing")
    pages = ["findings/", "details/", "redact/", "blocks/12/", "chain/?at=12", "?q=refund"]
    faults = find_faults_at(page, *(base + path for path in pages))
    press_keys(page, "?")
    assert faults + find_faults(page) == []


@pytest.mark.parametrize("name", ["coast-trip", "checkout-test", "bakery-sales"])
def test_every_kind_of_block(page, example, name):
    visit_page(page, example(name))
    page.locator("main details").evaluate_all("folds => folds.forEach((fold) => (fold.open = true))")
    assert find_faults(page) == []


def test_long_unbroken_words(page, publish):
    word = "w" * 150
    blocks = [word, build_call(word, word, {word: word}), build_result(word, word, is_error=True)]
    base = publish(build_model_message(*blocks, author=word), title=word, model=word, tags=[word[:50]])
    assert find_faults_at(page, "/", base, f"{base}chain/?at=1", f"{base}details/") == []


def test_the_team_pages(page, example):
    base = example("refund-fixed", owner=create_account("ana"))
    faults = find_faults_at(page, "/login/")
    page.get_by_label("Username").fill("ana")
    page.get_by_label("Password").fill(PASSWORD)
    follow_link(page, locate_button(page, "Log in"))
    follow_link(page, locate_link(page, "ana"))
    page.locator("[action$='/tokens/'] [type=text]").fill("CI")
    follow_link(page, locate_button(page, "Make a token"))
    faults += find_faults(page)
    visit_page(page, f"{base}share/")
    follow_link(page, locate_button(page, "Make a link"))
    assert faults + find_faults(page) == []
