import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    expect_current,
    locate_block,
    locate_button,
    press_keys,
    visit_page,
    wait_until,
    wait_until_idle,
)
from tests.builders import build_model_message, build_tool_exchange, build_user_message


def search_page(page, query):
    press_keys(page, "ControlOrMeta+f")
    page.keyboard.type(query)


def expect_match(page, query, count):
    expect(page.locator(".find output")).to_have_text(count)
    expect(page.locator("mark.active")).to_have_text(query)
    expect(page.locator("mark.active")).to_be_in_viewport()


def test_it_matches_inside_a_word_of_a_folded_block_that_is_not_loaded(page, run):
    visit_page(page, run)
    press_keys(page, "/")
    page.keyboard.type("TEM150")
    expect_match(page, "tem150", "1 of 1")
    expect_current(page, 751)


def test_it_reaches_the_end_of_a_result_that_is_cut_short(page, publish):
    output = "A line of output.\n" * 20_000 + "A needle."
    visit_page(page, publish(*build_tool_exchange("a", value=output)))
    search_page(page, "needle")
    expect_match(page, "needle", "1 of 1")


def test_it_counts_marks_the_ribbon_and_steps_both_ways(page, run):
    visit_page(page, run)
    search_page(page, "Broke on")
    expect_match(page, "Broke on", "1 of 4")
    expect(page.locator(".ribbon .hit")).to_have_count(4)
    press_keys(page, "Enter")
    expect_current(page, 497)
    press_keys(page, "Shift+Enter")
    expect_current(page, 247)
    locate_button(page, "Previous match").click()
    expect_current(page, 997)
    page.reload()
    expect_match(page, "Broke on", "4 of 4")


def test_a_call_and_its_result_are_two_steps(page, publish):
    visit_page(page, publish(*build_tool_exchange("a", arguments={"path": "moss"}, value="MOSS")))
    page.get_by_role("searchbox").fill("moss")
    expect_match(page, "moss", "1 of 2")
    press_keys(page, "Enter")
    expect_match(page, "MOSS", "2 of 2")


@pytest.mark.parametrize(("query", "count"), [("Answer 1.z", "No matches"), ("", "")])
def test_marks_go_when_nothing_matches(page, run, query, count):
    visit_page(page, f"{run}?q=Answer+1.")
    expect_match(page, "Answer 1.", "1 of 1")
    page.get_by_role("searchbox").fill(query)
    expect(page.locator(".find output")).to_have_text(count)
    expect(page.locator("mark, .ribbon .hit")).to_have_count(0)


def test_using_the_box_does_not_move_the_page(page, run):
    visit_page(page, f"{run}?at=500")
    wait_until_idle(page)
    top = locate_block(page, 500).bounding_box()["y"]
    search_page(page, "§§")
    expect(page.locator(".find output")).to_have_text("No matches")
    assert locate_block(page, 500).bounding_box()["y"] == pytest.approx(top, abs=1)


def test_it_waits_for_composed_input_to_be_complete(page, publish):
    visit_page(page, publish(build_user_message("東京都の天気")))
    requested_urls = []
    page.on("request", lambda request: "/find/" in request.url and requested_urls.append(request.url))
    press_keys(page, "/")
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "とうきょう", "selectionStart": 5, "selectionEnd": 5})
    keyboard.send("Input.insertText", {"text": "東京"})
    expect_match(page, "東京", "1 of 1")
    assert len(requested_urls) == 1


def test_finding_from_the_chain_leads_to_the_conversation(page, run):
    visit_page(page, f"{run}chain/")
    search_page(page, "Question 120.\n")
    expect(locate_block(page, 600).locator("mark")).to_be_in_viewport()


def test_every_match_in_a_truncated_block_is_counted_and_reached(page, publish):
    output = "".join(f"Task {number}\nStatus: done\n" + "More.\n" * 150 for number in range(6))
    visit_page(page, publish(*build_tool_exchange("a", value=output)))
    page.get_by_role("searchbox").fill("Status: done")
    for number in range(6):
        expect_match(page, "Status: done", f"{number + 1} of 6")
        wait_until(page, f"document.querySelector('mark.active').previousSibling.data.endsWith('Task {number}\\n')")
        press_keys(page, "Enter")
    expect_match(page, "Status: done", "1 of 6")


def test_show_all_keeps_the_marks(page, publish):
    visit_page(page, publish(*build_tool_exchange("a", value=("Moss\n" + "More.\n" * 300) * 3)) + "?q=moss")
    page.get_by_role("link", name="Show all").click()
    expect(page.locator("mark")).to_have_count(3)


def test_a_match_that_a_diff_shows_once_gets_an_excerpt(page, publish):
    arguments = {"old_string": "moss\nold", "new_string": "moss\nnew"}
    visit_page(page, publish(*build_tool_exchange("a", "edit", arguments)) + "?q=moss")
    expect_match(page, "moss", "1 of 2")
    locate_button(page, "Next match").click()
    expect(page.locator(".excerpt:has(mark.active)")).to_contain_text("new_string")


def test_what_the_page_shows_is_found(page, publish):
    url = publish(
        build_user_message("The **build** of `cart` failed"),
        *build_tool_exchange("call_X3", "lookup", {"order_id": "A-1"}, '{"total":1.50,"tags":["a","b"]}'),
        build_model_message(error="Quota exceeded"),
    )
    visit_page(page, url)
    for query in (
        "The build of cart failed",
        'order_id: "A-1"',
        "call_X3",
        "lookup",
        "total: 1.50",
        '["a", "b"]',
        "Quota",
    ):
        page.get_by_role("searchbox").fill(query)
        wait_until(
            page, f"[...document.querySelectorAll('mark')].map((mark) => mark.textContent).join('') === `{query}`"
        )
        expect(page.locator(".find output")).to_have_text("1 of 1")
        expect(page.locator("mark[data-block].active")).to_be_in_viewport()
