from playwright.sync_api import expect

from tests.browser.actions import follow_link, locate_block, locate_button, press_keys, visit_page
from tests.builders import build_model_message


def test_a_note_on_a_block_is_written_changed_and_deleted(page, publish):
    url = publish(build_model_message("Hello."))
    visit_page(page, url)
    note = locate_block(page, 0).locator(".user-note p")
    press_keys(page, "n")
    page.get_by_role("textbox", name="Note").press_sequentially("Check <this> one")
    press_keys(page, "ControlOrMeta+Enter")
    expect(note).to_have_text("Check <this> one")
    locate_button(page, "Edit").click()
    page.get_by_role("textbox", name="Note").fill("Checked")
    locate_button(page, "Save").click()
    expect(note).to_have_text("Checked")
    visit_page(page, url)
    expect(note).to_have_text("Checked")
    page.once("dialog", lambda question: question.accept())
    locate_button(page, "Delete").click()
    expect(note).to_have_count(0)
    visit_page(page, url)
    expect(note).to_have_count(0)


def test_a_note_on_the_transcript_heads_the_conversation(page, publish):
    url = publish(build_model_message("Hello."))
    visit_page(page, f"{url}details/")
    locate_button(page, "Add a note on the transcript").click()
    page.get_by_role("textbox", name="Note").fill("A baseline")
    page.get_by_label("Title").fill("Not saved yet")
    locate_button(page.locator(".note-form"), "Save").click()
    expect(page.locator(".user-note p")).to_have_text("A baseline")
    expect(page.get_by_label("Title")).to_have_value("Not saved yet")
    follow_link(page, page.get_by_role("link", name="Conversation"))
    expect(page.locator(".opening .user-note p")).to_have_text("A baseline")


def test_a_half_written_note_outlasts_a_find(page, run):
    visit_page(page, run)
    press_keys(page, "n")
    page.get_by_role("textbox", name="Note").fill("Half a thought")
    page.get_by_role("searchbox").fill("item150x")
    expect(locate_block(page, 0)).to_have_count(0)
    page.get_by_role("searchbox").blur()
    press_keys(page, "Home")
    locate_button(locate_block(page, 0), "Save").click()
    expect(locate_block(page, 0).locator(".user-note p")).to_have_text("Half a thought")


def test_typed_text_is_never_lost_and_messages_are_plain(page, publish, problems):
    visit_page(page, publish(build_model_message("Hello.")))
    press_keys(page, "n")
    field = page.get_by_role("textbox", name="Note")
    field.fill("  ")
    locate_button(page, "Save").click()
    assert field.evaluate("field => field.validationMessage") == "Write a note, or press Cancel."
    field.fill("Check")
    press_keys(page, "Escape")
    page.route("**/notes/", lambda route: route.abort(), times=1)
    locate_button(page, "Save").click()
    expect(page.locator(".toast.error")).to_contain_text("could not be reached")
    locate_button(page, "Save").click()
    expect(page.locator(".user-note p")).to_have_text("Check")
    expect(page.locator(".toast")).to_have_count(0)
    locate_button(page, "Edit").click()
    page.keyboard.type("ed")
    expect(field).to_have_value("Checked")
    problems[:] = [message for message in problems if "ERR_FAILED" not in message and "be reached" not in message]
