"""Page actions and waits, none of which sleeps."""

import re

from playwright.sync_api import expect


def wait_until_loaded(page):
    page.wait_for_load_state()
    page.evaluate("import(document.querySelector('[data-module]').dataset.module).then(() => {})")


def visit_page(page, url):
    page.goto(url)
    wait_until_loaded(page)


def follow_link(page, link):
    with page.expect_event("load"):
        link.click()
    wait_until_loaded(page)


def wait_until(page, condition):
    """Playwright's own `wait_for_function` needs `eval`, which the pages forbid."""
    page.evaluate(f"""async () => {{
        const deadline = performance.now() + 15000;
        while (!({condition})) {{
            if (performance.now() > deadline) throw new Error("Timed out waiting for the condition.");
            await new Promise(requestAnimationFrame);
        }}
    }}""")


def wait_until_idle(page):
    """Wait until no window is loading or about to load, and the URL is up to date."""
    page.evaluate("""async () => {
        const list = document.querySelector(".windows");
        await import(document.querySelector("[data-module]").dataset.module);
        do await new Promise((resolve) => {
            list.addEventListener("scrolled", () => requestAnimationFrame(() => setTimeout(resolve)), { once: true });
            list.dispatchEvent(new Event("loaded"));
        });
        while (document.querySelector("[aria-busy]"));
    }""")


def intercept_request(page, pattern):
    """Suspend requests that match `pattern`. Return a function that waits for the first and returns its route."""
    routes = []
    page.route(pattern, lambda route: routes.append(route))

    def wait_for_route():
        for _ in range(1000):
            if routes:
                return routes[0]
            page.evaluate("new Promise(requestAnimationFrame)")
        raise AssertionError(f"No request matched {pattern}.")

    return wait_for_route


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def locate_block(page, position):
    return page.locator(f'.windows [data-position="{position}"]')


def locate_button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def locate_link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def expect_current(page, position):
    current = page.locator(".windows .current")
    expect(current).to_have_attribute("data-position", str(position))
    expect(current).to_be_in_viewport()
    expect(page).to_have_url(re.compile(rf"[?&]at={position}(&|$)"))


def download_file(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value
