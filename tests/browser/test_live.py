"""Open pages follow a run that is being imported."""

import pytest
from playwright.sync_api import expect

from tests.agent_logs import AgentLog
from tests.browser.actions import locate_block, locate_button, press_keys, visit_page, wait_until_idle
from transcripts.models import Transcript
from transcripts.parsing.files import InputFile
from transcripts.services.imports import import_files
from transcripts.storage import writer


class Run(AgentLog):
    def import_log(self):
        (imported,) = import_files([InputFile(self.path.name, self.path.read_bytes())]).transcripts
        return imported.transcript.get_absolute_url()


@pytest.fixture
def agent(live_server, tmp_path):
    """A run of 60 blocks: turn n has its prompt at 4n and its call at 4n + 1."""
    run = Run(tmp_path / "run.jsonl")
    run.append_turns(range(15))
    return run


def open_at_end(page, url):
    visit_page(page, url)
    press_keys(page, "End")
    expect(page.locator(".ending")).to_be_in_viewport()
    wait_until_idle(page)


def list_positions(page):
    return page.eval_on_selector_all(".windows [data-position]", "items => items.map(i => +i.dataset.position)")


@pytest.mark.parametrize("view", ["", "chain/"])
def test_the_end_of_the_page_follows_a_call_from_running_to_done(page, agent, view):
    open_at_end(page, agent.import_log() + view)
    agent.append_prompt("Run the tests")
    agent.append_call("tests", "pytest")
    agent.import_log()
    expect(locate_block(page, 61)).to_contain_text("running")
    expect(locate_block(page, 61)).to_be_in_viewport()
    expect(page.locator(".windows .error")).to_have_count(0)
    agent.append_result("tests")
    agent.append_turns(range(15, 19))
    agent.import_log()
    expect(locate_block(page, 78)).to_be_in_viewport()
    expect(locate_block(page, 61)).not_to_contain_text("running")
    assert list_positions(page) == sorted(set(list_positions(page)))
    agent.append_turns(range(19, 80))  # more than a window at once
    agent.import_log()
    expect(locate_block(page, 322)).to_be_in_viewport()
    expect(page.locator(".headline")).to_contain_text("81 calls")
    expect(page.locator(".live button")).to_be_hidden()


def test_scrolled_up_nothing_moves_and_a_button_leads_to_the_new_entries(page, agent):
    open_at_end(page, agent.import_log())
    page.evaluate("scrollBy(0, -300)")
    wait_until_idle(page)
    box = locate_block(page, 48).bounding_box()
    agent.append_turns(range(15, 17))
    agent.import_log()
    expect(locate_button(page, "6 new")).to_be_visible()
    assert locate_block(page, 48).bounding_box() == box
    locate_button(page, "6 new").click()
    expect(locate_block(page, 67)).to_be_in_viewport()
    expect(page.locator(".live button")).to_be_hidden()


def test_an_open_card_gains_its_result_and_keeps_a_half_written_note(page, agent):
    agent.append_call("slow")
    open_at_end(page, agent.import_log())
    card = locate_block(page, 60)
    card.locator("summary").first.click()
    expect(card.locator(".unloaded")).to_have_count(0)
    press_keys(page, "n")
    page.keyboard.type("half")
    agent.append_result("slow", "Finished at last")
    agent.import_log()
    expect(card.get_by_text("Finished at last")).to_be_visible()
    page.keyboard.type(" written")
    expect(card.locator("textarea")).to_have_value("half written")


def test_a_raw_view_keeps_its_caption_when_its_card_gains_a_result(page, agent):
    agent.append_call("slow")
    open_at_end(page, agent.import_log())
    card = locate_block(page, 60)
    card.locator("summary").first.click()
    press_keys(page, "r")
    expect(card.locator(".raw-source")).to_be_visible()
    agent.append_result("slow", "Finished at last")
    agent.import_log()
    expect(card.locator(".card")).to_contain_text("Finished at last")
    expect(card.locator(".raw-source")).to_be_visible()


def test_find_counts_new_matches_and_stays_on_the_current_one(page, agent):
    visit_page(page, agent.import_log())
    page.get_by_role("searchbox").fill("Answer")
    expect(page.locator(".find output")).to_have_text("1 of 15")
    press_keys(page, "Enter")
    expect(locate_block(page, 7).locator("mark.active")).to_be_in_viewport()
    agent.append_turns([15])
    agent.import_log()
    expect(page.locator(".find output")).to_have_text("2 of 16")
    expect(locate_block(page, 7).locator("mark.active")).to_be_in_viewport()
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_a_window_out_of_view_is_updated_when_it_comes_into_view(page, agent):
    agent.append_call("background")
    for number in range(20):
        agent.append_call(f"other{number}")
    visit_page(page, agent.import_log() + "?at=60")
    wait_until_idle(page)
    page.evaluate("scrollTo(0, 1e9)")
    agent.append_result("background")
    agent.import_log()
    expect(locate_block(page, 80)).to_contain_text("running")
    locate_block(page, 60).scroll_into_view_if_needed()
    expect(locate_block(page, 60).locator(".badge")).to_have_text("ok")


def test_a_hidden_tab_does_not_poll_and_catches_up_when_shown(page, agent):
    page.clock.install()
    page.add_init_script("Object.defineProperty(document, 'hidden', { get: () => !window.isShown })")
    polls = []
    page.on("request", lambda request: request.url.endswith("/revision/") and polls.append(request))
    visit_page(page, agent.import_log())
    agent.append_turns([15])
    agent.import_log()
    page.clock.run_for(10_000)
    assert polls == []
    page.evaluate("window.isShown = true; document.dispatchEvent(new Event('visibilitychange'))")
    expect(locate_button(page, "3 new")).to_be_visible()


def test_a_deleted_transcript_says_so(page, agent):
    visit_page(page, agent.import_log())
    wait_until_idle(page)
    writer.delete_transcripts(Transcript.objects.all())
    expect(page.locator(".live")).to_contain_text("has been deleted")


def test_polling_resumes_after_the_server_was_unreachable(page, agent, problems):
    page.route("**/revision/", lambda route: route.abort(), times=1)
    visit_page(page, agent.import_log())
    expect(page.locator(".live")).to_contain_text("Not updating")
    expect(page.locator(".live p")).to_be_empty()
    assert "ERR_FAILED" in problems.pop()


def test_the_library_notices_its_first_transcript_and_keeps_the_selection(page, agent, tmp_path):
    visit_page(page, "/")
    agent.import_log()
    checkbox = page.locator("[name=id]")
    checkbox.check()
    page.locator("input[name=q]").fill("half typed")
    second = Run(tmp_path / "second.jsonl", "second")
    second.append_prompt("Another run")
    second.import_log()
    expect(checkbox).to_have_count(2)
    expect(page.locator("[name=id]:checked")).to_have_count(1)
    expect(page.locator("input[name=q]")).to_have_value("half typed")
    expect(page.locator("input[name=q]")).to_be_focused()
