"""Choice of the positive class, to which sensitivity and the AUC's score refer."""

import re
from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import find_column
from evofeat.formatting import format_items

# Negative for the absence of the condition under study, positive for its presence. Reference
# classes rank below negative answers, so that "negative" is the positive class beside "neutral".
_WORDS_BY_POLARITY = {
    -2: "alive asymptomatic background baseline benign bonafide clean cn control controls ctl ctrl "
    "genuine gesund ham hc health healthy idl idle intact legit legitimate nc neutral noise "
    "nominal norm normal normals ok other others placebo real reference rest safe sano sham "
    "silence sober td typical well wildtype wt",
    -1: "- absence absent false neg negative nein no non none not",
    1: "+ abnormal affected anomalous anomaly cancer case cases defect defective depressed disease "
    "diseased disorder fake fault faulty fraud ill impaired infected malignant pathological "
    "pathology patient patients pos positive presence present sick spam spoof symptomatic true "
    "tumor tumour yes",
}
_POLARITY = frozendict(
    {word: polarity for polarity, words in _WORDS_BY_POLARITY.items() for word in words.split()}
)
_NEGATION_WORDS = frozenset({"free", "no", "non", "not", "without"})
_NEGATION_PREFIXES = ("non", "not", "no", "un", "in", "ab", "a", "n")
_WORD_PATTERN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|^[-+]$")


def choose_positive_class(
    y: ArrayLike, positive: Hashable = None, spellings: Mapping[str, Hashable] = frozendict()
) -> Hashable:
    """Return the positive class of a binary target, or None if `y` has more classes.

    `positive` may be a label, its text, or a key of `spellings`, which maps a file's text to the
    labels ("+1" to 1). By default, the class that denotes the condition is chosen
    (depressed/healthy, present/absent, cold/no_cold), and otherwise the last in sorted order.
    """
    classes: list[Hashable] = np.unique(np.asarray(y)).tolist()
    if len(classes) < 2:
        raise InputError(f"the target has only one class, {classes[0]!r}")
    if positive is not None:
        if len(classes) > 2:
            raise InputError(
                f"positive must be one of exactly two classes, got {positive!r}; "
                f"the classes are {format_items(classes)}"
            )
        return _match_class(classes, positive, spellings)
    if len(classes) > 2:
        return None
    first, second = (_split_words(label) for label in classes)
    is_first = _score_polarity(first, second) > _score_polarity(second, first)
    return classes[0] if is_first else classes[1]


def _match_class(
    classes: list[Hashable], requested: Hashable, spellings: Mapping[str, Hashable]
) -> Hashable:
    if requested in classes:
        return classes[classes.index(requested)]
    text, labels = str(requested), {str(label): label for label in classes} | dict(spellings)
    # `find_column` ignores punctuation, which would match "-1" with "1".
    if text not in labels and not any(map(str.isalpha, text)):
        raise InputError(f"The target has no class {text!r}. It has: {format_items(classes)}.")
    return labels[find_column(labels, text, "The target", kind="class")]


def _split_words(label: Hashable) -> list[str]:
    return [word.lower() for word in _WORD_PATTERN.findall(str(label).strip())]


def _score_polarity(words: list[str], other_words: list[str]) -> int:
    """Return the polarity of a label's `words`, or 0 if it is unknown."""
    other_label = "".join(other_words)
    if other_label and "".join(words) in (prefix + other_label for prefix in _NEGATION_PREFIXES):
        stem, is_negated = other_words, True
    else:
        # Words that both labels contain, as in "healthy_patient" and "ill_patient", decide nothing.
        stem = [word for word in words if word not in other_words]
        is_negated = len(words) > 1 and not _NEGATION_WORDS.isdisjoint(stem)
        if is_negated:
            stem = [word for word in words if word not in _NEGATION_WORDS]
    polarity = min((_POLARITY[word] for word in stem if word in _POLARITY), default=0)
    return (-polarity or -1) if is_negated else polarity
