import pytest
from playwright.sync_api import expect

from tests.browser.actions import follow_link, locate_button, locate_link, press_keys, visit_page
from tests.browser.test_every_page import find_faults, find_faults_at
from tests.builders import build_call, build_model_message, build_user_message
from transcripts.examples import load_example_eval
from transcripts.models import Attribute
from transcripts.services.imports import import_files


@pytest.fixture
def trials(live_server):
    import_files([load_example_eval()])


def test_failed_runs_are_reviewed_and_labelled_by_keyboard(page, trials):
    visit_page(page, "/")
    follow_link(page, locate_link(page, "10 with reward<1"))
    page.keyboard.type("j\n")
    bar = page.locator(".review")
    expect(bar).to_contain_text("1 of 10")
    press_keys(page, "2", "]")
    expect(bar).to_contain_text("2 of 10")
    press_keys(page, "l")
    bar.get_by_label("New label").fill("full refund")
    press_keys(page, "Enter")
    expect(bar.locator("[aria-pressed=true]")).to_have_text("4full refund")
    assert find_faults(page) == []
    press_keys(page, "[")
    expect(bar.locator("[aria-pressed=true]")).to_have_text("2bad")
    assert sorted(Attribute.objects.filter(key="label").values_list("text", flat=True)) == ["bad", "full refund"]
    follow_link(page, locate_link(page, "1 of 10"))
    expect(page.locator(".row-link")).to_have_count(10)


def test_a_double_click_keeps_the_label(page, trials):
    visit_page(page, "/?where=reward<1")
    page.keyboard.type("j\n")
    button = page.locator(".review [data-label=bad]")
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")
    button.evaluate("button => button.dispatchEvent(new MouseEvent('click', {bubbles: true, detail: 2}))")
    press_keys(page, "]")
    expect(page.locator(".review")).to_contain_text("2 of 10")
    assert Attribute.objects.get(key="label").text == "bad"


def test_the_triage_pages_are_accessible_and_fit_a_phone(page, trials):
    faults = find_faults_at(page, "/groups/", "/errors/", "/contrast/", "/usage/", "/?where=reward<1")
    press_keys(page, "/")
    expect(page.get_by_role("option").first).to_be_visible()
    assert faults + find_faults(page) == []


def test_a_subagent_unfolds_and_is_selected_only_when_visible(page, publish):
    publish(build_model_message(build_call("a", child_id="child")), title="Parent")
    publish(build_user_message("Help"), title="Child", ids=["child"])
    visit_page(page, "/")
    expect(locate_link(page, "Child")).to_be_hidden()
    page.get_by_label("Select all").check()
    expect(page.locator(".actions output")).to_have_text("1 selected")
    page.get_by_label("All 2").check()
    expect(locate_button(page, "Compare")).to_be_enabled()
    page.locator(".library summary").click()
    expect(locate_link(page, "Child")).to_be_visible()
