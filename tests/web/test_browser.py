"""An owner's first day, in a real browser."""

import cv2

from appliance.capture.recording import Recording
from support.browser import Browser
from support.console import PASSWORD, switch_on

NAME = "<b>Zoë</b> O'Brien"
KEEP_HINTS = """const hint = document.querySelector(".hint");
new MutationObserver(() => (sessionStorage.hints += hint.textContent)).observe(hint, { childList: true });"""


def replayed(clip, folder):
    """The clip, forwards and backwards, for five minutes."""
    folder.mkdir()
    frames = [frame.image for frame in Recording(clip).frames()][::3]
    for index, image in enumerate([*frames, *frames[-2:0:-1]]):
        cv2.imwrite(str(folder / f"{index}.jpg"), image)
    for later in range(index + 1, 3000):
        (folder / f"{later}.jpg").hardlink_to(folder / f"{later % (index + 1)}.jpg")
    return folder


def test_log_in_enrol_from_the_camera_see_the_grant_and_remove(site, data, liveness, tmp_path):
    url = f"http://127.0.0.1:{switch_on(site)}"
    with (
        Browser() as browser,
        site.running("--camera", replayed(data / "clips/a/3.mkv", tmp_path / "camera")) as daemon,
    ):
        daemon.wait_for("console", state="ready")
        browser.resize(360, 740)
        browser.get(url)
        browser.one("[name=password]").send_keys(PASSWORD, "\n")
        browser.sees("Locked")
        browser.click("nav [href='/people']")
        browser.click("#enrol")
        assert browser.one(".live canvas")
        browser.one("[name=name]").send_keys(NAME)
        browser.one("[name=consent]").send_keys("signed form")
        browser.one("[name=card]").send_keys("no number", "\n")
        browser.sees("a card number has", "output")
        browser.one("[name=card]").clear()
        browser.execute_script(KEEP_HINTS)
        browser.click(".enrol button")
        browser.sees(f"Enrolled {NAME} as user 1")
        assert "turn a little" in browser.execute_script("return sessionStorage.hints")

        daemon.wait_for("decision", granted=True, person=NAME)
        browser.click("nav [href='/log']")
        browser.one("[name=q]").send_keys("zoë", "\n")
        browser.eventually(lambda: "q=zo" in browser.current_url)
        browser.sees(NAME, "tr:has(.pill.good)")
        for path in ("/", "/camera", "/people", "/people/1", "/enrol", "/import", "/log", "/backup"):
            browser.get(url + path)
            page = browser.one("html")
            assert page.get_property("scrollWidth") <= page.get_property("clientWidth"), path

        browser.click("nav [href='/people']")
        browser.click("td a")
        browser.click("[name=extended]")
        browser.click("#change button")
        browser.sees(f"Changed {NAME}")
        assert browser.one("[name=extended]").is_selected()
        browser.click("[name=sure]")
        browser.click("#remove button")
        browser.sees("Nobody is enrolled yet")
        browser.get(f"{url}/log")
        browser.sees("(removed user 1)")
        assert "Zoë" not in browser.page_source
        assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
        browser.click("#logout")
        browser.sees("Password")
    assert site.names() == []
