import pytest
from playwright.sync_api import expect

from tests.browser.actions import follow_link, intercept_request, locate_button, locate_link, visit_page
from tests.builders import build_model_message, build_transcript
from tests.client import to_export_bytes

HELLO = to_export_bytes(build_transcript(build_model_message("Hello there."), title="One"))


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "runs/old").mkdir(parents=True)
    (tmp_path / "runs/one.json").write_bytes(HELLO)
    (tmp_path / "runs/old/two.json").write_bytes(
        to_export_bytes(build_transcript(build_model_message("Goodbye."), title="Two"))
    )
    (tmp_path / "runs/readme.txt").write_text("Not a transcript.")
    return tmp_path / "runs"


def choose_files(page, label, files):
    with page.expect_file_chooser() as chooser:
        page.locator("main").get_by_text(label).click()
    chooser.value.set_files(files)


def drop_path(page, path):
    """Playwright cannot drag from outside the page, but Chromium's own protocol can."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 400, "data": data})


def test_one_chosen_file_opens_at_once(page, directory):
    visit_page(page, "/")
    choose_files(page, "Choose files", directory / "one.json")
    expect(page.locator(".entry")).to_contain_text("Hello there.")


def test_a_refused_file_is_named_beside_those_that_were_read(page, directory):
    visit_page(page, "/")
    choose_files(page, "Choose files", [directory / "one.json", directory / "readme.txt"])
    expect(page.locator(".report .error")).to_contain_text("readme.txt")
    expect(page.locator(".report .imported")).to_contain_text("one.json")


def test_a_long_title_leaves_room_for_its_file_in_the_report(page, directory):
    (directory / "long.json").write_bytes(
        to_export_bytes(build_transcript(build_model_message("Hello."), title="A very long title. " * 10))
    )
    visit_page(page, "/")
    choose_files(page, "Choose files", [directory / "one.json", directory / "long.json"])
    name = page.locator(".report").get_by_text("long.json")
    assert name.evaluate("(name) => name.clientWidth >= name.scrollWidth")


def test_a_folder_gets_a_report_on_each_file(page, directory):
    visit_page(page, "/")
    choose_files(page, "Choose a folder", directory)
    report = page.locator(".report")
    expect(report).to_contain_text("2 transcripts read, 1 other file skipped")
    expect(report.locator("details")).to_contain_text("runs/readme.txt")
    expect(report.locator(".imported", has_text="Two")).to_contain_text("runs/old/two.json")
    locate_button(page, "Close").click()
    expect(page.locator(".library tbody")).to_have_count(2)


def test_a_folder_can_be_dropped_on_any_page(page, directory, publish):
    visit_page(page, publish(build_model_message("Already open.")))
    drop_path(page, directory)
    expect(page.locator(".report")).to_contain_text("2 transcripts read")
    locate_link(page, "Two").click()
    expect(page.locator(".entry")).to_contain_text("Goodbye.")


def test_pasting_into_the_library_opens_the_transcript(page):
    visit_page(page, "/")
    page.evaluate("text => navigator.clipboard.writeText(text)", HELLO.decode())
    page.keyboard.press("ControlOrMeta+v")
    expect(page.locator(".entry")).to_contain_text("Hello there.")


def test_a_refused_paste_does_not_go_along_with_the_next_file(page, directory):
    visit_page(page, "/")
    page.locator("main textarea").fill("{ not JSON")
    locate_button(page, "Open").click()
    expect(page.locator(".report")).to_contain_text("1 file refused")
    locate_button(page, "Close").click()
    choose_files(page, "Choose files", directory / "one.json")
    expect(page.locator(".entry")).to_contain_text("Hello there.")


def test_an_upload_shows_progress_and_then_its_failure(page, directory, problems):
    visit_page(page, "/")
    upload = intercept_request(page, "**/upload/")
    choose_files(page, "Choose files", directory / "one.json")
    expect(page.get_by_role("progressbar")).to_be_visible()
    upload().abort()
    expect(page.locator(".upload-status")).to_contain_text("The upload did not arrive")
    assert "ERR_FAILED" in problems.pop()


def test_the_examples_are_marked_as_examples(page):
    visit_page(page, "/")
    follow_link(page, locate_button(page, "Try an example"))
    expect(page.locator(".library .badge", has_text="example")).to_have_count(29)


def test_uploading_works_without_javascript(new_page, directory):
    page = new_page(java_script_enabled=False)
    page.goto("/")
    page.locator("main").get_by_label("Choose files").set_input_files(
        [directory / "one.json", directory / "readme.txt"]
    )
    locate_button(page, "Open").click()
    expect(page.locator(".report")).to_contain_text("1 transcript read, 1 file refused")
    locate_link(page, "One").click()
    expect(page.get_by_text("Hello there.").last).to_be_visible()


def test_join_is_forgotten_when_the_dialog_closes(page, directory):
    visit_page(page, "/")
    locate_link(page, "Upload").click()
    page.locator("dialog [name=join]").check()
    page.keyboard.press("Escape")
    expect(page.locator("dialog [name=join]")).not_to_be_checked()
    drop_path(page, directory)
    expect(page.locator(".report")).to_contain_text("2 transcripts read")


def test_back_returns_to_the_report_and_to_a_current_filtered_list(page, directory, publish):
    publish(build_model_message("Goodbye for now."), title="Old")
    visit_page(page, "/?q=goodbye")
    drop_path(page, directory)
    follow_link(page, locate_link(page.locator(".report"), "One"))
    page.go_back()
    expect(page.locator(".report")).to_contain_text("2 transcripts read")
    locate_button(page, "Close").click()
    expect(page.locator(".row-link")).to_have_text(["Two", "Old"])


def test_pasting_works_while_a_checkbox_has_the_focus(page, publish):
    publish(build_model_message("Old."), title="Old")
    visit_page(page, "/")
    page.get_by_label("Select Old").check()
    page.evaluate("text => navigator.clipboard.writeText(text)", HELLO.decode())
    page.keyboard.press("ControlOrMeta+v")
    expect(page.locator(".entry")).to_contain_text("Hello there.")
