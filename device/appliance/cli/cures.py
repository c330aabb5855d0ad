"""What the terminal tells a user to do about an error."""

from appliance.domain.errors import ApplianceError, Cure

CURES = {
    Cure.MAKE_SITE: "run `appliance init`",
    Cure.CHANGE_BUNDLE: "`appliance models install` changes its bundle",
    Cure.FORCE_BUNDLE: "--force installs it all the same",
    Cure.RESTORE: "`appliance restore` mends this from a backup",
    Cure.RUN_DOCTOR: "see `appliance doctor`",
    Cure.START_DAEMON: "start it with `appliance run`",
    Cure.STOP_DAEMON: "stop it first, with `sudo systemctl stop appliance`",
    Cure.ACCEPT_CONFIG: "if that is meant, run `appliance reload --accept`",
    Cure.RESTART_DAEMON: "restart the daemon, with `sudo systemctl restart appliance`",
    Cure.READ_LOG: "see `appliance log`",
    Cure.CHECK_LOG: "see `appliance log --check`",
    Cure.END_LOCKDOWN: "`appliance lockdown off` ends that",
    Cure.ADD_GROUP: "add it under [groups], then run `appliance reload`",
    Cure.LIST_PEOPLE: "see `appliance people list`",
    Cure.PICK_PERSON: "name one by their user number, as in user:{user}",
    Cure.LOOK_AGAIN: "run the command again",
    Cure.GIVE_CONSENT: "give it with --consent",
    Cure.GIVE_CREDENTIAL: "give --card or --pin",
    Cure.GIVE_STAFF_ID: "tell the two apart with --id",
    Cure.SAY_WHICH_NAMESAKE: (
        "for someone else give another --id; to add to this person write user:{user} in place of the name; "
        "--replace discards their face"
    ),
    Cure.FORGET_LOST_CARD: "if it has been found, use --drop-card first, and then --add-card",
    Cure.ENROL_FACE: "use `appliance enroll`",
    Cure.REPLACE_FACE: "--replace discards the shots enrolled before",
    Cure.IMPORT_FOLDERS: "for a folder of people's folders, use --import",
    Cure.NAME_COLUMN: 'say what a column is with --column "HEADING=COLUMN", or pass it over with --ignore "HEADING"',
    Cure.NAME_WORKSHEET: "choose one with --worksheet",
    Cure.GIVE_DATE_ORDER: "--dates day-first or --dates month-first says how to read such dates",
    Cure.APPROVE_IMPORT: "--accept allows that, and --keep-withdrawn imports only the rest",
    Cure.ADD_SHOTS: "run `appliance enroll user:{user}`",
    Cure.DROP_SHOT: "run `appliance people set user:{user} --drop-shot N`, then `appliance enroll user:{user}`",
    Cure.CHANGE_TERMS: "see `appliance people set --help`",
    Cure.ASK_HEAD: "do this at the head",
    Cure.MAKE_HEAD: "`appliance fleet init` makes it one",
    Cure.SET_PIN: "`appliance people set user:{user} --pin` sets a new one",
}


def cure_in_words(cure: Cure, user: int | None = None) -> str:
    return CURES[cure].format(user=user or "NUMBER")


def with_cure(error: Exception) -> str:
    cure = error.cure if isinstance(error, ApplianceError) else None
    return f"{error}; {cure_in_words(cure)}" if cure else str(error)
