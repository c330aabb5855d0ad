"""What the console tells a user to do about an error, and the status that each kind of error gets."""

from appliance.domain.errors import ApplianceError, Cure

STATUS = {"invalid": 400, "forbidden": 403, "not_found": 404, "conflict": 409, "unavailable": 503}
_AT_THE_TERMINAL = "the site's owner must see to this at the terminal"
CURES = {
    **dict.fromkeys(
        (Cure.MAKE_SITE, Cure.CHANGE_BUNDLE, Cure.FORCE_BUNDLE, Cure.RUN_DOCTOR, Cure.CHECK_LOG),
        _AT_THE_TERMINAL,
    ),
    Cure.ACCEPT_CONFIG: "whoever looks after the door must mend the config, or accept it at the terminal",
    **dict.fromkeys((Cure.START_DAEMON, Cure.STOP_DAEMON, Cure.RESTART_DAEMON), _AT_THE_TERMINAL),
    Cure.RESTORE: "the site's owner must restore a backup at the terminal",
    Cure.READ_LOG: "see the Log page",
    Cure.END_LOCKDOWN: "a manager can end it on the Door page",
    Cure.ADD_GROUP: "a manager can add it on the Rules page",
    Cure.LIST_PEOPLE: "see the People page",
    Cure.PICK_PERSON: "choose one on the People page",
    Cure.LOOK_AGAIN: "load the page again, and make the change once more",
    Cure.GIVE_CONSENT: "fill in Consent",
    Cure.GIVE_CREDENTIAL: "fill in a card or a PIN",
    Cure.GIVE_STAFF_ID: "fill in a staff ID to tell the two apart",
    Cure.SAY_WHICH_NAMESAKE: "for someone else fill in another staff ID; this person is changed on their own page",
    Cure.FORGET_LOST_CARD: "if it has been found, press Forget beside it, and then add it again",
    Cure.ENROL_FACE: "press Add shots first",
    Cure.REPLACE_FACE: "on their page press Add shots, and tick the box that discards the earlier ones",
    Cure.IMPORT_FOLDERS: "choose photos, and not folders",
    Cure.NAME_COLUMN: "say what the column is, or that it is to be ignored",
    Cure.NAME_WORKSHEET: "say which worksheet is meant",
    Cure.GIVE_DATE_ORDER: "choose whether the day or the month comes first",
    Cure.APPROVE_IMPORT: "press Dry run, look at what is marked, and then press Import",
    Cure.ADD_SHOTS: "press Add shots",
    Cure.DROP_SHOT: "press Drop under the shot, and then Add shots",
    Cure.CHANGE_TERMS: "see Access on their page",
    Cure.ASK_HEAD: "do this in the head's console",
    Cure.MAKE_HEAD: _AT_THE_TERMINAL,
    Cure.SET_PIN: "a new PIN can be set on their page",
}
# For advice, which stands on the person's own page.
ON_THEIR_PAGE = CURES | {
    Cure.CHANGE_TERMS: "a manager can do that here",
    Cure.SET_PIN: "a manager can set a new PIN here",
    Cure.GIVE_CREDENTIAL: "a manager can add a card or a PIN here",
    Cure.RUN_DOCTOR: "the Door page says how",
}


def with_cure(error: ApplianceError) -> str:
    return f"{error}; {CURES[error.cure]}" if error.cure else str(error)
