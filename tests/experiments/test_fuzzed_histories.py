"""Hand histories and choices of hands that are damaged at random."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from ferbl_env import InputError
from ferbl_experiments.histories.choosing import checked_hands, parse_spans
from ferbl_experiments.histories.story import tell
from ferbl_experiments.histories.text import story_lines
from recorded import TEXT

fuzzing = settings(derandomize=True, database=None, deadline=60_000, max_examples=200)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


def outcome_of(file, content):
    """Reads and tells a history. Only an InputError of one line may stop that."""
    file.write_bytes(content)
    try:
        for number, _, replay, _ in checked_hands(file, None, lambda _: None):
            assert all(map(str.isprintable, story_lines(tell(replay, number))))
    except InputError as error:
        message = str(error)
    else:
        return
    assert message.startswith(str(file))
    assert message.isprintable()
    assert len(message) < len(str(file)) + 1000


@fuzzing
@given(edits=st.lists(st.tuples(st.integers(0, len(TEXT)), st.integers(0, 9), st.binary())))
def test_fuzzed_bytes(edits, tmp_path_factory):
    content = bytearray(TEXT.encode())
    for start, length, inserted in edits:
        content[start : start + length] = inserted
    outcome_of(tmp_path_factory.getbasetemp() / "fuzzed.jsonl", content)


@fuzzing
@given(data=st.data(), value=values)
def test_fuzzed_fields(data, value, tmp_path_factory):
    lines = [json.loads(line) for line in TEXT.splitlines()]
    places = [
        (holder, key)
        for fields in lines
        for holder in (fields, *fields.values())
        if isinstance(holder, dict | list)
        for key in (holder if isinstance(holder, dict) else range(len(holder)))
    ]
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = value
    content = "\n".join(map(json.dumps, lines)).encode()
    outcome_of(tmp_path_factory.getbasetemp() / "fuzzed.jsonl", content)


@fuzzing
@given(st.text("0123456789-,.: \u2013\u0663x"))
def test_fuzzed_ranges(text):
    try:
        spans = parse_spans(text)
    except InputError:
        return
    assert spans
    assert all(1 <= first <= last for first, last in spans)
