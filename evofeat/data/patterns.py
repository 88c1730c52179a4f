"""Labels from file names, by a pattern such as `{speaker}_{emotion}_{n}`."""

import re
from collections import Counter
from collections.abc import Sequence

from evofeat.algorithms.errors import InputError

# The extensions that identify audio files in a directory. The content determines the format.
AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".w64", ".rf64", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".mp2"}
    | {".aif", ".aiff", ".aifc", ".au", ".snd", ".caf", ".sph", ".nist", ".voc", ".sd2", ".avr"}
    | {".paf", ".pvf", ".svx", ".8svx", ".ircam", ".sf", ".wve", ".wavex", ".sds", ".xi", ".htk"}
    | {".m4a", ".m4b", ".aac", ".mp4", ".wma", ".amr", ".webm", ".weba", ".mka", ".3gp", ".ape"}
    | {".wv", ".tta", ".ac3", ".spx"}
    # Headerless audio cannot be decoded, but must be reported instead of ignored.
    | {".raw", ".pcm"}
)

_FIELD_PATTERN = re.compile(r"\{([^\W\d]\w*)?(?::([1-9]\d{0,2}))?\}")
_DISCARDED_NAMES = (None, "_")


def remove_audio_suffix(name: str) -> str:
    """Remove an audio extension. Other suffixes, as in the identifier `take.2`, are kept."""
    stem, dot, extension = name.rpartition(".")
    return stem if f"{dot}{extension}".lower() in AUDIO_SUFFIXES else name


class Pattern:
    """A file name template of named fields between literal text.

    `{name}` matches up to the literal that follows it, `{name:2}` matches two characters and `{}`
    is discarded. `/` separates directory names. The file extension is not matched.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        parts = _FIELD_PATTERN.split(remove_audio_suffix(text))
        literals, names, widths = parts[::3], parts[1::3], parts[2::3]
        self.fields = [name.lower() for name in names if name not in _DISCARDED_NAMES]
        if not self.fields or re.search("[{}]", "".join(literals)):
            raise InputError(
                f"the pattern {text!r} needs named fields in braces, as in "
                "'{speaker}_{emotion}_{n}' or '{speaker:2}{rest}'"
            )
        if len(set(self.fields)) < len(self.fields):
            raise InputError(f"the pattern {text!r} names a field twice")
        regex = "(?>" + re.escape(literals[0])
        is_unterminated = False  # whether a variable-width field has no terminating literal yet
        for name, width, literal in zip(names, widths, literals[1:], strict=True):
            if is_unterminated and not width:
                raise InputError(
                    f"the pattern {text!r} does not define where a field ends; "
                    "put text between the fields, or give a width, as in '{speaker:2}{rest}'"
                )
            is_unterminated = not literal and (is_unterminated or not width)
            # Atomic groups prevent exponential backtracking on a name that does not match.
            regex += "" if width else ")(?>"
            regex += "(?:" if name in _DISCARDED_NAMES else "("
            regex += (f"[^/]{{{width}}})" if width else "[^/]+?)") + re.escape(literal)
        self._regex = re.compile(regex + r"\Z)", re.IGNORECASE)
        self._depth = text.count("/") + 1
        allows_separators = widths[-1] or names[-1] in (*_DISCARDED_NAMES, "rest")
        self._separators = [] if allows_separators else list(set(literals[1:-1]) - {""})

    def parse(self, paths: Sequence[str]) -> list[dict[str, str] | None]:
        """Return each path's fields, or None for a path that does not match."""
        tails = ("/".join(re.split(r"[/\\]", path)[-self._depth :]) for path in paths)
        matches = [self._regex.match(remove_audio_suffix(tail)) for tail in tails]
        # An atypical count of separators in the last field indicates shifted fields:
        # by {speaker}_{emotion}_{n}, `ann_marie_sad_1` would have the emotion `marie`.
        separator_counts = [
            match and sum(map(match.groups()[-1].count, self._separators)) for match in matches
        ]
        modes = Counter(
            sorted(count for count in separator_counts if count is not None)
        ).most_common(1)
        return [
            dict(zip(self.fields, match.groups(), strict=True))
            if match and count == modes[0][0]
            else None
            for match, count in zip(matches, separator_counts, strict=True)
        ]
