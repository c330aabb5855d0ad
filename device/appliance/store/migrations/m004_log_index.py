"""Schema 4: an index of the log, which triggers keep in step with it, so that a million entries are searched quickly.

Most entries differ only in their time and their people. All else that a search can ask about is their pattern.
"""

from sqlite3 import Connection

from appliance.store.vault import Vault

# In these pieces an entry is called `new`, as it is in a trigger.
PATTERN = "event, granted, reason, door, actor, words"
NEW_PATTERN = "new.event, new.granted, new.reason, new.door, new.actor, new.words"
ITS_PATTERN = f"SELECT id FROM log_patterns WHERE ({PATTERN}) = ({NEW_PATTERN})"
# No nulls, which would make every pattern differ. The words are all texts in the details, and the facts' names.
DESCRIPTION = """
    new.sequence, new.time, new.person, new.claimed, new.nearest,
    new.event, ifnull(new.granted, -1), ifnull(new.reason, ''), new.door, ifnull(new.actor, ''),
    CASE WHEN typeof(new.details) = 'text' AND json_valid(new.details) THEN
        ifnull((SELECT group_concat(atom, char(10)) FROM json_tree(new.details) WHERE type = 'text'), '') || (
            SELECT ifnull(group_concat(char(10) || key || ' ' || iif(type = 'text', atom, ''), ''), '')
            FROM json_each(new.details, '$.facts')
        )
    ELSE CAST(new.details AS TEXT) END
"""
STATEMENTS = (
    f"""
    CREATE TABLE log_patterns (
        id INTEGER PRIMARY KEY, event TEXT, granted INTEGER, reason TEXT, door TEXT, actor TEXT, words TEXT,
        UNIQUE ({PATTERN})
    )
    """,
    """
    CREATE TABLE log_index (
        sequence INTEGER PRIMARY KEY, time REAL, pattern INTEGER, person INTEGER, claimed INTEGER, nearest INTEGER
    )
    """,
    f"""
    CREATE VIEW log_described (sequence, time, person, claimed, nearest, {PATTERN}) AS
    SELECT {DESCRIPTION} FROM log AS new
    """,
    # What the index should hold, for its check.
    f"""
    CREATE VIEW log_indexed AS
    SELECT sequence, time, ({ITS_PATTERN}) AS pattern, person, claimed, nearest FROM log_described AS new
    """,
    # Passing an entry through this trigger has its words gathered only once.
    f"""
    CREATE TRIGGER log_described_added INSTEAD OF INSERT ON log_described BEGIN
        INSERT INTO log_patterns ({PATTERN}) VALUES ({NEW_PATTERN}) ON CONFLICT ({PATTERN}) DO NOTHING;
        INSERT INTO log_index VALUES (new.sequence, new.time, ({ITS_PATTERN}), new.person, new.claimed, new.nearest);
    END
    """,
    "INSERT INTO log_described SELECT * FROM log_described",
    "CREATE INDEX log_index_by_pattern ON log_index (pattern, time)",
    "CREATE INDEX log_index_by_time ON log_index (time)",
    "CREATE INDEX log_grants ON log (time, person, door, granted) WHERE granted = 1",
    f"""
    CREATE TRIGGER log_added AFTER INSERT ON log BEGIN
        DELETE FROM log_index WHERE sequence = new.sequence;
        INSERT INTO log_described VALUES ({DESCRIPTION});
    END
    """,
    "CREATE TRIGGER log_dropped AFTER DELETE ON log BEGIN DELETE FROM log_index WHERE sequence = old.sequence; END",
    # No words outlive the last entry that had them.
    """
    CREATE TRIGGER log_index_dropped AFTER DELETE ON log_index
    WHEN NOT EXISTS (SELECT 1 FROM log_index WHERE pattern = old.pattern)
    BEGIN DELETE FROM log_patterns WHERE id = old.pattern; END
    """,
)


def apply(connection: Connection, vault: Vault) -> None:
    for statement in STATEMENTS:
        connection.execute(statement)
