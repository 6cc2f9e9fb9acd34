"""What headers and values are usually called."""

from __future__ import annotations

import re
import unicodedata

from fairness_checks.policy.harms import NEGATIONS


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _phrases(text: str) -> frozenset[str]:
    return frozenset(re.split(r",\s+", text))


# Words that add nothing to a header's meaning.
_FILLERS = _set(
    "a an the of is was were has got flag flg ind indicator yn y final applicant candidate employee"
)

SEXES = _set("female male woman women man men nonbinary")
RACES = _set(
    "white black asian african caucasian native indian alaska alaskan hawaiian pacific islander indigenous "
    "aboriginal aian nhpi nhopi mena multiracial"
)
MINORITY = _set("minority urm bipoc")
HISPANIC = _set("hispanic hisp latino latina latinx latine")
BIRTH = _set("dob born birth birthdate birthday dateofbirth yob birthyear geburtsdatum naissance nacimiento")
ATTRIBUTES = {
    "sex": _set("sex gender geschlecht sexe sexo genero geslacht") | SEXES,
    "race": _set("race races racial raza raca") | RACES | MINORITY,
    "ethnicity": _set("ethnicity ethnicities ethnic eth ethnie etnia") | HISPANIC,
    "nationality": _set("nationality citizenship citizen immigrant birthplace"),
    "age": _set("age aged ages agegroup ageband alter edad idade leeftijd") | BIRTH,
    "disability": _set("disability disabilities disabled handicap"),
    "veteran": _set("veteran vet military"),
    "religion": _set("religion religious faith caste"),
    "marital_status": _set("marital married"),
    "pregnancy": _set("pregnant pregnancy maternity"),
    "orientation": _set("sexual sexuality lgbt lgbtq transgender"),
}
AGE_IN_YEARS = ATTRIBUTES["age"] | _set(
    "years year yrs in at on application decision hire current borrower customer"
)
# These may be protected, or stand in for what is.
MAYBE_PROTECTED = _set(
    "language country origin zip zipcode postcode postal pronoun pronouns salutation children dependents "
    "dependants familial union visa health medical colour color tribe tribal demographic demographics eeo protected"
)
# An attribute with one of these is not that of the person who was judged.
OTHER_PEOPLE = _set(
    "co coapplicant spouse partner manager recruiter interviewer reviewer officer judge supervisor parent "
    "population tract"
)

# The steps of a funnel, first to last.
STEPS = (
    _set("applied application new submitted received"),
    _set("screen screened screening reviewed"),
    _set("shortlist shortlisted"),
    _set("assessment assessed tested"),
    _set("interview interviews interviewed onsite"),
    _set("offer offers offered"),
    _set("hire hires hired"),
)
BENEFITS = _set(
    "hire hires hired selected selection approved approval approvals approve accepted acceptance admit admits "
    "admitted admission offer offers offered pass passed promoted promotion promotions shortlisted granted funded "
    "advanced"
)
HARMS = _set(
    "rejected rejection rejections denied denial denials terminated termination terminations fired dismissed "
    "laidoff layoff layoffs demoted disqualified evicted arrested searched frisked suspended expelled"
)
OUTCOME = _set(
    "decision outcome result disposition status stage step action verdict recommendation prediction predicted pred"
)
SCORE = _set("score probability prob prediction rating")
DATE = _set("date dt on at time timestamp datetime")
# The day on which age is counted, likeliest first.
OCCASIONS = (_set("applied application apply submitted"), _set("decision decided"))

COUNT = _set("count counts cnt freq frequency n num number no headcount qty obs records rows anzahl")
EVERYONE = _set("total applicants applications applied candidates people persons employees")
RATE = _set("rate pct percent percentage share proportion")
WEIGHT = _set("w wt wgt weight weights pweight fnlwgt pwgtp perwt")

PERSON = _set("applicant candidate employee person customer borrower student user member worker emp cand")
APPLICATION = _set("application app loan case")
KEY = _set("id uuid guid key number no num ref email")
OPENING = _set("requisition req job posting position vacancy opening role")

FAVOURABLE_VALUES = _phrases(
    "hired, hire, rehired, selected, approved, approve, accepted, accept, admitted, admit, offer, offered, "
    "offer accepted, offer extended, pass, passed, promoted, shortlisted, granted, funded, advanced, successful"
)
UNFAVOURABLE_VALUES = _phrases(
    "rejected, reject, denied, deny, fail, failed, unsuccessful, disqualified, refused, turned down, no hire, no offer"
) | {f"not {value}" for value in FAVOURABLE_VALUES}
WITHDRAWN_VALUES = _phrases(
    "withdrew, withdrawn, withdrawal, candidate withdrew, applicant withdrew, application withdrawn, "
    "withdrawn by applicant, withdrawn by candidate, application withdrawn by applicant"
)
HARMED_VALUES = _phrases("terminated, laidoff, fired, dismissed, redundant, demoted")
SPARED_VALUES = _phrases("retained, kept, active, employed")


def phrase(text: str) -> str:
    """The words of a header or a value, in lower case and without accents.

    >>> phrase("wasLaidOff"), phrase("Género_2")
    ('was laidoff', 'genero 2')
    """
    plain = "".join(mark for mark in unicodedata.normalize("NFKD", text) if not unicodedata.combining(mark))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain)
    return re.sub(r"\b(laid|lay) off", r"\1off", " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower())))


def words(text: str) -> set[str]:
    return set(phrase(text).split())


def meaning(header: str) -> set[str]:
    """The words that say what a column holds."""
    return words(header) - _FILLERS


def attribute_named(header: str) -> str | None:
    """The attribute that a header names, if any.

    >>> attribute_named("Race/Ethnicity"), attribute_named("country_of_birth"), attribute_named("stage")
    ('race', 'nationality', None)
    """
    own = words(header)
    if own & {"language", "speaker", "collar", "list", "hours"}:
        return None
    if own & {"country", "place", "national"} and own & (BIRTH | {"origin", "native"}):
        return "nationality"
    # `Hispanic of any race` is about ethnicity, and `White, not Hispanic` about race.
    if own & HISPANIC and not own & RACES:
        return "ethnicity"
    return next((attribute for attribute, usual in ATTRIBUTES.items() if own & usual), None)


def step_of(own: set[str]) -> int | None:
    """The place in a funnel of the step that these words name."""
    named = own - {"phone", "passed"}
    return next((at for at, step in enumerate(STEPS) if named and named <= step), None)


def is_harm(own: set[str]) -> bool | None:
    """Whether these words name a harm or a benefit. None if they say anything more.

    >>> [is_harm(meaning(header)) for header in ("is_hired", "not_hired", "Laid Off", "selected_for_audit")]
    [False, True, True, None]
    """
    named = own - {*NEGATIONS, "loan", "job"}
    is_benefit = named <= BENEFITS.union(*STEPS[1:])
    if not (named and (is_benefit or named <= HARMS)):
        return None
    return is_benefit == bool(own.intersection(NEGATIONS))
