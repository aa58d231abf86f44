from playwright.sync_api import expect

from tests.team import PASSWORD, create_account, create_token_client, store_conversation
from transcripts.models import Transcript
from viewer.accounts import links
from viewer.models import Link


def log_in(page, url):
    page.goto(url)
    page.get_by_label("Username").fill("ana")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def read_copied_text(page):
    page.wait_for_load_state()
    click_button(page, "Copy")
    expect(page.locator(".toast")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def test_a_redacted_link_is_made_copied_opened_and_revoked(page, new_page, problems):
    log_in(page, store_conversation("write to carol@example.org", create_account("ana")).get_absolute_url())
    page.get_by_role("link", name="Share").click()
    page.get_by_label("Redact keys").check()
    click_button(page, "Make a link")
    (visitor := new_page()).goto(read_copied_text(page))
    expect(visitor.locator("main")).to_contain_text("write to")
    assert "carol@" not in visitor.content()
    click_button(page, "Revoke")
    expect(page.locator(".toast")).to_contain_text("revoked")
    visitor.reload()
    expect(visitor.get_by_role("heading", name="This link no longer works")).to_be_visible()
    problems[:] = [problem for problem in problems if "404" not in problem]


def test_revoke_is_on_the_screen_of_a_phone(new_page):
    page = new_page(viewport={"width": 390, "height": 844})
    share = store_conversation("Hello.", create_account("ana")).get_absolute_url() + "share/"
    log_in(page, share)
    for url, button_name in ((share, "Make a link"), ("/account/", "Make a token")):
        page.goto(url)
        click_button(page, button_name)
        expect(page.get_by_role("button", name="Revoke", exact=True)).to_be_in_viewport(ratio=1)


def test_a_token_is_made_and_copied(page):
    create_account("ana")
    log_in(page, "/account/")
    click_button(page, "Make a token")
    assert create_token_client(read_copied_text(page)).get("/api/v1/transcripts/").status_code == 200


def test_the_terms_reach_the_preview_and_then_the_link(page, new_page):
    random_string = "q7Zk2Vx9Lm4Rt8Wp3Hn6Yb1C"
    transcript = store_conversation(f"Heron met us at {random_string} today", create_account("ana"))
    log_in(page, f"{transcript.get_absolute_url()}share/")
    page.get_by_label("Also redact").fill("heron")
    click_button(page, "See what would be redacted")
    expect(page.locator("main")).to_contain_text("cannot recognize every secret")
    click_button(page, f"Redact {random_string}")
    expect(page.get_by_label("Also redact")).to_have_value(f"heron\n{random_string}")
    page.wait_for_load_state()
    page.get_by_role("button", name="Make a link").dblclick()
    expect(page.locator("main")).to_contain_text("1 link is active")
    (visitor := new_page()).goto(read_copied_text(page))
    expect(visitor.locator("main")).to_contain_text("met us at")
    assert ("Heron" in visitor.content(), random_string in visitor.content(), Link.objects.count()) == (False, False, 1)


def test_a_reader_can_pass_on_a_link_to_a_block(page, new_page):
    link = links.create_link(store_conversation("Hello.", create_account("ana")))
    page.goto(link.get_absolute_url(), wait_until="networkidle")
    page.locator("article[data-position='0']").hover()
    click_button(page, "Link")
    expect(page.locator(".toast")).to_contain_text("Copied")
    (visitor := new_page()).goto(page.evaluate("navigator.clipboard.readText()"))
    expect(visitor.locator("main")).to_contain_text("Hello.")


def test_logging_in_for_an_export_gives_the_download_and_a_page(page):
    transcript = store_conversation("Hello.", create_account("ana"))
    with page.expect_download() as download:
        log_in(page, f"/api/v1/transcripts/{transcript.public_id}/export/markdown/")
    assert "Hello." in download.value.path().read_text()
    expect(page.get_by_role("link", name="Open the transcript")).to_be_visible()


def test_delete_is_offered_only_for_own_transcripts(page):
    own = store_conversation("Mine", create_account("ana"))
    teammates = store_conversation("Theirs", create_account("ben"))
    Transcript.objects.update(is_shared=True)
    log_in(page, "/")
    page.locator(f"[value='{teammates.public_id}']").check()
    expect(page.get_by_role("button", name="Export")).to_be_visible()
    expect(page.get_by_role("button", name="Delete")).to_be_hidden()
    page.locator(f"[value='{own.public_id}']").check()
    expect(page.get_by_role("button", name="Delete")).to_be_visible()
