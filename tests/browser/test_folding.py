import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    expect_current,
    intercept_request,
    locate_block,
    locate_button,
    locate_link,
    press_keys,
    visit_page,
    wait_until_idle,
)
from tests.builders import build_tool_exchange


@pytest.fixture
def tall_cards(publish):
    """Thirty calls, at even positions, each many times as tall open as folded."""
    return publish(
        *(message for number in range(30) for message in build_tool_exchange(str(number), value="A line.\n" * 12))
    )


def test_unfolding_all_keeps_the_scroll_position(page, tall_cards):
    visit_page(page, f"{tall_cards}?at=20")
    wait_until_idle(page)
    top = locate_block(page, 20).bounding_box()["y"]
    press_keys(page, "O")
    expect(page.locator(".card[open] .unloaded")).to_have_count(0)
    wait_until_idle(page)
    assert locate_block(page, 20).bounding_box()["y"] == pytest.approx(top, abs=10)
    expect_current(page, 20)


def test_folding_a_card_from_its_middle_leaves_it_in_view(page, tall_cards):
    visit_page(page, f"{tall_cards}?at=10")
    wait_until_idle(page)
    page.evaluate("scrollBy(0, 200)")
    press_keys(page, "o")
    expect(locate_block(page, 10).locator(".card")).not_to_have_attribute("open", "")
    wait_until_idle(page)
    expect_current(page, 10)


def test_a_card_opened_before_the_script_arrives_gets_its_body(page, run):
    script = intercept_request(page, "**/conversation.js")
    page.goto(run, wait_until="domcontentloaded")
    locate_block(page, 2).locator("summary").click()
    script().continue_()
    expect(locate_block(page, 2)).to_contain_text("Contents 0.")


def test_a_body_that_failed_to_load_is_tried_again_in_place(page, run, problems):
    visit_page(page, run)
    page.route("**/blocks/**", lambda route: route.abort(), times=1)
    locate_block(page, 2).locator("summary").click()
    expect(page.locator(".toast")).to_contain_text("could not be reached")
    locate_link(locate_block(page, 2), "Show the arguments and result").click()
    expect(locate_block(page, 2)).to_contain_text("Contents 0.")
    problems.clear()


def test_a_note_leaves_a_folded_card_folded(page, run):
    visit_page(page, run)
    locate_block(page, 2).hover()
    locate_button(page, "Note").click()
    page.get_by_placeholder("Write a note").fill("Look here.")
    locate_button(page, "Save").click()
    expect(page.locator(".user-note")).to_contain_text("Look here.")
    expect(page.get_by_text("Contents 0.")).to_be_hidden()
