from playwright.sync_api import expect

from tests.browser.actions import locate_block, locate_button, locate_link, visit_page, wait_until
from tests.builders import build_model_message, build_tool_exchange

HUGE_NUMBER = 2**63 - 1


def test_a_card_holds_its_result_and_unfolds(page, run):
    visit_page(page, run)
    contents = locate_block(page, 2).get_by_text("Contents 0.")
    expect(contents).to_be_hidden()
    locate_block(page, 2).locator("summary").first.click()
    expect(contents).to_be_visible()


def test_code_is_highlighted_and_math_is_set(page, publish):
    formula = r"$$\begin{aligned} a &= \frac{1}{2} \\ b &= \color{red}\boxed{\sqrt{x}} \end{aligned}$$"
    visit_page(page, publish(build_model_message(f"```python\nimport os\n```\n\n{formula}")))
    expect(page.locator(".hljs-keyword")).to_have_text("import")
    expect(page.locator("math mfrac")).to_be_visible()


def test_plain_reading_fetches_neither_library(page, run):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    visit_page(page, run)
    assert requested
    assert [url for url in requested if "/vendor/" in url] == []


def test_raw_pcm_seeks_and_plays(page, example):
    visit_page(page, example("coast-trip"))
    page.locator("audio").click(position={"x": 24, "y": 20})
    wait_until(page, "document.querySelector('audio').currentTime > 0")
    sought = page.locator("audio").evaluate("""async (audio) => {
        audio.pause();
        audio.currentTime = 2;
        await new Promise((resolve) => (audio.onseeked = resolve));
        return audio.currentTime;
    }""")
    assert sought == 2


def test_video_plays(page, example):
    visit_page(page, example("checkout-test"))
    page.locator("video").press("Space")
    wait_until(page, "document.querySelector('video').currentTime > 0 && document.querySelector('video').videoWidth")


def test_a_picture_opens_at_full_size(page, example):
    visit_page(page, example("refund-failing"))
    page.locator("a.picture").click()
    wait_until(page, "document.querySelector('.lightbox[open] img')?.naturalWidth === 360")
    page.keyboard.press("Escape")
    expect(page.locator(".lightbox")).to_have_count(0)


def test_a_pdf_opens_in_place(page, example):
    visit_page(page, example("coast-trip"))
    with page.expect_response(lambda response: response.headers.get("content-type") == "application/pdf"):
        page.locator("a.pdf").click()
    expect(page.locator(".media iframe")).to_be_visible()


def test_the_raw_view_shows_the_markup_and_switches_back(page, publish):
    visit_page(page, publish(build_model_message("Some **bold** words.")))
    locate_block(page, 0).hover()
    locate_button(page, "Raw").click()
    expect(page.locator(".raw")).to_have_text("Some **bold** words.")
    expect(page.locator(".prose")).to_be_hidden()
    locate_button(page, "Raw").click()
    expect(page.locator(".prose strong")).to_be_visible()


def test_copying_keeps_a_64_bit_integer_intact(page, publish):
    visit_page(page, publish(*build_tool_exchange("a", arguments={"id": HUGE_NUMBER})))
    locate_block(page, 0).hover()
    locate_button(page, "Copy").click()
    expect(page.locator(".toast")).to_have_text("Copied the block")
    assert f'"id": {HUGE_NUMBER}' in page.evaluate("navigator.clipboard.readText()")


def test_show_all_brings_the_rest_of_a_long_result(page, publish):
    visit_page(page, publish(*build_tool_exchange("a", value="A line of output.\n" * 3000 + "The last line.")))
    expect(locate_block(page, 0)).not_to_contain_text("The last line.")
    locate_link(page, "Show all").click()
    expect(locate_block(page, 0)).to_contain_text("The last line.")


def test_a_chip_keeps_only_its_kind(page, run):
    visit_page(page, run)
    locate_link(page, "Errors 4").click()
    expect(page).to_have_url(f"{run}?show=error")
    expect(page.locator("article.entry")).to_have_count(4)
    expect(page.locator("article.entry.error")).to_have_count(4)


def test_the_selected_chip_is_visible_on_a_phone(new_page, run):
    page = new_page(viewport={"width": 390, "height": 844})
    visit_page(page, f"{run}?show=error")
    expect(locate_link(page, "Errors 4")).to_be_in_viewport(ratio=1)


def test_reading_works_without_javascript(new_page, run):
    page = new_page(java_script_enabled=False)
    page.goto(run)
    locate_block(page, 2).locator("summary").first.click()
    locate_link(locate_block(page, 2), "Show the arguments and result").click()
    expect(page.get_by_text("Contents 0.")).to_be_visible()
    page.go_back()
    locate_link(page, "Later").click()
    expect(locate_block(page, 35)).to_contain_text("Question 7.")
    page.get_by_role("searchbox").fill("item150x")
    page.keyboard.press("Enter")
    expect(locate_block(page, 751).locator(".thought-body mark")).to_be_visible()
