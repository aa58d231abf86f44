import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    expect_current,
    follow_link,
    locate_block,
    locate_button,
    locate_link,
    press_keys,
    visit_page,
    wait_until_idle,
    wait_until_loaded,
)
from tests.builders import build_model_message, build_tool_exchange, build_user_message


def test_the_selection_and_filters_come_back_from_the_url(page, run):
    visit_page(page, f"{run}chain/")
    with page.expect_event("load"):
        page.get_by_role("combobox", name="Status").select_option("error")
    wait_until_loaded(page)
    locate_block(page, 497).click()
    expect(page.locator(".selected")).to_contain_text("Broke on 99.")
    page.reload()
    expect_current(page, 497)
    expect(page.locator(".selected")).to_contain_text("Broke on 99.")
    expect(page.locator(".line")).to_have_count(4)
    expect(page.get_by_role("combobox", name="Status")).to_have_value("error")


def test_the_position_comes_back_from_the_url(page, run):
    visit_page(page, f"{run}chain/")
    locate_block(page, 52).evaluate("line => scrollBy(0, line.getBoundingClientRect().top - 88)")
    expect(page).to_have_url(f"{run}chain/?from=52")
    page.reload()
    wait_until_idle(page)
    expect(page).to_have_url(f"{run}chain/?from=52")
    expect(locate_block(page, 52)).to_be_in_viewport()


def test_errors_are_stepped_through_with_their_cards(page, run):
    visit_page(page, f"{run}chain/")
    page.get_by_role("button", name="Next error").click()
    press_keys(page, "e")
    expect(page.locator(".selected")).to_contain_text("Broke on 99.")
    press_keys(page, "E")
    expect_current(page, 247)
    expect(page.locator(".selected")).to_contain_text("Broke on 49.")
    locate_link(page, "Close").click()
    expect(page.locator(".selected")).to_be_hidden()


def test_jumping_to_a_row_in_view_does_not_scroll(page, example):
    visit_page(page, example("refund-failing") + "chain/")
    press_keys(page, "e")
    expect(page.locator(".line.current")).to_contain_text("issue_refund")
    assert page.evaluate("scrollY") == 0


def test_the_ribbon_marks_one_contiguous_range(page, example):
    visit_page(page, example("refund-failing") + "chain/")
    expect(page.locator(".ribbon .here").first).to_be_attached()
    expect(page.locator(".ribbon .here + :not(.here) ~ .here")).to_have_count(0)


def test_the_charts_lead_to_their_calls(page, example):
    visit_page(page, example("refund-failing") + "chain/")
    page.locator(".tokens a").nth(1).click()
    expect(page.locator(".line.current")).to_have_attribute("data-turn", "1")
    page.locator(".arc", has_text="list_payments, then issue_refund").press("Enter")
    expect(page.locator(".selected .name")).to_have_text("issue_refund")
    follow_link(page, page.locator(".node", has_text="get_return"))
    expect(page.locator(".line .name")).to_have_text(["get_return"] * 4)


def test_a_value_leads_to_where_it_came_from(page, example):
    visit_page(page, example("refund-failing") + "chain/")
    page.locator(".line", has_text="get_shipment").click()
    follow_link(page, page.locator(".json").get_by_role("link", name="the result of get_order"))
    expect(page.locator(".entry.current .name")).to_have_text("get_order")
    expect(page.locator("mark.active")).to_have_text("SHP-90561")
    expect(page.locator("mark.active")).to_be_in_viewport()


def test_two_runs_are_compared_from_the_library(page, example):
    example("refund-failing"), example("refund-fixed")
    visit_page(page, "/")
    page.get_by_label("Select all").check()
    follow_link(page, locate_button(page, "Compare"))
    expect(page.locator(".divergence + .difference")).to_contain_text("issue_refund")
    follow_link(page, locate_link(page, "All blocks"))
    expect(page.locator(".diff .removed", has_text="PAY-46990").first).to_be_visible()
    expect(page.locator(".diff .added", has_text="PAY-71846").first).to_be_visible()
    page.locator(".same summary").first.click()
    page.locator(".same a", has_text="get_shipment").first.click()
    expect(page).to_have_url(re.compile(r"\?at=\d+"))
    expect(page.locator(".entry.current .name")).to_have_text("get_shipment")


@pytest.mark.parametrize("has_message", [True, False])
def test_a_turn_that_is_only_an_error_has_a_row(page, publish, has_message):
    first_turn = [build_user_message("One"), *build_tool_exchange("a"), build_model_message("Done")]
    last_turn = [build_user_message("Two"), *[build_model_message(error="429 Slow down")] * has_message]
    visit_page(page, publish(*first_turn, *last_turn, status="failed", error="429 Slow down") + "chain/")
    expect(page.locator(".turn")).to_contain_text(["One", "Two"])
    press_keys(page, "e")
    for _ in range(2):
        expect(page.locator(".line.current")).to_contain_text("429 Slow down")
        expect(page.locator(".selected").get_by_text("429 Slow down")).to_have_count(1)
        page.reload()


def test_a_failed_call_shows_its_result_first_and_its_nearest_sources_on_the_arguments(page, publish):
    arguments = {"email": "Ann@Example.com", "order": "ORD-884", "offset": 110, "coupon": "NEW-991"}
    url = publish(
        build_user_message("I am ann@example.com, about ORD-884"),
        *build_tool_exchange("a", "orders", value="109\tx\n110\tORD-884"),
        *build_tool_exchange("b", "status", {"id": "ORD-884"}, "ORD-884 is open"),
        *build_tool_exchange("c", "refund", arguments, "Declined", is_error=True),
    )
    visit_page(page, f"{url}chain/")
    locate_block(page, 5).click()
    expect(page.locator(".selected .side h3 > b")).to_have_text(["Error", "Arguments"])
    expect(page.locator(".selected .json > div")).to_have_text(
        [
            'email: "Ann@Example.com"from the user message',
            'order: "ORD-884"from the result of orders',
            "offset: 110",
            'coupon: "NEW-991"appears nowhere before',
        ]
    )


def test_long_paragraphs_are_compared_word_by_word_at_both_ends(page, live_server, store):
    a, b = (store(build_model_message(f"{word} {'and so on ' * 200}{word}")) for word in ("Red", "Blue"))
    visit_page(page, f"/compare/?a={a.public_id}&b={b.public_id}")
    expect(page.locator(".diff :is(del, ins)")).to_have_text(["Red", "Red", "Blue", "Blue"])


def test_an_error_body_shows_its_message_once_and_whole(page, live_server, add):
    message = "The request is invalid. " + "A field has the wrong type. " * 12 + "See the reference."
    row = add({"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}})
    visit_page(page, row.get_absolute_url())
    text = page.locator("main").inner_text()
    assert (text.count("The request is invalid"), message in text, "…" in text) == (1, True, False)


def test_a_row_shows_the_file_name_and_the_end_of_a_command(page, publish):
    path = "/home/ana/projects/storefront/services/checkout/source/cart.py"
    edit = build_tool_exchange("a", "Edit", {"replace_all": False, "old_string": "x" * 99, "file_path": path})
    shell = build_tool_exchange("b", "Bash", {"command": "lint --strict " * 10 + "cart.py"})
    visit_page(page, publish(build_model_message("## Fix `cart`"), *edit, *shell) + "chain/")
    expect(locate_block(page, 0)).to_have_text("Fix cart")
    expect(locate_block(page, 1)).to_contain_text('Edit file_path: "…/checkout/source/cart.py"')
    expect(locate_block(page, 3).get_by_text("cart.py")).to_be_in_viewport(ratio=1)
