"""How long ago things happened, in seconds that the daemon has run. No stamp of the wall clock is believed."""

from appliance.store.database import Database

RUNNING = "running_seconds"


class UsageClock:
    """Counts the daemon's running time, and notes by it when faces were last used and entries were logged."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def running(self) -> float:
        return float(self._database.setting(RUNNING) or 0)

    def advance(self, seconds: float) -> None:
        """Whatever has been logged since the last call counts as happening now, which errs on the late side."""
        database = self._database
        with database.transaction():
            running = self.running + seconds
            database.set(RUNNING, str(running))
            database.run(
                "INSERT OR REPLACE INTO last_uses SELECT DISTINCT person, ? FROM log JOIN records USING (person)"
                " WHERE sequence > (SELECT coalesce(max(sequence), 0) FROM milestones)"
                " AND (event = 'enrolled' OR granted)",
                [running],
            )
            database.run("INSERT OR IGNORE INTO last_uses SELECT person, ? FROM records", [running])
            database.run(
                "INSERT OR IGNORE INTO milestones SELECT sequence, ? FROM log ORDER BY sequence DESC LIMIT 1", [running]
            )

    def unused_faces(self, seconds: float) -> list[int]:
        """Those with a stored face who have not entered for this long."""
        rows = self._database.run(
            "SELECT person FROM last_uses AS own WHERE running <= ? AND ("
            "EXISTS (SELECT 1 FROM templates WHERE person = own.person) OR "
            "EXISTS (SELECT 1 FROM shots WHERE person = own.person))",
            [self.running - seconds],
        )
        return [number for (number,) in rows]

    def unused(self, person: int, seconds: float) -> bool:
        """Whether they have neither entered nor been enrolled for this long."""
        query = "SELECT 1 FROM last_uses WHERE person = ? AND running <= ?"
        return bool(self._database.value(query, [person, self.running - seconds]))

    def logged_before(self, seconds: float) -> int:
        """The newest sequence that is at least this old, or 0."""
        sequence: int = self._database.value(
            "SELECT coalesce(max(sequence), 0) FROM milestones WHERE running <= ?", [self.running - seconds]
        )
        self._database.run("DELETE FROM milestones WHERE sequence < ?", [sequence])
        return sequence
