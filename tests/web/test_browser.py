"""The console in a real browser. The tests share one browser, one daemon and its camera, and use names of their own."""

import time
from dataclasses import dataclass

import cv2
import pytest

from appliance.app.accounts.login import hash_password
from appliance.app.accounts.operators import SetPassword
from appliance.app.alarms.past import AcknowledgeAlarms, ListAlarms
from appliance.app.door_orders import GetStatus, Swipe, TakePicture, TypePin
from appliance.app.enrolment.command import Enrol
from appliance.app.log.queries import ReadLogPage
from appliance.app.people.search import SearchPeople
from appliance.capture.photos import decode
from appliance.domain.errors import Unavailable
from appliance.domain.when import in_words
from appliance.web.pages.camera import DECISION_SECONDS
from support.browser import Browser
from support.console import PASSWORD, switch_on
from support.doorway_camera import NOBODY, DoorwayCamera, to_and_fro
from support.fake_gpio.board import Board
from support.rig import CONTACT, FAKE_GPIO, until
from support.sites import Running, Site

pytestmark = pytest.mark.xdist_group("browser")

NAME = "<b>Zoë</b> O'Brien"
CONFIG = f"""
[door]
release_seconds = 0.2
[time]
trust = "always"
[privacy]
pictures = "refusals"
[groups]
staff = "always"
[inputs]
contact = {{ pin = {CONTACT}, active = "high" }}
"""


@dataclass
class Desk:
    site: Site
    daemon: Running
    camera: DoorwayCamera
    board: Board
    browser: Browser
    url: str

    def open(self, path):
        self.browser.get(self.url + path)
        return self.browser

    def add(self, name, card, **more):
        """Gives the address of their page."""
        saved = self.site.send(Enrol(name=name, consent="form", factors="credential", cards=[card], **more))
        return f"/people/{saved.person.number}"

    def knows(self, name):
        return bool(self.site.send(SearchPeople(text=name)).count)

    def start_sitting(self, name):
        self.open("/enrol").fill(name=name, consent="signed form")
        self.browser.click("#start")
        return self.browser.eventually(lambda: self.browser.one("#cancel").get_attribute("formaction")).removesuffix(
            "/cancel"
        )

    def status_of(self, path):
        return self.browser.execute_script("return (await fetch(arguments[0])).status", path)


@pytest.fixture(scope="module")
def shared_desk(standard, tmp_path_factory):
    site, board = (
        Site.create(tmp_path_factory.mktemp("desk") / "site", standard.bundle),
        Board(tmp_path_factory.mktemp("chip")),
    )
    board.set(CONTACT, 0)
    port = switch_on(site, f'{CONFIG}[gpio]\nchip = "{board.folder}"')
    url = f"http://127.0.0.1:{port}"
    with (
        Browser() as browser,
        DoorwayCamera() as camera,
        site.running("--camera", camera.address, PYTHONPATH=FAKE_GPIO) as daemon,
    ):
        daemon.wait_for("console", state="ready")
        browser.get(url)
        browser.one("[name=password]").send_keys(PASSWORD, "\n")
        browser.sees("Health")
        yield Desk(site, daemon, camera, board, browser, url)


@pytest.fixture
def desk(shared_desk):
    """A quiet door with nobody there. No script may fail, and no page may break the Content-Security-Policy."""
    site = shared_desk.site
    shared_desk.browser.resize(1280, 900)
    until(lambda: site.send(GetStatus()).cameras_ready)
    for alarm in site.send(ListAlarms())[:1]:
        site.send(AcknowledgeAlarms(through=alarm.sequence))
    yield shared_desk
    shared_desk.camera.show(NOBODY)
    assert [entry for entry in shared_desk.browser.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture(scope="module")
def passer_by(data, liveness):
    return to_and_fro(data / "clips/a/3.mkv")


def test_someone_who_is_refused_and_stays_keeps_their_reason(desk, passer_by):
    browser = desk.open("/camera")
    browser.sees("front of the camera", ".hint")
    desk.camera.show(passer_by)
    browser.sees("denied", ".hint")
    end = time.monotonic() + 2 * DECISION_SECONDS
    while time.monotonic() < end:
        assert browser.texts(".live[data-tone=bad] .hint")[0].lower().startswith("denied")
        time.sleep(0.3)
    desk.camera.show(NOBODY)
    browser.sees("front of the camera", ".hint")


@pytest.mark.parametrize("end", ["leaving", "cancelling"])
def test_a_sitting_with_nobody_there_ends(desk, end):
    sitting = desk.start_sitting("absent")
    assert desk.status_of(sitting) == 200
    if end == "leaving":
        desk.browser.click("nav [href='/people']")
    else:
        desk.browser.click("#cancel")
        desk.browser.sees("Nobody was enrolled")
        assert desk.browser.value("name") == "absent"
    # Asking after a sitting keeps it alive, so this is no mere lapse.
    desk.browser.eventually(lambda: desk.status_of(sitting) == 404)
    assert not desk.knows("absent")


def test_a_face_counts_once_it_is_approved_and_is_then_shown_on_a_phone(desk, passer_by):
    browser = desk.browser
    browser.resize(360, 740)
    desk.start_sitting(NAME)
    desk.camera.show(passer_by)
    browser.sees("urn a little", "#sitting")
    browser.one("#approve")
    assert len(browser.texts("#sitting img")) >= 3 and not desk.knows("zoe")
    browser.click("#approve")
    browser.sees(f"Enrolled {NAME} as user")
    page = browser.current_url.removeprefix(desk.url)
    desk.daemon.wait_for("decision", granted=True, person=NAME)
    desk.camera.show(NOBODY)

    for path in ("/", "/camera", "/people", "/enrol", "/import", "/log", "/backup", "/visitors", "/cards", page):
        html = desk.open(path).one("html")
        assert html.get_property("scrollWidth") <= html.get_property("clientWidth"), path
    shots = len(browser.texts("#shots img"))
    browser.click("#shots summary")
    browser.eventually(lambda: browser.one("#shots img").get_property("naturalWidth"))
    browser.click("#shots button")
    browser.sees("Dropped a shot")
    assert len(browser.texts("#shots img")) == shots - 1
    browser.click("[name=sure]")
    browser.click("#remove button")
    browser.sees(f"Removed {NAME}")
    desk.open("/log").sees("(removed user")
    assert "Zoë" not in browser.page_source


@pytest.mark.parametrize("width", [390, 1280])
def test_a_double_click_never_gives_access_back(desk, width):
    browser = desk.browser
    browser.resize(width, 900)
    desk.open("/").click_twice("#lockdown", lambda: browser.sees("in lockdown", "h1"))
    assert desk.site.send(GetStatus()).door == "lockdown"
    desk.open("/").click_twice("#end-lockdown summary", lambda: browser.sees("Yes, end it"))
    assert desk.site.send(GetStatus()).door == "lockdown"
    desk.open("/").click("#end-lockdown summary")
    browser.click("#end-lockdown button")
    browser.sees("may enter")

    desk.open(desk.add(f"twice {width}", str(width))).click_twice("#suspend", lambda: browser.sees("Suspended"))
    assert desk.site.person(f"twice {width}").suspended


@pytest.mark.parametrize("button", ["#lockdown", "#suspend"])
def test_a_press_after_the_login_has_ended_is_said_not_to_have_happened(desk, button):
    page = "/" if button == "#lockdown" else desk.add("Pressed late", "7001")
    browser = desk.open(page)
    browser.execute_script("Object.defineProperty(document, 'hidden', {value: true})")  # As in a tab left behind.
    time.sleep(0.3)  # For any news that was on its way.
    desk.site.send(SetPassword(password_hash=hash_password(PASSWORD)))
    browser.click(button)
    browser.sees("did not happen")
    browser.one("[name=password]").send_keys(PASSWORD, "\n")
    browser.sees("Press it again")
    assert browser.current_url == desk.url + page and browser.one(button).is_enabled()
    assert (
        desk.site.send(GetStatus()).door == "normal"
        and not desk.site.send(SearchPeople(text="late", suspended=True)).count
    )


def test_an_open_login_page_outlives_a_new_password_and_an_older_tab_logs_out(desk):
    browser = desk.open("/people")
    older = browser.current_window_handle
    browser.switch_to.new_window("tab")
    desk.open("/people").click("#logout")
    browser.one("[name=password]")
    desk.site("console", "password", stdin=f"{PASSWORD}\n", status=0)
    browser.one("[name=password]").send_keys(PASSWORD, "\n")
    browser.sees("Health")
    browser.close()
    browser.switch_to.window(older)
    browser.click("#logout")
    browser.one("[name=password]")
    desk.open("/").one("[name=password]").send_keys(PASSWORD, "\n")
    browser.sees("Health")


def test_the_headline_tells_of_a_forced_door_until_it_is_acknowledged(desk):
    browser = desk.open("/")
    browser.sees("Locked", ".state.good h1")
    desk.board.set(CONTACT, 1)
    browser.sees("Door forced open", ".state.bad h1")
    desk.board.set(CONTACT, 0)
    browser.sees("after an alarm", ".state.warn h1")
    desk.open("/").sees("Door forced open", "#alarms")
    browser.click("#acknowledge")
    browser.sees("Locked", ".state.good h1")
    assert not browser.texts("#alarms")


def test_a_dead_camera_is_in_the_headline_and_holds_up_no_request(desk):
    browser = desk.open("/")
    desk.camera.unplug()
    browser.sees("Camera fault", ".state.bad h1")
    with pytest.raises(Unavailable, match="gives no picture"):
        desk.site.send(TakePicture())
    for _ in range(12):
        desk.open("/camera")
    browser.sees("no picture", ".hint")
    desk.camera.show(NOBODY)
    desk.open("/").sees("after an alarm", "h1")
    browser.sees("Camera fault", "#alarms")


def test_a_mended_sheet_is_checked_anew_or_asked_for_again(desk, tmp_path):
    sheet = tmp_path / "staff.csv"
    desk.add("Ida Sheet", "8100", valid_until="2090-01-01")
    sheet.write_text("Name,Card,Gone\nIda Sheet,8100,2091-01-01\nJo Sheet,x,\nKai Sheet,y,\n")
    browser = desk.open("/import")
    browser.one("[name=sheet]").send_keys(str(sheet))
    browser.click("#try")
    browser.sees("'Gone' is not understood")
    assert len(browser.texts("#bad-rows tbody tr")) == 2 and not browser.texts("#import")
    browser.click("[name='column:Gone'] [value=until]")
    time.sleep(1)  # Browsers compare a file's date.
    sheet.write_text("Name,Card,Gone\nIda Sheet,8100,2091-01-01\nJo Sheet,8101,\n")
    browser.click("#try")
    browser.sees("Choose the file again", "#refusal")
    browser.one("[name=sheet]").send_keys(str(sheet))
    browser.click("#try")
    browser.sees("2090-01-01 → 2091-01-01 widens access", "#widening")
    browser.click("#import summary")
    browser.click("#import button")
    browser.sees("say how the person agreed", "#refusal")
    browser.fill(consent="signed forms")
    browser.click("#import button")
    browser.sees("Imported: 1 new, 1 changed")
    assert in_words(desk.site.person("Ida Sheet").valid_until) == "2091-01-01"


def test_people_are_found_as_they_are_typed(desk):
    number = desk.add("Émile Roux", "0099887").rpartition("/")[2]
    desk.add("Ben Okafor", "12:345")
    searches = {"99887": "Émile", "12:345": "Ben", "Emile": "Émile", "Okafor Ben": "Ben", number: "Émile"}
    for typed, found in searches.items():
        browser = desk.open("/people")
        browser.fill(q=f"{typed}\n")
        browser.eventually(lambda: "q=" in desk.browser.current_url)
        browser.sees(found, "tbody tr")


def test_504_people_are_paged_and_filtered(desk, tmp_path):
    rows = [
        f"Crowd {n:03},{50_000 + n},{'staff' * (n < 60)},{'2001-01-01' * (n == 503)},{'yes' * (n == 7)}"
        for n in range(504)
    ]
    (tmp_path / "crowd.csv").write_text("\n".join(["name,card,group,until,suspended", *rows]))
    desk.site("people", "import", tmp_path / "crowd.csv", "--consent", "forms", status=0)
    browser = desk.open("/people?q=crowd")
    browser.click("#next")
    browser.sees("51 to 100 of 504")
    browser.click("#last")
    browser.sees("expired", "tbody tr:last-child .pill.bad")
    for group, show, count in (("staff", "", 60), ("staff", "valid", 59), ("", "suspended", 1), ("", "expired", 1)):
        desk.open("/people?q=crowd")
        browser.click(f"[name=group] [value='{group}']")
        browser.click(f"[name=show] [value='{show}']")
        browser.click(".filters button")
        browser.sees(f" of {count}", "#count")


def test_what_was_typed_is_kept_whichever_button_is_pressed(desk):
    browser = desk.open(desk.add("Lea Leaver", "8200"))
    browser.fill(valid_until="2090-03-01")
    browser.click("#suspend")
    browser.sees("saved too")
    person = desk.site.person("Lea Leaver")
    assert (person.suspended, in_words(person.valid_until)) == (True, "2090-03-01")

    # A slip holds up whatever gives access, and nothing that takes it away.
    browser.fill(valid_until="soon", pin="246810")
    browser.click("#resume summary")
    browser.click("#resume button")
    browser.sees("'soon'", "#refusal")
    browser.click("#cards summary")
    browser.click("[name=lost]")
    browser.sees("not saved yet")
    person = desk.site.person("Lea Leaver")
    assert (person.suspended, person.lost_cards, browser.value("valid_until")) == (True, ("8200",), "soon")
    browser.fill(valid_until="2090-04-01\n")
    browser.sees("A PIN is set")
    person = desk.site.person("Lea Leaver")
    assert (person.suspended, in_words(person.valid_until)) == (True, "2090-04-01")


def test_a_slip_is_shown_beside_its_field_before_any_sitting(desk):
    desk.add("Holder", "8300")
    slips = {
        "card": ("08300", "belongs to 'Holder'"),
        "name": ("\u200b", "invisible"),
        "pin": ("12", "6 to 16"),
        "valid_until": ("soon", "'soon'"),
    }
    for field, (typed, words) in slips.items():
        browser = desk.open("/enrol")
        browser.fill(**{"name": "Slip", "consent": "signed form", field: typed})
        browser.click("#start")
        browser.sees(words, "#refusal")
        assert browser.switch_to.active_element.get_attribute("name") == field
        assert (browser.value(field), browser.value("consent"), browser.texts("#cancel")) == (typed, "signed form", [])


def test_an_unknown_card_is_listed_given_away_or_read_into_a_form(desk):
    page = desk.add("Cardless", "8400")
    desk.site.send(Swipe(card="8401"))
    browser = desk.open(page)
    browser.click("[data-read-card]")
    browser.sees("Present it now")
    desk.site.send(Swipe(card="8402"))
    browser.eventually(lambda: browser.value("card") == "8402")
    browser.click("#save")
    browser.sees("Card 8402", "#cards")
    desk.open("/cards").sees("Card 8401", "h2")
    browser.fill(person="cardless\n")
    browser.sees("Gave the card")
    assert desk.site.person("Cardless").valid_cards == ("8400", "8402", "8401")


def test_a_pass_is_shown_once_and_opens_the_door(desk):
    browser = desk.open("/visitors")
    browser.click("[name=qr]")
    browser.fill(name="Parcels", uses=1, valid_until="+2h\n")
    user, pin, _ = browser.one("#keys").text.split("#")
    code = cv2.QRCodeDetector().detectAndDecode(decode(browser.one(".pass img").screenshot_as_png)[..., :3].copy())[0]
    assert code.startswith(f"PASS:{user}:")
    browser.refresh()
    assert pin not in browser.page_source
    desk.site.send(TypePin(user=int(user), pin=pin))
    desk.daemon.wait_for("decision", granted=True, person="Parcels")


def test_a_backup_is_confirmed_once_it_has_arrived_whole(desk, tmp_path):
    browser = desk.open("/backup")
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    browser.fill(passphrase="several words", again="other words\n")
    browser.sees("differ", "#refusal")
    browser.fill(again="several words\n")
    browser.sees("is complete", "output")
    (file,) = until(lambda: list(tmp_path.glob("door-*.backup")))
    browser.sees(f"{file.stat().st_size / 2**20:.1f} MB", "output")


def test_a_picture_is_shown_beside_its_event_and_only_then_logged(desk):
    def looks():
        return [(each.actor, each.facts) for each in desk.site.send(ReadLogPage(event="picture")).entries]

    def refusal():
        return desk.site.send(ReadLogPage(text="card not known", count=1)).entries[0]

    desk.site.send(Swipe(card="31415"))
    until(lambda: refusal().has_picture)
    browser, row = desk.open("/log"), f"#entry-{refusal().sequence}"
    browser.fill(q="NOT KNOWN", since="03/04/2020")
    browser.click(".log-filters button")
    browser.sees("is ambiguous", "#outcome")
    assert browser.one("[aria-invalid]").get_attribute("name") == "since" and browser.value("q") == "NOT KNOWN"
    browser.fill(since="-1h")
    browser.click(".log-filters button")
    browser.sees("Show picture", row)
    assert looks() == []
    browser.click(f"{row} a")
    browser.eventually(lambda: browser.one(f"{row} img").get_property("naturalWidth"))
    assert looks() == [("operator owner", {"of_entry": refusal().sequence})] and browser.value("q") == "NOT KNOWN"


def test_the_report_leads_to_a_persons_day(desk):
    desk.add("Réné Report", "27182")
    desk.site.send(Swipe(card="27182"))
    browser = desk.open("/report?person=rene+report")
    browser.sees("1 row.", "#outcome")
    browser.click("td.who a")
    browser.sees("granted", "table.log")
    assert set(browser.texts("td.who")) == {"Réné Report"}
