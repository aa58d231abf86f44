from playwright.sync_api import expect

from tests.browser.actions import download_file, follow_link, locate_button, locate_link, visit_page, wait_until
from tests.builders import build_model_message


def test_the_redaction_preview_lists_what_the_download_leaves_out(page, publish):
    visit_page(page, publish(build_model_message("Write to carol@example.org about Project Heron.")))
    page.locator(".menu summary").click()
    follow_link(page, locate_link(page, "Redact first…"))
    page.get_by_label("Also redact").fill("project heron")
    follow_link(page, locate_button(page, "Update the preview"))
    expect(page.locator(".list .value")).to_have_count(2)
    placeholder = page.locator("tr", has_text="carol@example.org").locator("code").last.inner_text()
    exported = download_file(page, locate_button(page, "Content JSON")).path().read_text()
    assert f"Write to {placeholder} about" in exported
    assert "carol" not in exported
    assert "Heron" not in exported


def test_the_transcript_is_copied_as_markdown(page, publish):
    visit_page(page, publish(build_model_message("Some **bold** words.")))
    page.locator(".menu summary").click()
    locate_button(page, "Copy as Markdown").click()
    expect(page.locator(".toast")).to_have_text("Copied as Markdown")
    assert "Some **bold** words." in page.evaluate("navigator.clipboard.readText()")


def test_the_html_export_opens_from_a_file_with_no_request(page, example, tmp_path):
    visit_page(page, example("coast-trip"))
    page.locator(".menu summary").click()
    saved = tmp_path / "trip.html"
    download_file(page, locate_link(page, "HTML page")).save_as(saved)
    offline, requested = page.context.new_page(), []
    offline.on("request", lambda request: request.url.startswith("data:") or requested.append(request.url))
    offline.goto(saved.as_uri())
    expect(offline.locator(".card", has_text="google_search").first).to_be_visible()
    wait_until(
        offline, "document.querySelector('audio').duration > 2 && document.querySelector('.media img').naturalWidth"
    )
    assert requested == [saved.as_uri()]
