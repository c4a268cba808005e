import pytest

import cachebill as cb


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not JSON"),
        ("[]", "not a recording"),
        ('{"format": "cachebill-recording", "version": 2}', "version 2"),
        ('{"format": "cachebill-recording", "version": 1}', "lacks the field 'steps'"),
    ],
)
def test_a_bad_recording_is_explained(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        cb.recorded_run(tmp_path / "run.json")
