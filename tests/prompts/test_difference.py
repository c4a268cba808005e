import json
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders.bodies import MARK, pair, picture, text, user
from cachebill.prompts.difference import first_difference

BODY = {
    "model": "claude-sonnet-5",
    "tools": [
        {"name": name, "input_schema": {"properties": {"path": {}, "cache_control": {}}}}
        for name in ("read", "write")
    ],
    "system": "Today is 2026-09-26. Be brief.",
    "messages": [
        {"role": "user", "content": "Fix the bug."},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Read first."},
                {"type": "tool_use", "id": "t", "name": "read", "input": {"x": 1, "y": 2}},
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "t", "content": "a\n"}],
        },
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": "Thanks."},
    ],
}


def changed(change):
    after = deepcopy(BODY)
    change(after)
    return first_difference(BODY, after)


def said(text, role="user"):
    return {"role": role, "content": text}


def block(body, message, index):
    return body["messages"][message]["content"][index]


def keep(body, *order):
    body["messages"] = [body["messages"][index] for index in order]


@pytest.mark.parametrize(
    "change",
    [
        lambda b: None,
        lambda b: b["messages"].append(said("More.", "assistant")),
        lambda b: b["messages"][4].update(content=[{"text": "Thanks.", "type": "text", **MARK}]),
        lambda b: b["tools"][0].update(MARK),
        lambda b: block(b, 2, 0).update(content=[{"type": "text", "text": "a\n", **MARK}]),
        lambda b: b.update(MARK, temperature=0, max_tokens=9, tool_choice={"type": "auto"}),
    ],
)
def test_appends_markers_and_sampling_are_no_difference(change):
    assert changed(change) is None


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda b: b["tools"].reverse(), ("tools", None, 0, "reordered tools")),
        (lambda b: b["tools"].pop(), ("tools", None, 1, "changed tools")),
        (lambda b: b["tools"].append({"name": "run"}), ("tools", None, 2, "changed tools")),
        (lambda b: b["tools"][1].update(description="Saves."), ("tools", None, 1, "edit")),
        (
            lambda b: b["tools"][1]["input_schema"]["properties"].popitem(),
            ("tools", None, 1, "edit"),
        ),
        (
            lambda b: b.update(json.loads(json.dumps(b, sort_keys=True))),
            ("tools", None, 0, "reordered keys"),
        ),
        (lambda b: b.update(system="Today is 2026-09-27. Be brief."), ("system", None, 0, "date")),
        (lambda b: b.update(system="Today is 2026-09-26! Be brief."), ("system", None, 0, "edit")),
        (lambda b: b.pop("system"), ("system", None, 0, "dropped block")),
        (
            lambda b: b["tools"].append({"type": "web_search_20250305"}),
            ("system", None, 0, "changed setting"),
        ),
        (
            lambda b: block(b, 1, 1).update(input={"y": 2, "x": 1}),
            ("messages", 1, 1, "reordered keys"),
        ),
        (lambda b: block(b, 1, 1).update(input={"x": 2, "y": 1}), ("messages", 1, 1, "edit")),
        (lambda b: block(b, 2, 0).update(content="a"), ("messages", 2, 0, "edit")),
        (
            lambda b: b["messages"][4].update(content="Thanks. Now test."),
            ("messages", 4, 0, "edit"),
        ),
        (lambda b: b["messages"][3].update(role="user"), ("messages", 3, 0, "edit")),
        (lambda b: b["messages"].insert(3, said("Note.")), ("messages", 3, 0, "insertion")),
        (lambda b: keep(b, 0, 3, 4), ("messages", 1, 0, "dropped message")),
        (lambda b: keep(b, 0, 1, 2), ("messages", 3, 0, "dropped message")),
        (lambda b: keep(b, 0, 3, 4, 1, 2), ("messages", 1, 0, "reordered messages")),
        (lambda b: b["messages"][1]["content"].pop(0), ("messages", 1, 0, "dropped block")),
        (lambda b: b.update(messages=[said("Summary.")]), ("messages", 0, 0, "replaced history")),
        (
            lambda b: b.update(tool_choice={"type": "any"}),
            ("messages", None, None, "changed setting"),
        ),
        (lambda b: b.update(speed="fast"), ("system", None, None, "changed setting")),
        (lambda b: b.update(model="claude-opus-5-5"), ("model", None, None, "changed setting")),
        (lambda b: b.update(prompt_cache_key="k"), ("cache key", None, None, "changed setting")),
        (
            lambda b: b.update(thinking={"type": "adaptive"}, system="Hi"),
            ("system", None, 0, "edit"),
        ),
    ],
)
def test_place_and_cause(change, expected):
    found = changed(change)
    assert (found.level, found.message, found.block, found.cause) == expected
    assert found.before != found.after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("10:15", "10:16"),
        ("2026-09-26T10:15:00.123+00:00", "2026-09-26T10:15:00.456+00:00"),
        ("September 30, 2026", "October 1, 2026"),
        ("Monday", "Tuesday"),
        ("9/26/2026", "9/27/2026"),
        ("1790000000.25", "1790000060.5"),
    ],
)
def test_dates_and_clocks_in_common_forms(before, after):
    bodies = ({"instructions": f"Now: {now}.", "input": "Hi"} for now in (before, after))
    assert first_difference(*bodies).cause == "date"


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        ("Current time: 10:16\nCode well.", "date"),
        ("Code well. It is Monday.", "date"),
        ([text("10:16", 2), {"type": "text", "text": "Code well."}], "date"),
        ("Code well. Files read: 4", "edit"),
        ("Code well. " + "A long new rule. " * 20 + "It holds from 2026-09-26.", "edit"),
    ],
)
def test_a_clock_that_is_newly_added_is_a_date(system, cause):
    assert (
        first_difference(BODY | {"system": "Code well."}, BODY | {"system": system}).cause == cause
    )


def test_text_after_the_last_breakpoint_may_change_or_go():
    def body(model, rules, *tail):
        return {"model": model, "messages": [user(text(rules, 100, **MARK), *tail)]}

    for model in ("claude-sonnet-5", None):
        before = body(model, "rules", text("10:15", 50))
        assert first_difference(before, body(model, "rules", text("10:16", 50))) is None
        assert first_difference(before, body(model, "rules")) is None
        assert first_difference(before, body(model, "other")).tokens_lost == 100
    # A prefix cache stores everything, whatever is marked.
    before, after = (body("glm-4.7", "rules", text(now, 50)) for now in ("10:15", "10:16"))
    assert first_difference(before, after).cause == "date"


def test_a_setting_that_loses_only_what_was_never_stored_is_no_difference():
    before = {"system": [text("rules", 100, **MARK)], "messages": [said("Hi")]}
    assert first_difference(before, before | {"tool_choice": {"type": "any"}}) is None


def test_what_an_append_sets_off_at_the_provider_is_found():
    first, second = pair()
    second["messages"][-1]["content"].insert(0, picture(28, 28))
    found = first_difference(first, second)
    assert (found.level, found.setting, found.tokens_lost) == ("messages", "images", 20_000)
    older = BODY | {"model": "claude-sonnet-4-5"}
    found = first_difference(older | {"messages": BODY["messages"][:3]}, older)
    assert (found.message, found.block, found.cause) == (1, 0, "dropped block")


def test_openai_bodies():
    def body(arguments, **settings):
        call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": arguments}}
        messages = [said("Be brief.", "system"), {"role": "assistant", "tool_calls": [call]}]
        return {"model": "gpt-5.2", "messages": messages, **settings}

    before = body('{"x": 1, "y": 2}')
    found = first_difference(before, body('{"y": 2, "x": 1}'))
    assert (found.message, found.cause) == (1, "reordered keys")
    assert first_difference(before, body('{"x":1,"y":2}')).cause == "edit"
    assert first_difference(before, before | {"tool_choice": "none"}) is None
    found = first_difference(before, before | {"reasoning_effort": "low"})
    assert (found.level, found.setting, found.after) == ("tools", "reasoning_effort", '"low"')


def test_tokens_lost_run_from_the_block_to_the_end_of_the_earlier_request():
    before = {"messages": [said(letter * 400) for letter in "abcd"]}
    after = {"messages": [said(letter * 400) for letter in "aXcdefg"]}
    assert first_difference(before, after).tokens_lost == 300
    assert first_difference(before, after, tokens=1000).tokens_lost == 750


def test_a_failed_assertion_shows_the_place_the_cause_and_both_texts():
    before, after = ({"input": f"{'a' * 500} 10:1{minute} {'z' * 500}"} for minute in (5, 6))
    with pytest.raises(AssertionError) as failure:
        assert first_difference(before, after) is None
    line = str(failure.value).splitlines()[0]
    assert all(part in line for part in ("message 0", "date", "10:15", "10:16"))
    *_, shown, caret = str(first_difference(before, after)).splitlines()
    assert shown[caret.index("^")] == "6"


def test_prompt_text_is_never_markup():
    before, after = ({"input": f"</pre><img src=x> $1 and $2{end}"} for end in ("\n", ""))
    html = first_difference(before, after)._repr_html_()
    assert "<img" not in html and "&lt;img" in html and "\\n" in html
    assert html.startswith("<pre") and html.count("</pre>") == 1


def test_a_malformed_body_is_named():
    with pytest.raises(ValueError, match=r"'after': messages\[0\].role"):
        first_difference(BODY, {"messages": [{}]})


@given(st.lists(st.text(), min_size=1, max_size=5), st.lists(st.text(), min_size=1, max_size=5))
def test_the_first_unequal_message_and_character_are_found(texts, others):
    before, after = ({"messages": [said(text) for text in side]} for side in (texts, others))
    assert first_difference(before, {"messages": before["messages"] + after["messages"]}) is None
    found = first_difference(before, after)
    assert (found is None) == (others[: len(texts)] == texts)
    if found:
        at = found.message
        assert texts[:at] == others[:at] and texts[at : at + 1] != others[at : at + 1]
        assert found.before[: found.shared] == found.after[: found.shared]
