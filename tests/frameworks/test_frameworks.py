"""The guard on agents whose requests a framework builds. `.ci/frameworks` runs these."""

import os
from datetime import datetime

import pytest

import cachebill as cb
from builders.agents import READS, RULES, contents
from builders.lessons import lesson, work_through
from builders.pasted import pasted

pytestmark = pytest.mark.frameworks


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("LANGSMITH_", "LANGCHAIN_", "LOGFIRE_", "OTEL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")


def read(path: str, line: int) -> str:
    """Read a file."""
    return contents(path)


def stamped():
    return f"It is {datetime.now():%H:%M}. {RULES}"


def langgraph_agent(url, system=lambda: RULES, cached=True, trims=False):
    from langchain.agents import create_agent
    from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware
    from langchain.agents.middleware import dynamic_prompt as prompt
    from langchain_anthropic import ChatAnthropic
    from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

    middleware = [prompt(lambda request: system())]
    if trims:
        middleware.append(ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=10, keep=2)]))
    if cached:
        middleware.append(AnthropicPromptCachingMiddleware())
    model = ChatAnthropic(model="claude-sonnet-5", base_url=url, api_key="none", streaming=True)
    graph = create_agent(model, [read], middleware=middleware)
    graph.invoke({"messages": [{"role": "user", "content": "Fix the total."}]})


async def pydantic_agent(url, api, system=lambda: RULES, streamed=False):
    from pydantic_ai import Agent
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    if api == "messages":
        provider = AnthropicProvider(base_url=url, api_key="none")
        settings = {"anthropic_cache": True, "anthropic_cache_instructions": True}
        model = AnthropicModel("claude-sonnet-5", provider=provider, settings=settings)
    else:
        kind = OpenAIChatModel if api == "chat" else OpenAIResponsesModel
        model = kind("gpt-5.2", provider=OpenAIProvider(base_url=url, api_key="none"))
    Agent.instrument_all(False)
    agent = Agent(model, instructions=system, tools=[read])
    async with agent:
        if streamed:
            async with agent.run_stream("Fix the total.") as result:
                assert await result.get_output() == "ok"
        else:
            assert (await agent.run("Fix the total.")).output == "ok"


def test_a_clean_langgraph_agent_passes():
    assert len(cb.assert_cached(langgraph_agent, READS).run) == 12


@pytest.mark.parametrize(
    "options, words",
    [
        ({"system": stamped}, "It is 09:18"),
        ({"cached": False}, "Nothing is ever cached"),
        ({"trims": True}, r"Request 4 read(.|\n)*\[cleared\]"),
    ],
)
def test_a_leaking_langgraph_agent_fails(options, words):
    with pytest.raises(AssertionError, match=words):
        cb.assert_cached(lambda url: langgraph_agent(url, **options), READS)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("api", ["messages", "chat", "responses"])
def test_a_pydantic_agent_passes_until_it_tells_the_time(api, streamed):
    passed = cb.assert_cached(lambda url: pydantic_agent(url, api, streamed=streamed), READS)
    assert len(passed.run) == 12
    with pytest.raises(AssertionError, match="It is 09:18"):
        cb.assert_cached(lambda url: pydantic_agent(url, api, stamped, streamed), READS)


def test_the_snippet_of_lesson_15_passes():
    names = dict(work_through(lesson("15")).names)
    exec(pasted("15", "create_agent"), names)
    assert len(cb.assert_cached(names["graph_agent"], names["SCRIPT"]).run) == 8
