import pytest
from playwright.sync_api import expect

from tests.browser.actions import follow_link, locate_block, locate_link, visit_page, wait_until, wait_until_idle
from tests.builders import build_tool_exchange, build_user_message


def get_top(page, position):
    return locate_block(page, position).bounding_box()["y"]


def test_the_offset_in_a_tall_expanded_block_survives_a_reload_and_back(page, publish):
    visit_page(page, publish(build_user_message("Go"), *build_tool_exchange("a", value="A line.\n" * 600)))
    locate_link(page, "Show all").click()
    expect(locate_link(page, "Show all")).to_have_count(0)
    page.evaluate("scrollTo(0, 4000)")
    wait_until_idle(page)
    is_restored = f"Math.abs(document.getElementById('b1')?.getBoundingClientRect().top - {get_top(page, 1)}) < 2"
    page.reload()
    wait_until(page, is_restored)
    wait_until_idle(page)
    follow_link(page, locate_link(page, "Overview"))
    page.go_back()
    wait_until(page, is_restored)


def test_scrolling_past_the_selected_row_survives_a_reload(page, run):
    visit_page(page, f"{run}chain/?at=2")
    locate_block(page, 92).evaluate("line => scrollBy(0, line.getBoundingClientRect().top - 200)")
    wait_until_idle(page)
    page.reload()
    wait_until_idle(page)
    assert get_top(page, 92) == pytest.approx(200, abs=2)
    expect(page.locator(".selected")).to_contain_text("Contents 0.")


def test_the_tabs_keep_the_position(page, run):
    visit_page(page, f"{run}?at=502")
    wait_until_idle(page)
    follow_link(page, locate_link(page, "Chain"))
    wait_until_idle(page)
    expect(locate_block(page, 502)).to_be_in_viewport()
    follow_link(page, locate_link(page, "Overview"))
    follow_link(page, locate_link(page, "Conversation"))
    expect(locate_block(page, 502)).to_be_in_viewport()
