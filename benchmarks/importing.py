"""How long a card waits at the running door while a sheet of 10,000 people is imported."""

from functools import partial

from cards import running_door, waits_during
from harness import new_site, row

PEOPLE = 10_000
SHEETS = {
    "new": lambda number: f"Person {number},E{number},{number + 100},2040-01-01,credential",
    "given another card and end": lambda number: f"Person {number},E{number},{number + 10**6},2039-01-01,credential",
}


def main() -> None:
    with new_site("builtin") as site, running_door(site):
        sheet = site.home.parent / "staff.csv"
        for what, line in SHEETS.items():
            sheet.write_text("\n".join(["name,staff id,card,until,factors", *map(line, range(PEOPLE))]))
            waits = waits_during(site, partial(site, "people", "import", sheet, "--consent", "benchmark"))
            row(f"Importing {PEOPLE:,} people who are {what}", f"{waits.taken:.0f} s; {waits}", "100 ms", waits.short)


if __name__ == "__main__":
    main()
