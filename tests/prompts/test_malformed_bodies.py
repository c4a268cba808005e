"""A body that cannot be read is refused by name."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders.bodies import (
    HOUR,
    MARK,
    MODEL,
    call,
    result,
    text,
    user,
)
from cachebill.cache import simulate


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"contents": []}, "messages is missing"),
        ({"messages": "hi"}, "messages must be a list"),
        ({"messages": ["hi"]}, r"messages\[0\] must be a dict"),
        ({"messages": [{"content": "hi"}]}, r"messages\[0\].role"),
        ({"messages": [{"role": "user"}]}, r"messages\[0\].content is missing"),
        ({"messages": [{"role": "user", "content": 5}]}, r"messages\[0\].content must be a list"),
        ({"messages": [user({"text": "hi"})]}, r"messages\[0\].content\[0\].type"),
        ({"messages": [user({"type": "text"})]}, r"messages\[0\].content\[0\].text"),
        ({"messages": [user(call("t", x={1}))]}, r"messages\[0\].content\[0\] is not JSON"),
        ({"messages": [user()]}, "messages has no content"),
        ({"input": "hi", "tools": {"a": 1}}, "tools must be a list"),
        ({"input": "hi", "previous_response_id": "r"}, "previous_response_id"),
        ({"input": "hi", "prompt_cache_key": 3}, "prompt_cache_key is 3"),
        ({"input": "hi", "cache_control": True}, "cache_control .* 'ephemeral'"),
        ({"input": "hi", "cache_control": {"type": "ephemeral", "ttl": "2h"}}, ".* ttl '2h'"),
        ({"messages": [user(*[text("a", 1, **MARK)] * 5)]}, "5 breakpoints"),
        ({"messages": [user(*[text("a", 1, **MARK)] * 4, text("b", 1))], **MARK}, "5 breakpoints"),
        ({"messages": [user(text("a", 1, **MARK), text("b", 1, **HOUR))]}, ".* before short"),
    ],
)
def test_a_malformed_body_names_the_request_and_the_field(body, message):
    with pytest.raises(ValueError, match=f"Request 2: {message}"):
        simulate([{"input": "hi"}, body])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "text", "image", "tool"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["type", "role", "content", "source", "text"]), inner)
    ),
    max_leaves=6,
)


@given(JSON, st.sampled_from([MODEL, "gpt-6-sol", "gpt-5.2"]))
def test_any_value_in_any_field_gives_a_run_or_a_named_error(value, model):
    body = {"messages": [user(text("hi", 1))]}
    fields = ("messages", "tools", "system", "thinking", "cache_control", "prompt_cache_options")
    bodies = [body | {field: value} for field in fields]
    bodies += [
        {"input": [value]},
        {"messages": [user(value)]},
        {"input": [user(result("t", value))]},
    ]
    for each in bodies:
        try:
            assert len(simulate([each], model)) == 1
        except ValueError as error:
            assert str(error).startswith("Request 1: ")
