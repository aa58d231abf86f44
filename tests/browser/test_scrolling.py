import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    expect_current,
    follow_link,
    intercept_request,
    locate_block,
    locate_link,
    press_keys,
    visit_page,
    wait_until,
    wait_until_idle,
    wait_until_loaded,
)
from tests.browser.runs import build_long_run

# Scrolls to the end of what is loaded, and tells how far the block in view moves when the next window arrives.
DRIFT = """async (direction) => {
    const list = document.querySelector(".windows");
    scrollBy(0, direction * 1e6);
    const seen = [...list.querySelectorAll("article")].find((entry) => entry.getBoundingClientRect().top > 200);
    const top = seen.getBoundingClientRect().top;
    await new Promise((resolve) => list.addEventListener("loaded", resolve, { once: true }));
    await new Promise(requestAnimationFrame);
    return seen.getBoundingClientRect().top - top;
}"""


@pytest.fixture
def huge_run(publish):
    return publish(*build_long_run(4000))


def get_positions(page):
    return page.locator("article.entry").evaluate_all("entries => entries.map((entry) => +entry.dataset.position)")


def test_20000_blocks_scroll_both_ways_with_no_jump_no_gap_and_a_bounded_page(page, huge_run):
    visit_page(page, f"{huge_run}?at=10000")
    expect_current(page, 10000)
    wait_until_idle(page)
    for direction in (1, -1):
        before = set(get_positions(page))
        assert max(abs(page.evaluate(DRIFT, direction)) for _ in range(10)) <= 1
        loaded_positions = get_positions(page)
        assert len(loaded_positions) <= 240
        assert before.isdisjoint(loaded_positions)
        assert loaded_positions == [
            position for position in range(loaded_positions[0], loaded_positions[-1] + 1) if position % 5 != 3
        ]
    press_keys(page, "End")
    expect(locate_block(page, 19999)).to_be_in_viewport()
    press_keys(page, "Home")
    expect(locate_block(page, 0)).to_be_in_viewport()
    expect(page).to_have_url(huge_run)


@pytest.mark.parametrize(("key", "position"), [("Home", 0), ("End", 999)])
def test_home_and_end_count_when_pressed_before_the_script_has_loaded(page, run, key, position):
    script = intercept_request(page, "**/conversation.js")
    page.goto(f"{run}?at=500", wait_until="commit")
    expect(locate_block(page, 500)).to_be_visible()
    press_keys(page, key)
    script().continue_()
    expect(locate_block(page, position)).to_be_in_viewport()
    wait_until_idle(page)
    expect(locate_block(page, position)).to_be_in_viewport()


def test_a_link_to_a_result_opens_its_card(page, run):
    visit_page(page, f"{run}?at=503")
    wait_until_idle(page)
    expect_current(page, 502)
    expect(page.get_by_text("Contents 100.")).to_be_in_viewport()


def test_the_url_keeps_the_position_through_a_reload_and_back(page, run):
    visit_page(page, run)
    wait_until(page, "(scrollBy(0, 300), document.getElementById('b55'))")
    wait_until_idle(page)
    locate_block(page, 30).evaluate("entry => scrollBy(0, entry.getBoundingClientRect().top - 90)")
    expect(page).to_have_url(f"{run}?at=30")
    expect(page.locator(".outline .current")).to_contain_text("Question 6.")
    page.reload()
    expect_current(page, 30)
    follow_link(page, locate_link(page, "Overview"))
    page.go_back()
    expect_current(page, 30)


def test_back_undoes_a_jump_on_the_ribbon(page, run):
    visit_page(page, f"{run}?at=30")
    page.locator(".ribbon .trouble").last.click()
    expect_current(page, 997)
    with page.expect_event("load"):
        page.evaluate("history.back()")
    wait_until_loaded(page)
    expect_current(page, 30)


def test_a_failed_load_says_so_and_can_be_tried_again(page, run, problems):
    page.route(re.compile("from="), lambda route: route.fulfill(status=503), times=1)
    visit_page(page, run)
    page.mouse.wheel(0, 9000)
    expect(page.locator(".toast.error")).to_have_text("Loading failed: the server answered 503.")
    expect(page.locator(".ending")).to_have_count(0)
    page.get_by_role("link", name="Later blocks could not be loaded. Try again").click()
    expect(locate_block(page, 35)).to_be_attached()
    assert all("503" in problem for problem in problems)
    problems.clear()
