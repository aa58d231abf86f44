from playwright.sync_api import expect

from tests.browser.actions import expect_current, locate_block, press_keys, visit_page


def test_j_and_k_move_by_block(page, run):
    visit_page(page, run)
    press_keys(page, *"jjjj")
    expect_current(page, 4)
    press_keys(page, "k")
    expect_current(page, 2)


def test_quick_presses_step_by_turn_and_by_error(page, run):
    visit_page(page, f"{run}?at=0")
    press_keys(page, *"JJJK")
    expect_current(page, 10)
    press_keys(page, *"eeeE")
    expect_current(page, 497)
    press_keys(page, *"EE")
    expect(page.locator(".toast")).to_have_text("No earlier error")


def test_the_next_error_lifts_a_filter_that_hides_it(page, run):
    visit_page(page, f"{run}?show=prompt")
    press_keys(page, "e")
    expect_current(page, 247)


def test_o_folds_the_block_that_was_clicked_and_capital_o_all(page, run):
    visit_page(page, run)
    locate_block(page, 6).locator("summary").click()
    expect(page.get_by_text("Pondering item1x.")).to_be_visible()
    press_keys(page, "o")
    expect(page.get_by_text("Pondering item1x.")).to_be_hidden()
    press_keys(page, "O")
    expect(page.get_by_text("Contents 0.")).to_be_visible()
    expect(page.get_by_text("Pondering item0x.")).to_be_visible()


def test_v_switches_views_at_the_same_call(page, run):
    visit_page(page, f"{run}?at=502")
    press_keys(page, "v")
    expect(page.locator(".selected")).to_contain_text("Contents 100.")


def test_the_question_mark_lists_the_keys_that_work_on_the_page(page, run):
    for url, folds in ((run, True), (f"{run}chain/", False)):
        visit_page(page, url)
        press_keys(page, "?")
        expect(page.get_by_text("Next and previous error")).to_be_visible()
        expect(page.get_by_text("Fold or unfold")).to_be_visible(visible=folds)
