"""Writes a synthetic applicant-tracking export beside this file. No row describes a real person."""

import csv
import datetime as dt
import random
from collections.abc import Iterator
from pathlib import Path

HEADER = "Candidate ID,Job Req ID,Date Applied,Stage,Stage Date,Gender,Hispanic/Latino,Race,Date of Birth"
GENDERS = {"Female": 47, "Male": 47, "Decline To Self Identify": 6}
HISPANIC = {"No": 75, "Yes": 19, "Decline To Self Identify": 6}
RACES = {
    "White": 42,
    "Black or African American": 22,
    "Asian": 20,
    "Asian; White": 4,
    "White; Black or African American": 4,
    "Decline To Self Identify": 8,
}
REQUISITIONS = ["R-1042", "R-1057", "R-1063"]
# Each stage, and the share of those before it who reach it.
STAGES = {"Phone Screen": 0.62, "Interview": 0.6, "Offer": 0.5}
CANDIDATES = 450


def pick(rng: random.Random, shares: dict[str, int]) -> str:
    return rng.choices(list(shares), list(shares.values()))[0]


def written(date: dt.date) -> str:
    return f"{date.month}/{date.day}/{date.year}"


def events(rng: random.Random, is_older: bool) -> Iterator[str]:
    yield "Application Review"
    for stage, share in STAGES.items():
        if rng.random() < 0.05:
            yield "Candidate Withdrew"
            return
        # The resume screen holds older applicants back.
        if rng.random() > share * (0.5 if is_older and stage == "Phone Screen" else 1):
            yield "Rejected"
            return
        yield stage
    yield pick(rng, {"Hired": 80, "Offer Declined": 20})


def candidate(rng: random.Random, number: int) -> Iterator[list[object]]:
    born = dt.date(1966, 1, 1) + dt.timedelta(days=rng.randrange(38 * 365))
    hispanic = pick(rng, HISPANIC)
    # Many who answer yes to the first question skip the second.
    race = "" if hispanic == "Yes" and rng.random() < 0.6 else pick(rng, RACES)
    answers = [pick(rng, GENDERS), hispanic, race, written(born) if rng.random() < 0.96 else ""]
    for requisition in rng.sample(REQUISITIONS, 2 if rng.random() < 0.15 else 1):
        applied = day = dt.date(2026, 3, 2) + dt.timedelta(days=rng.randrange(90))
        for stage in events(rng, is_older=(applied - born).days >= 40 * 365.25):
            yield [f"C{number}", requisition, written(applied), stage, written(day), *answers]
            day += dt.timedelta(days=rng.randint(2, 9))


def main() -> None:
    rng = random.Random(3)
    rows = [row for number in range(10_001, 10_001 + CANDIDATES) for row in candidate(rng, number)]
    with Path(__file__).with_name("ats_export.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([HEADER.split(","), *rows])


if __name__ == "__main__":
    main()
