import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofeat import InputError
from evofeat.data.patterns import Pattern


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("{speaker}_{emotion}_{}", "x/03_sad_1.wav", {"speaker": "03", "emotion": "sad"}),
        ("{Speaker:2}{rest}", "03a01Fa.WAV", {"speaker": "03", "rest": "a01Fa"}),
        ("{text}{take:2}.wav", "hello07.flac", {"text": "hello", "take": "07"}),
        ("{speaker}/{emotion}/{_}", "c\\ann\\sad\\1.wav", {"speaker": "ann", "emotion": "sad"}),
        ("s{speaker} (+{n})", "S4 (+2).wav", {"speaker": "4", "n": "2"}),
        ("{speaker}.{n}", "ann.2", {"speaker": "ann", "n": "2"}),
        ("{speaker}_{n}", "ann-2.wav", None),
        ("{speaker}_{n}", "ann_1/2.wav", None),
    ],
)
def test_parses_fields(pattern, path, fields):
    assert Pattern(pattern).parse([path]) == [fields]


def test_rejects_name_with_shifted_fields():
    names = ["bob_sad_1", "ann_marie_sad_1", "eve_calm_2"]
    assert [bool(row) for row in Pattern("{who}_{emotion}_{n}").parse(names)] == [True, False, True]
    assert all(Pattern("{who}_{rest}").parse(names))


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("*.wav", "named fields"),
        ("{speaker", "named fields"),
        ("{a}_{b:x}", "named fields"),
        ("{a}_{A}", "twice"),
        ("{a}{b}", "where a field ends"),
        ("{a}{b:1}{c}", "where a field ends"),
    ],
)
def test_rejects_invalid_pattern(pattern, cause):
    with pytest.raises(InputError, match=cause):
        Pattern(pattern)


def test_avoids_exponential_backtracking():
    pattern = Pattern("_".join(f"{{f{i}}}" for i in range(40)) + "!")
    assert pattern.parse(["a_" * 120]) == [None]


@given(st.lists(st.text("ab01é語", min_size=1), min_size=1, max_size=5), st.sampled_from("_-+ ./"))
def test_recovers_joined_fields(values, separator):
    fields = {f"f{i}": value for i, value in enumerate(values)}
    pattern = separator.join(f"{{{name}}}" for name in fields)
    assert Pattern(pattern).parse([f"top/{separator.join(values)}.wav"]) == [fields]


@given(
    st.lists(
        st.tuples(st.text("_()*+?[]|^$:", min_size=1), st.sampled_from(["", ":2"])), min_size=1
    )
)
def test_matches_regex_characters_literally(fields):
    text = "".join(
        literal + f"{{f{index}{width}}}" for index, (literal, width) in enumerate(fields)
    )
    name = "".join(literal + "xy" for literal, _ in fields)
    expected = {f"f{index}": "xy" for index in range(len(fields))}
    assert Pattern(text).parse([name]) == [expected]
    assert Pattern(text).parse([name[1:]]) == [None]
