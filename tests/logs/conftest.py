import pytest

import cachebill as cb
from builders.logs import save


@pytest.fixture
def read(tmp_path):
    return lambda content, name="log.jsonl", **options: cb.read_logs(
        save(tmp_path / name, content), **options
    )


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    folders = ("CLAUDE_CONFIG_DIR", "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
    for name in (*folders, "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path
