"""The inspector, repair and the Overview in Chromium."""

from playwright.sync_api import expect

from tests.browser.actions import follow_link, locate_link, visit_page
from tests.browser.test_every_page import find_faults, find_faults_at
from tests.parsing.chat_logs import build_exchange, build_message
from tests.views.exchange_logs import SIGNATURE, build_refused_run, build_timed_run, import_log


def test_a_finding_leads_to_a_corrected_request_that_copies_as_curl(page):
    visit_page(page, import_log(*build_refused_run()).get_absolute_url())
    follow_link(page, locate_link(page, "Repair"))
    expect(page.locator(".diff")).to_contain_text(SIGNATURE)
    assert find_faults(page) == []
    locate_link(page, "Copy as curl").click()
    expect(page.locator(".toast")).to_have_text("Copied as curl")
    command = page.evaluate("navigator.clipboard.readText()")
    assert SIGNATURE in command
    assert "$GEMINI_API_KEY" in command


def test_a_large_request_loads_on_demand(page):
    record = build_exchange([build_message("user", "x" * 20_000 + f" end {index}") for index in range(3)], "ok")
    visit_page(page, f"{import_log(record).get_absolute_url()}exchanges/0/")
    expect(page.locator("main")).not_to_contain_text("end 2")
    page.locator(".member > summary", has_text="messages").click()
    page.locator(".member .member > summary").last.click()
    expect(page.locator("main")).to_contain_text("end 2")
    assert find_faults(page) == []


def test_keys_step_between_requests_and_the_pages_are_accessible(page):
    base = import_log(*build_timed_run(3)).get_absolute_url()
    faults = find_faults_at(page, *(base + path for path in ("details/", "chain/", "exchanges/", "exchanges/1/")))
    assert faults == []
    page.keyboard.press("j")
    expect(page.locator(".heading h2")).to_have_text("Request 2")


def test_the_overview_opens_the_diffs_of_a_file(page, example):
    visit_page(page, f"{example('checkout-test')}details/")
    page.locator(".files summary").first.click()
    expect(page.locator(".files .diff .added").first).to_be_visible()
    assert find_faults(page) == []
