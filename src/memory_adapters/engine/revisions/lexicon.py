"""The English words that the rules know. Words are compared as the index's terms."""

import re
from functools import lru_cache

from memory_adapters.language.words import count_terms

Words = frozenset[int]

WORD = re.compile(r"[^\W_]+(?:[-_./@:][^\W_]+)*")


def listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


def either(text: str) -> str:
    """A pattern for any word of a list, where `_` joins the words of a phrase."""
    return "(?:" + "|".join(sorted(text.split(), key=len, reverse=True)).replace("_", " ") + ")"


def finder(text: str) -> re.Pattern[str]:
    return re.compile(rf"\b{either(text)}\b")


EMPTY_WORDS = listed(
    """a about actually after again ago all already also am an and any anymore are around as at back
    be been before being but by called current currently day days did do does each every finally for
    from get go goes going got had has have he her here him his i in instead into is it its just
    last lately longer me mine more much my named new no not now nowadays of officially old on only
    or our per please really recently right s she since so some still than that the their them then
    there these they this those to today up us usually very was we well were will with yesterday
    you your"""
)


@lru_cache(maxsize=20_000)
def term_of(word: str) -> int:
    """The word's term in the index, or 0 for one that says nothing of what a statement is about."""
    return 0 if word.lower() in EMPTY_WORDS else next(reversed(count_terms(word)), 0)


def words_of(text: str) -> Words:
    return frozenset(filter(None, map(term_of, WORD.findall(text))))


AUXILIARIES = listed("am is are was were has have had do does did will can")
ADVERBS = listed(
    """actually already also always currently finally just mainly mostly never no longer not now
    officially only really recently since still usually normally typically then been being all"""
)
SETTING_VERBS = """moved changed switched rescheduled postponed pushed extended delayed shifted
    updated upgraded downgraded raised increased lowered reduced decreased dropped cut bumped set
    reset renamed brought migrated rose risen fell fallen grew grown reached went gone doubled
    shortened reassigned transferred handed slipped jumped climbed upped repainted painted dyed
    improved"""
ENDING_VERBS = """quit stopped sold left cancelled canceled dropped ended resigned retired ditched
    gave_up given_up gave_away given_away got_rid_of gotten_rid_of lost closed abandoned finished
    graduated recovered outgrew outgrown deleted removed uninstalled cut_out died passed_away
    broke_up broken_up split_up paid_off called_off traded_in moved_out moved_away moved_off
    laid_off fired discontinued decommissioned came_off gone_off rehomed"""
REPLACING_VERBS = listed(
    "switched changed replaced swapped traded migrated upgraded downgraded converted transferred"
)
STARTING_VERBS = listed(
    "moved relocated started began begun became become joined turned promoted bought took taken"
)
CHANGE_WORDS = words_of(f"{SETTING_VERBS} {' '.join(REPLACING_VERBS)} forward down out over off")
VAGUE = CHANGE_WORDS | words_of("time thing lot one week month year like use take make work")
ADDING = finder(
    """also too as_well another a_second additional in_addition still sometimes part-time
    spare_time on_the_side"""
)
UPKEEP = re.compile(
    r"\b(?:changed|replaced|swapped) (?:the|my|our|an?) \w+ (?:on|in|of) (?!.* to )"
)
"""As in "changed the tyres on my car", which leaves the car as it was."""
IRREGULAR_PAST = listed(
    """ate became began bought broke brought came cut drank drove fell felt flew found gave got grew
    had heard kept knew left lost made met paid put quit ran rode rose said sang sat saw sent set
    slept sold spent spoke swam taught thought told took went woke won wore wrote"""
)
# Verbs that can be told from the end of a subject, where it is not "I".
_PRESENT_VERBS = """lives works drives costs uses runs starts begins ends opens closes meets takes
    owns leads manages maintains likes loves hates prefers eats drinks plays studies attends earns
    weighs pays reports expires listens holds contains allows leaves departs arrives teaches smokes
    wears goes happens charges resides handles supports requires needs wants enjoys stores sits
    lasts renews includes keeps speaks rents commutes makes heads employs"""
VERBS = (
    listed(f"{_PRESENT_VERBS} {SETTING_VERBS} live work use meet take used married got bought")
    | {phrase.split("_")[0] for phrase in ENDING_VERBS.split()}
    | REPLACING_VERBS
    | STARTING_VERBS
)
HAVING = -1
"""Stands for the verb "have", which the index does not keep."""
LIKING = words_of("like love enjoy adore fan")
DISLIKING = words_of("hate dislike detest")
# One of these takes one object at a time.
EXCLUSIVE_VERBS = words_of("report bank major support root commute host deploy store park sit")
# Many of these hold at once, whatever "now" is added.
OPEN_VERBS = (
    LIKING | DISLIKING | {HAVING} | words_of("own know speak want need think feel see understand")
)

KIN = words_of(
    """sister brother mother mom mum father dad parents son daughter wife husband partner girlfriend
    boyfriend friend colleague coworker boss manager neighbour neighbor aunt uncle cousin niece
    nephew grandmother grandma grandfather grandpa roommate flatmate kids children dog cat"""
)
# A person has several of these, so naming a second does not unname the first.
PLURAL_ROLES = words_of(
    """sister brother son daughter friend colleague coworker neighbour neighbor aunt uncle cousin
    niece nephew child kid hobby interest client customer student allergy skill pet one other"""
)
# Nouns that name a property, which has one value at a time.
PROPERTIES = words_of(
    """favourite favorite preferred default primary main name nickname surname username password
    colour color status theme language editor ide browser timezone zone region size plan tier level
    priority title role branch database provider model mode format currency venue location pronouns
    major bank gym team framework owner lead manager boss doctor dentist contact code method brand
    laptop computer os system go-to shell host hostname url endpoint port version setting carrier
    order"""
)
COUNTRIES = words_of(
    """america argentina australia austria belgium brazil britain canada chile china denmark egypt
    england estonia finland france germany greece india indonesia ireland italy japan kenya korea
    mexico netherlands nigeria norway poland portugal scotland spain sweden switzerland turkey uk
    usa vietnam wales"""
)
OCCUPATIONS = """accountant actor administrator analyst architect artist assistant attorney baker
    banker barista bartender carpenter cashier ceo cfo chef clerk coach consultant cook coordinator
    cto dentist designer developer director doctor driver economist editor electrician engineer
    farmer firefighter freelancer instructor intern journalist lawyer lead lecturer librarian
    manager marketer mechanic midwife nurse officer paralegal paramedic pharmacist photographer
    physician physiotherapist pilot plumber principal professor programmer psychologist receptionist
    recruiter researcher salesperson scientist secretary specialist student supervisor surgeon
    teacher technician therapist translator tutor vet veterinarian vp waiter waitress worker
    writer"""
CARS = """car suv truck sedan hatchback audi bmw chevy chevrolet civic corolla fiat ford honda
    hyundai jeep kia lexus mazda mercedes nissan peugeot porsche prius renault rivian skoda subaru
    tesla toyota volkswagen volvo vw"""
