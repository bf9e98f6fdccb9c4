"""Tells which language a text is in, well enough to choose its stop words and its stemmer."""

import re
from collections import Counter
from collections.abc import Sequence

from memory_adapters.language.english.vocabulary import STOP_WORDS

ENGLISH, OTHER = "english", "other"

# Spelt without accents, as `words.fold` leaves them. The names are Snowball's.
_STOP_WORDS = {
    "spanish": """a al como con cual cuando cuanto de del donde el ella en era es esa ese esta este
        estoy fue ha hay he la las le lo los me mi mis muy no para pero por que quien se si son soy
        su sus te tengo tiene tu un una voy y ya yo""",
    "french": """a ai au aux avec c ce ces cette comment d dans de des du elle en est et il j je l
        la le les ma mais me mes moi mon ne nous on ou par pas pour qu quand que quel quelle qui sa
        se son sont suis sur tu un une vous y""",
    "german": """aber als am an auch auf aus bei bin bitte das dass dem den der die du ein eine
        einen es fur habe haben hat ich im in ist mein meine meinen mir mit nach nicht noch oder
        sich sie sind und uns von wann war was welche wer wie wir wird wo zu zum""",
    "portuguese": """a ao as com como da das de do dos e ela ele em esta estou eu foi isso ja mas me
        meu minha na nao no nos o onde os para por pra qual quando que quem se sou tem tenho um uma
        voce vou""",
    "italian": """a al alla anche che chi ci come con cosa da dei del della di dove e gli ha ho i il
        in io l la le lo ma mi mia mio nel non per piu qual quale quando se si sono su un una""",
    "dutch": """aan als bij dat de die dit een en er heb heeft het hoe ik in is je maar met mijn
        naar niet nog of om ook op te van voor waar wanneer was wat we welke wie zijn""",
    "swedish": """ar att av de den det du en ett for fran har hur i inte jag med men min mina mitt
        nar och om pa som till vad var vem vi vilken""",
    "polish": """a ale co czy dla do gdzie i ile ja jak jaki jest jestem juz kiedy kto ma mam mi
        mnie moj moja moje na nie o od po sie tak ten to w z za ze""",
    "turkish": """ama bana ben benim bir bu cok da daha de degil gibi hangi icin ile kac kim mi mu
        nasil ne nedir nerede sen su var ve yok""",
    "indonesian": """ada adalah akan aku apa berapa dan dari dengan di ini itu kami kapan ke mana
        pada saya siapa sudah tidak untuk yang""",
}
STOP_WORDS_OF = {ENGLISH: STOP_WORDS} | {
    name: frozenset(words.split()) for name, words in _STOP_WORDS.items()
}
LANGUAGES = (ENGLISH, OTHER, *_STOP_WORDS)
"""A memory stores its language's place here, so new ones go at the end. OTHER is any language
that is not written in Latin letters."""

# In these scripts the script alone chooses the stemmer, so a text's language cannot be mistaken.
_STEMMER_OF_SCRIPT = re.compile(
    "(?P<greek>[\u0370-\u03ff])|(?P<russian>[\u0400-\u04ff])|(?P<armenian>[\u0530-\u058f])"
    "|(?P<arabic>[\u0600-\u06ff])|(?P<hindi>[\u0900-\u097f])|(?P<tamil>[\u0b80-\u0bff])"
)
_LAST_LATIN_LETTER = "\u024f"
_LANGUAGES_OF_WORD: dict[str, list[str]] = {}
for _name, _words in STOP_WORDS_OF.items():
    for _word in _words:
        _LANGUAGES_OF_WORD.setdefault(_word, []).append(_name)


def detect(words: Sequence[str], unspaced: int, has_accents: bool) -> str:
    """From a text's folded words, and how many characters it has in scripts that use no spaces.

    In doubt it says English: that keeps the default model's vectors in use.
    """
    others = unspaced + sum(word[0] > _LAST_LATIN_LETTER for word in words)
    if others and 2 * others >= unspaced + len(words):
        return OTHER
    votes = Counter(name for word in words for name in _LANGUAGES_OF_WORD.get(word, ()))
    best = max(STOP_WORDS_OF, key=votes.__getitem__)
    lead = votes[best] - votes[ENGLISH]
    is_clear = lead >= (1 if has_accents else 2) and votes[best] * 8 >= len(words)
    return best if is_clear else ENGLISH


def stemmer_of(word: str, language: str) -> str:
    """The name of the Snowball stemmer for a word of a text in this language."""
    if word[0] > _LAST_LATIN_LETTER and (script := _STEMMER_OF_SCRIPT.match(word)):
        return str(script.lastgroup)
    return ENGLISH if language == OTHER else language
