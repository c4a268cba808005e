"""What a picture in a body counts as."""

import pytest

from builders.bodies import (
    MODEL,
    picture,
    result,
    text,
    user,
)
from cachebill.prompts.bodies import prompt_of
from cachebill.prompts.images import image_tokens


@pytest.mark.parametrize(
    ("size", "model", "tokens"),
    [
        ((1000, 1000), MODEL, 1296),
        ((1920, 1080), MODEL, 1560),
        ((1080, 1920), MODEL, 1560),
        ((1920, 1080), "claude-sonnet-5", 2691),
        ((5000, 10), MODEL, 56),
    ],
)
def test_images_follow_the_formula_and_are_not_fitted(size, model, tokens):
    assert image_tokens(*size, model) == tokens
    body = {"messages": [user(picture(*size), text("look", 10))]}
    assert [b.tokens for b in prompt_of(body, model, 5000).blocks] == [tokens, 5000 - tokens]
    nested = {"messages": [user(result("t", [picture(*size)]))]}
    assert 0 < prompt_of(nested, model).tokens - tokens < 10


def test_an_image_at_an_address_is_estimated_as_the_largest():
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    (block,) = prompt_of({"messages": [user(image)]}, MODEL).blocks
    assert block.estimated and 1500 < block.tokens <= 1568
