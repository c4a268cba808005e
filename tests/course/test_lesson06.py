"""What lesson 06 says that one will find."""

import random

import pytest

from builders.panels import names_of, number, panel_of, whole_range


def test_the_panel_shows_what_its_answers_say():
    def throughput(**settings):
        return number(panel_of("06")(**settings)["Requests a minute, at most"])

    assert throughput(users=20) < throughput() / 2
    assert throughput(users=20, gigabytes=80) > throughput(users=20, speed=10_000)
    assert throughput(users=4) == throughput(users=4, gigabytes=80)


def uncached_tokens(users, gigabytes):
    """Under a shared system prompt, the user who has waited longest loses the end of a history."""
    room = (gigabytes * 1e9 / (2 * 32 * 8 * 128 * 2) - 8_000) // 3_500 * 3_500  # whole messages
    arrivals = list(range(users)) * 10
    random.Random(0).shuffle(arrivals)
    history, held, total = dict.fromkeys(range(users), 0), {}, 8_000
    for user in arrivals:
        history[user] += 3_500
        total += history[user] - held.pop(user, 0)
        held[user] = history[user]
        for other in held:
            held[other] -= min(held[other], max(sum(held.values()) - room, 0))
    return total


def test_the_panel_agrees_with_a_count_by_hand_or_says_that_a_context_does_not_fit():
    for settings, panel in whole_range("06", between=12):
        users, gigabytes, speed = settings.values()
        if gigabytes * 1e9 < 43_000 * 131_072:
            assert panel.totals == {"Hit rate": "does not fit"}
            continue
        uncached, sent = uncached_tokens(users, gigabytes), users * (10 * 8_000 + 55 * 3_500)
        assert number(panel.totals["Hit rate"]) == pytest.approx(
            100 - 100 * uncached / sent, abs=0.51
        )
        hours = uncached / (10 * users) / speed * 1e6 / 3600
        assert number(panel.totals["A million requests"]) == pytest.approx(2 * hours, abs=0.51)


def test_the_recipe_is_25_times_too_high_for_deepseek_v3():
    # Its config.json: 61 layers, 128 heads, hidden_size 7168 and no head_dim.
    # It stores kv_lora_rank + qk_rope_head_dim numbers a layer, which is 512 + 64.
    recipe = names_of("06")["kv_bytes"](61, 128, 7168 // 128, 2)
    assert round(recipe / (61 * (512 + 64) * 2)) == 25
