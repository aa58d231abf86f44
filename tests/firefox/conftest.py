"""The system's Firefox, driven through WebDriver BiDi. Playwright drives only its own patched build."""

import json
import os
import shutil
import subprocess
import time

import pytest
from websockets.sync.client import connect

TIMEOUT_SECONDS = 90
# With these, Firefox contacts no host but the test server, and lets a script start playback.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "media.autoplay.default": 0,
}


def wait_for_value(get_value, description):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := get_value()):
        assert time.monotonic() < deadline, f"Timed out waiting for {description}"
        time.sleep(0.05)
    return value


class FirefoxTab:
    def __init__(self, socket):
        self.socket, self.command_count, self.errors = socket, 0, []
        self.send_command("session.new", capabilities={})
        self.send_command("session.subscribe", events=["log.entryAdded"])
        self.context = self.send_command("browsingContext.create", type="tab")["context"]

    def request_reply(self, method, **parameters):
        self.command_count += 1
        self.socket.send(json.dumps({"id": self.command_count, "method": method, "params": parameters}))
        while (message := json.loads(self.socket.recv(TIMEOUT_SECONDS)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        return message

    def send_command(self, method, **parameters):
        reply = self.request_reply(method, **parameters)
        assert reply["type"] == "success", reply
        return reply["result"]

    def evaluate_script(self, expression):
        """Return the serialized value, or {} if the script throws or a navigation interrupts it."""
        target = {"context": self.context}
        reply = self.request_reply("script.evaluate", expression=expression, target=target, awaitPromise=True)
        return reply.get("result", {}).get("result", {})

    def wait_until(self, condition):
        wait_for_value(lambda: self.evaluate_script(f"(async () => Boolean({condition}))()").get("value"), condition)

    def visit_page(self, url):
        self.send_command("browsingContext.navigate", context=self.context, url=url, wait="complete")
        self.wait_until("await import(document.querySelector('[data-module]').dataset.module)")

    def choose_file(self, selector, path):
        element = {"sharedId": self.evaluate_script(f"document.querySelector({selector!r})")["sharedId"]}
        self.send_command("input.setFiles", context=self.context, element=element, files=[str(path)])

    def press_keys(self, keys):
        actions = [{"type": action, "value": key} for key in keys for action in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self.send_command("input.performActions", context=self.context, actions=[keyboard])


@pytest.fixture
def firefox(tmp_path):
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The Firefox test needs `firefox-esr` or `firefox` on the PATH.")
    (profile := tmp_path / "profile").mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(tmp_path)}) as process:
        try:
            server_file = profile / "WebDriverBiDiServer.json"
            server = json.loads(wait_for_value(lambda: server_file.exists() and server_file.read_text(), server_file))
            url = f"ws://{server['ws_host']}:{server['ws_port']}/session"
            with connect(url, proxy=None, open_timeout=TIMEOUT_SECONDS, ping_interval=None) as socket:
                yield FirefoxTab(socket)
        finally:
            process.terminate()
