"""Naming schemes of public corpora. Emotion names are normalised, so corpora can be compared."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_EMOTION_SYNONYMS = {
    "anger": ("angry", "ang"),
    "boredom": ("bored",),
    "calm": (),
    "disgust": ("disgusted", "dis"),
    "fear": ("fearful", "fea"),
    "happiness": ("happy", "hap"),
    "neutral": ("neu",),
    "sadness": ("sad",),
    "surprise": ("surprised", "ps"),
}
_EMOTIONS_BY_WORD = frozendict(
    (word, emotion) for emotion, words in _EMOTION_SYNONYMS.items() for word in (emotion, *words)
)
_EMOTION_REGEX = "|".join(_EMOTIONS_BY_WORD)


def _map_codes(codes: str, labels: str) -> dict[str, str]:
    return dict(zip(codes.split(), labels.split(), strict=True))


def _make_gender_lookup(female: str, male: str) -> Callable[[str], str | None]:
    return (dict.fromkeys(female.split(), "female") | dict.fromkeys(male.split(), "male")).get


@dataclass(frozen=True)
class Scheme:
    """A regular expression for the end of a path, and the label for each code in it."""

    name: str
    regex: str
    codes: Mapping[str, Mapping[str, str]] = frozendict()
    get_gender: Callable[[str], str | None] = lambda speaker: None

    def parse(self, path: Path) -> dict[str, str] | None:
        """Return a file's labels, or None if its name does not match."""
        match = re.search(rf"/{self.regex}\Z", f"/{path.parent.name}/{path.stem}", re.IGNORECASE)
        if not match:
            return None
        labels = {
            name: self.codes.get(name, {}).get(value.lower(), value)
            for name, value in match.groupdict().items()
        }
        gender = self.get_gender(labels["speaker"].upper())
        return labels | ({"gender": gender} if gender else {})


SCHEMES = (
    Scheme(
        "EmoDB",
        r"(?P<speaker>\d\d)(?P<text>[ab]\d\d)(?P<emotion>[WLEAFTN])[a-z]",
        {
            "emotion": _map_codes(
                "w l e a f t n", "anger boredom disgust fear happiness sadness neutral"
            )
        },
        _make_gender_lookup("08 09 13 14 16", "03 10 11 12 15"),
    ),
    Scheme(
        "RAVDESS",
        r"0[1-3]-0[12]-(?P<emotion>0[1-8])-(?P<intensity>0[12])-(?P<text>0[12])-0[12]"
        r"-(?P<speaker>\d\d)",
        {
            "emotion": _map_codes(
                "01 02 03 04 05 06 07 08",
                "neutral calm happiness sadness anger fear disgust surprise",
            ),
            "intensity": _map_codes("01 02", "normal strong"),
        },
        lambda speaker: "male" if int(speaker) % 2 else "female",
    ),
    Scheme(
        "CREMA-D",
        r"(?P<speaker>\d{4})_(?P<text>[A-Z]{3})_(?P<emotion>ANG|DIS|FEA|HAP|NEU|SAD)"
        r"_(?P<intensity>LO|MD|HI|XX?)",
        {
            "emotion": _EMOTIONS_BY_WORD,
            "intensity": _map_codes("lo md hi xx x", "low medium high unspecified unspecified"),
        },
    ),
    Scheme(
        "SAVEE",
        r"(?P<speaker>DC|JE|JK|KL)[/_](?P<emotion>sa|su|[adfhn])\d\d",
        {
            "emotion": _map_codes(
                "a d f h n sa su", "anger disgust fear happiness neutral sadness surprise"
            )
        },
        _make_gender_lookup("", "DC JE JK KL"),
    ),
    Scheme(
        "TESS",
        rf"(?P<speaker>OAF?|YAF)_(?P<text>[a-z]+)_(?P<emotion>{_EMOTION_REGEX})",
        {"emotion": _EMOTIONS_BY_WORD, "speaker": {"oa": "OAF"}},  # one published file lacks the F
        _make_gender_lookup("OAF YAF", ""),
    ),
    Scheme(
        "nEMO",
        r"(?P<speaker>[A-Z]{2}\d)_(?P<emotion>anger|fear|happiness|neutral|sadness|surprised)"
        r"_(?P<text>\d+)",
        {"emotion": _EMOTIONS_BY_WORD},
        _make_gender_lookup("EB0 IC0 KD0 MK0", "KS0 MP0 SM0 TP0 WR0"),
    ),
    # `1_angry_03` is a speaker, an emotion and a take, not a digit.
    Scheme("FSDD", rf"(?P<digit>\d)_(?!(?:{_EMOTION_REGEX})_)(?P<speaker>[a-z]+)_\d+"),
)


def recognise_scheme(paths: Sequence[Path]) -> tuple[str, list[dict[str, str] | None]] | None:
    """Return the name of the scheme that most of the files follow, and each file's labels."""
    for scheme in SCHEMES:
        rows = [scheme.parse(path) for path in paths]
        if 2 * rows.count(None) < len(rows):
            return scheme.name, rows
    return None
