from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.browser.actions import download_file, follow_link, locate_button, locate_link, visit_page, wait_until_loaded
from tests.browser.runs import build_long_run
from tests.builders import build_model_message


@pytest.fixture
def library(publish):
    late = datetime(2026, 3, 1, 23, 30, tzinfo=UTC)
    publish(build_model_message("A café by the harbour.", time=late), title="Beach", model="small")
    publish(*build_long_run(50), title="Agent", model="large")
    publish(build_model_message("Snow."), title="Cabin", model="small")


def expect_titles(page, *titles):
    expect(page.locator(".library .row-link")).to_have_text(list(titles))


def test_a_search_hit_opens_on_its_block(page, library):
    visit_page(page, "/")
    page.keyboard.type("/CAFE\n")
    expect_titles(page, "Beach")
    page.locator(".hits mark").click()
    expect(page.locator(".entry.current mark")).to_have_text("café")


def test_filters_combine_and_back_undoes_the_last(page, library):
    visit_page(page, "/")
    page.keyboard.type("/model:sm")
    page.get_by_role("option", name="model:small").click()
    expect_titles(page, "Cabin", "Beach")
    wait_until_loaded(page)
    page.keyboard.type("/has:errors\n")
    expect(page.get_by_role("heading", name="Nothing matches")).to_be_visible()
    page.go_back()
    expect_titles(page, "Cabin", "Beach")
    expect(page.locator(".search .chip")).to_have_text(["model:small"])
    locate_link(page, "Remove the filter model:small").click()
    expect_titles(page, "Cabin", "Agent", "Beach")


def test_a_heading_sorts_one_way_and_then_the_other(page, library):
    visit_page(page, "/")
    locate_link(page, "Title").click()
    expect_titles(page, "Agent", "Beach", "Cabin")
    page.locator("[aria-sort=ascending] a").click()
    expect_titles(page, "Cabin", "Beach", "Agent")


def test_a_selection_is_tagged_exported_and_deleted(page, library):
    visit_page(page, "/")
    page.get_by_label("Select Beach").check()
    expect(page.locator(".actions output")).to_have_text("1 selected")
    expect(locate_button(page, "Compare")).to_be_disabled()
    page.get_by_label("Select Cabin").check()
    page.get_by_label("Tags to add").fill("trips")
    follow_link(page, locate_button(page, "Add"))
    follow_link(page, locate_link(page, "trips").first)
    expect_titles(page, "Cabin", "Beach")
    page.get_by_label("Select all").check()
    assert len(download_file(page, locate_button(page, "Export")).path().read_text().splitlines()) == 2
    follow_link(page, locate_button(page, "Delete"))
    follow_link(page, locate_button(page, "Delete"))
    locate_link(page, "Show the whole library").click()
    expect_titles(page, "Agent")


def test_a_transcript_is_renamed(page, library):
    visit_page(page, "/")
    follow_link(page, locate_link(page, "Rename Cabin"))
    page.get_by_role("textbox", name="Title").fill("Hut")
    follow_link(page, locate_button(page, "Save"))
    visit_page(page, "/")
    expect_titles(page, "Hut", "Agent", "Beach")


def test_dates_are_shown_and_filtered_in_the_readers_time_zone(new_page, library):
    page = new_page(timezone_id="Asia/Tokyo")
    page.goto("/", wait_until="commit")
    expect(page.locator("tbody", has_text="Beach")).to_contain_text("2026-03-02 08:30")
    visit_page(page, "/?since=2026-03-02")
    page.keyboard.type("/until:2026-03-02")
    assert "until" not in page.url
    page.keyboard.press("Enter")
    expect_titles(page, "Beach")


def test_going_back_after_a_deletion_selects_nothing(page, library):
    visit_page(page, "/")
    page.get_by_label("Select Cabin").check()
    follow_link(page, locate_button(page, "Delete"))
    follow_link(page, locate_button(page, "Delete"))
    page.evaluate("history.go(-2)")
    page.wait_for_event("load")
    expect_titles(page, "Agent", "Beach")
    expect(page.locator(".library :checked")).to_have_count(0)


def test_tags_leave_room_for_the_title(page, publish):
    publish(build_model_message("Hi."), title="A title of a few words", tags=[letter * 50 for letter in "abcde"])
    visit_page(page, "/")
    assert page.locator(".row-link").evaluate("(title) => title.clientWidth + 1 >= title.scrollWidth")
    expect(locate_link(page, "+3")).to_be_visible()


def test_keys_move_through_the_rows_and_a_column_choice_is_remembered(page, library):
    visit_page(page, "/")
    page.get_by_text("Columns").click()
    page.get_by_role("checkbox", name="Model").uncheck()
    expect(locate_link(page, "Model")).to_have_count(0)
    visit_page(page, "/")
    expect(locate_link(page, "Model")).to_have_count(0)
    page.keyboard.type("jjjk\n")
    expect(page.locator("h1")).to_have_text("Agent")
