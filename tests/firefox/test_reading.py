from tests.browser.runs import build_long_run
from tests.builders import build_model_message, build_transcript
from tests.client import to_export_bytes
from transcripts.content.types import Blob, Media

ENTER = "\ue007"


def test_a_transcript_is_uploaded_read_played_and_searched(firefox, live_server, tmp_path):
    audio = Media("audio", "audio/l16", Blob.from_bytes(bytes(48_000)), sample_rate=24_000, channels=1)
    path = tmp_path / "run.json"
    path.write_bytes(to_export_bytes(build_transcript(build_model_message("**Listen**", audio), *build_long_run(100))))

    firefox.visit_page(live_server.url.replace("localhost", "127.0.0.1"))
    firefox.choose_file("main input[type=file]", path)
    firefox.wait_until("document.querySelector('#b0 strong').textContent === 'Listen' && window.earlyKeys === null")

    firefox.wait_until("document.querySelector('audio').duration === 1")
    firefox.evaluate_script("Object.assign(document.querySelector('audio'), { muted: true }).play()")
    firefox.wait_until("document.querySelector('audio').currentTime > 0")

    firefox.press_keys("e")
    firefox.wait_until("document.querySelector('.current .card[open]').textContent.includes('Broke on 49.')")

    firefox.press_keys("/broke on")
    for number, key in ((1, ""), (2, ENTER)):
        firefox.press_keys(key)
        firefox.wait_until(f"document.querySelector('.find output').value === '{number} of 2'")
        firefox.wait_until(
            f"document.querySelector('mark.active').parentNode.innerText === 'Broke on {number * 50 - 1}.'"
        )
    assert firefox.errors == []
