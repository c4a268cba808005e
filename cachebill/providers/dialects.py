"""What each API calls its token counts, and what those counts include."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Dialect:
    """Each field lists dotted paths, separated by spaces. They are aliases: never add them up."""

    input: str
    output: str
    read: str = ""
    write: str = ""
    write_short: str = ""
    write_long: str = ""
    reasoning: str = ""
    uncached: str = ""  # stated beside an inclusive input count
    extra_input: str = ""  # billed as input, but left out of the input count
    audio: str = ""  # all audio in the prompt, cached or not
    audio_read: str = ""
    audio_output: str = ""
    image_output: str = ""
    total: str = ""
    placeholder: str = ""  # a name under which 0 is sent where nothing was counted
    input_includes_cache: bool = True
    output_includes_reasoning: bool | None = True  # None: the total has to tell
    total_includes_cache: bool = True
    omits_zeros: bool = False
    split_replaces_write: bool = False


def _under(parent: str, names: str) -> str:
    return " ".join(f"{parent}.{name}" for name in names.split())


def _gemini_share(lists: str, modality: str) -> str:
    counts = f"{modality}.tokenCount {modality}.token_count"
    return " ".join(_under(name, counts) for name in lists.split())


_GEMINI_OUTPUTS = (
    "candidatesTokensDetails candidates_tokens_details"
    " responseTokensDetails response_tokens_details"
)
_CHAT = Dialect(
    input="prompt_tokens",
    output="completion_tokens",
    read="prompt_tokens_details.cached_tokens prompt_cache_hit_tokens cached_tokens"
    " num_cached_tokens cache_read_input_tokens cached_prompt_text_tokens timings.cache_n",
    write="cache_creation_input_tokens "
    + _under("prompt_tokens_details", "cache_write_tokens cache_creation_tokens"),
    write_short="cache_creation.ephemeral_5m_input_tokens"
    " prompt_tokens_details.cache_creation_token_details.ephemeral_5m_input_tokens",
    write_long="cache_creation.ephemeral_1h_input_tokens"
    " prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens",
    reasoning="completion_tokens_details.reasoning_tokens reasoning_tokens",
    uncached="prompt_cache_miss_tokens",
    audio="prompt_tokens_details.audio_tokens",
    audio_read="prompt_tokens_details.cached_tokens_details.audio_tokens",
    audio_output="completion_tokens_details.audio_tokens",
    image_output="completion_tokens_details.image_tokens",
    total="total_tokens",
    output_includes_reasoning=None,
)
_AI_SDK_5 = Dialect(
    input="inputTokens",
    output="outputTokens",
    read="cachedInputTokens",
    write="providerMetadata.anthropic.cacheCreationInputTokens"
    " providerMetadata.bedrock.usage.cacheWriteInputTokens",
    write_long="providerMetadata.anthropic.usage.cache_creation.ephemeral_1h_input_tokens",
    reasoning="reasoningTokens",
    total="totalTokens",
    output_includes_reasoning=None,
)
HOME_MADE = Dialect(
    input="input_tokens",
    output="output_tokens",
    read="cached_tokens cache_read_tokens cached_input_tokens cache_read_input_tokens",
    write="cache_write_tokens cache_creation_tokens cache_write_input_tokens"
    " cache_creation_input_tokens",
    reasoning="reasoning_tokens reasoning_output_tokens",
    total="total_tokens",
)

DIALECTS = {
    "anthropic": Dialect(
        input="input_tokens",
        output="output_tokens",
        read="cache_read_input_tokens",
        write="cache_creation_input_tokens",
        write_short="cache_creation.ephemeral_5m_input_tokens",
        write_long="cache_creation.ephemeral_1h_input_tokens",
        reasoning="output_tokens_details.thinking_tokens",
        total="total_tokens",
        input_includes_cache=False,
    ),
    "chat": _CHAT,
    "openai-chat": replace(_CHAT, output_includes_reasoning=True),
    "xai-chat": replace(_CHAT, output_includes_reasoning=False),
    "openai-responses": Dialect(
        input="input_tokens",
        output="output_tokens",
        read="input_tokens_details.cached_tokens",
        write="input_tokens_details.cache_write_tokens",
        write_short="input_tokens_details.cache_write_tokens_details.ttl_30m_tokens",
        write_long="input_tokens_details.cache_write_tokens_details.ttl_12h_tokens",
        reasoning="output_tokens_details.reasoning_tokens",
        audio="input_tokens_details.audio_tokens",
        audio_output="output_tokens_details.audio_tokens",
        image_output="output_tokens_details.image_tokens",
        total="total_tokens",
    ),
    "openai-realtime": Dialect(
        input="input_tokens",
        output="output_tokens",
        read="input_token_details.cached_tokens",
        audio="input_token_details.audio_tokens",
        audio_read="input_token_details.cached_tokens_details.audio_tokens",
        audio_output="output_token_details.audio_tokens",
        total="total_tokens",
    ),
    "gemini": Dialect(
        input="promptTokenCount prompt_token_count",
        output="candidatesTokenCount candidates_token_count"
        " responseTokenCount response_token_count",
        read="cachedContentTokenCount cached_content_token_count",
        reasoning="thoughtsTokenCount thoughts_token_count",
        extra_input="toolUsePromptTokenCount tool_use_prompt_token_count",
        audio=_gemini_share("promptTokensDetails prompt_tokens_details", "AUDIO"),
        audio_read=_gemini_share("cacheTokensDetails cache_tokens_details", "AUDIO"),
        audio_output=_gemini_share(_GEMINI_OUTPUTS, "AUDIO"),
        image_output=_gemini_share(_GEMINI_OUTPUTS, "IMAGE"),
        total="totalTokenCount total_token_count",
        output_includes_reasoning=False,
        omits_zeros=True,
    ),
    "gemini-interactions": Dialect(
        input="total_input_tokens",
        output="total_output_tokens",
        read="total_cached_tokens",
        reasoning="total_thought_tokens",
        extra_input="total_tool_use_tokens",
        audio="input_tokens_by_modality.audio.tokens",
        audio_read="cached_tokens_by_modality.audio.tokens",
        audio_output="output_tokens_by_modality.audio.tokens",
        image_output="output_tokens_by_modality.image.tokens",
        total="total_tokens",
        output_includes_reasoning=False,
        omits_zeros=True,
    ),
    "bedrock": Dialect(
        input="inputTokens",
        output="outputTokens",
        read="cacheReadInputTokens cacheReadInputTokenCount",
        write="cacheWriteInputTokens cacheWriteInputTokenCount",
        placeholder="cacheWriteInputTokenCount",
        write_short="cacheDetails.5m.inputTokens",
        write_long="cacheDetails.1h.inputTokens",
        total="totalTokens",
        input_includes_cache=False,
    ),
    "ai-sdk-6": Dialect(
        input="inputTokens",
        output="outputTokens",
        read="inputTokenDetails.cacheReadTokens cachedInputTokens",
        write="inputTokenDetails.cacheWriteTokens",
        write_long="raw.cache_creation.ephemeral_1h_input_tokens raw.cacheDetails.1h.inputTokens",
        reasoning="outputTokenDetails.reasoningTokens",
        uncached="inputTokenDetails.noCacheTokens",
        audio=_under("raw", f"{_CHAT.audio} promptTokensDetails.AUDIO.tokenCount"),
        audio_read="raw.cacheTokensDetails.AUDIO.tokenCount",
        audio_output=_under(
            "raw", f"{_CHAT.audio_output} candidatesTokensDetails.AUDIO.tokenCount"
        ),
        image_output=_under(
            "raw", f"{_CHAT.image_output} candidatesTokensDetails.IMAGE.tokenCount"
        ),
        total="totalTokens",
    ),
    "ai-sdk-5": _AI_SDK_5,
    "ai-sdk-5-openai": replace(_AI_SDK_5, output_includes_reasoning=True),
    "ai-sdk-5-google": replace(_AI_SDK_5, output_includes_reasoning=False),
    "ai-sdk-5-anthropic": replace(
        _AI_SDK_5,
        input_includes_cache=False,
        total_includes_cache=False,
        output_includes_reasoning=True,
    ),
    "langchain": Dialect(
        input="input_tokens",
        output="output_tokens",
        read=_under("input_token_details", "cache_read flex_cache_read priority_cache_read"),
        write=_under(
            "input_token_details", "cache_creation flex_cache_creation priority_cache_creation"
        ),
        write_short="input_token_details.ephemeral_5m_input_tokens",
        write_long="input_token_details.ephemeral_1h_input_tokens",
        reasoning=_under("output_token_details", "reasoning flex_reasoning priority_reasoning"),
        audio="input_token_details.audio",
        audio_output="output_token_details.audio",
        total="total_tokens",
        split_replaces_write=True,
    ),
    "opentelemetry": Dialect(
        input="gen_ai.usage.input_tokens",
        output="gen_ai.usage.output_tokens",
        read="gen_ai.usage.cache_read.input_tokens",
        write=_under("gen_ai.usage", "cache_write.input_tokens cache_creation.input_tokens"),
        reasoning="gen_ai.usage.reasoning.output_tokens",
        audio="gen_ai.usage.audio.input_tokens",
        audio_read="gen_ai.usage.audio.cache_read.input_tokens",
        audio_output="gen_ai.usage.audio.output_tokens",
        image_output="gen_ai.usage.image.output_tokens",
    ),
    "llama.cpp": Dialect(
        input="timings.prompt_n prompt_n",
        output="timings.predicted_n predicted_n",
        read="timings.cache_n cache_n",
        input_includes_cache=False,
    ),
    "cohere": Dialect(
        input="tokens.input_tokens", output="tokens.output_tokens", read="cached_tokens"
    ),
    "inclusive": HOME_MADE,
    "exclusive": replace(HOME_MADE, input_includes_cache=False),
}

# The first dialect is taken whose input count is present, with a field that starts like one of
# its marks. With no cache counts at all, every reading of `input_tokens` gives the same bill.
MARKS = {
    "opentelemetry": ("",),
    "gemini": ("",),
    "gemini-interactions": ("total_cached_tokens", "total_thought_tokens", "total_output_tokens"),
    "ai-sdk-6": ("inputTokenDetails",),
    "bedrock": ("cacheReadInputToken", "cacheWriteInputToken"),
    "ai-sdk-5": ("",),
    "chat": ("",),
    "openai-realtime": ("input_token_details.cached_tokens", "input_token_details.audio_tokens"),
    "langchain": ("input_token_details", "output_token_details"),
    "openai-responses": ("input_tokens_details",),
    "anthropic": ("",),
    "llama.cpp": ("",),
    "cohere": ("",),
}

# Where a shape leaves a question open, its provider answers it.
BY_PROVIDER = {
    ("ai-sdk-5", "anthropic"): "ai-sdk-5-anthropic",
    ("ai-sdk-5", "aws"): "ai-sdk-5-anthropic",
    ("ai-sdk-5", "openai"): "ai-sdk-5-openai",
    ("ai-sdk-5", "azure"): "ai-sdk-5-openai",
    ("ai-sdk-5", "google"): "ai-sdk-5-google",
    ("chat", "openai"): "openai-chat",
    ("chat", "azure"): "openai-chat",
    ("chat", "openrouter"): "openai-chat",
    ("chat", "deepseek"): "openai-chat",
    ("chat", "x-ai"): "xai-chat",
}
