import logging
import re
from pathlib import Path

import pytest

from bot.infra.errors import SetupError
from bot.infra.logs import RedactingFormatter
from bot.infra.settings import Settings, load_settings, variable


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KITH_HOME", str(tmp_path))


def test_the_environment_comes_before_dotenv_and_that_before_the_config(tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text('model = "a:config"\ntimezone = "Asia/Tokyo"\nowners = ["slack:U1"]')
    (tmp_path / ".env").write_text("KITH_MODEL=a:dotenv\r\nexport KITH_TIMEZONE='Europe/Lisbon'", encoding="utf-16")
    monkeypatch.setenv("KITH_MODEL", "a:environment")
    settings = load_settings()
    assert (settings.model, settings.timezone, settings.owners) == ("a:environment", "Europe/Lisbon", ("slack:U1",))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('modle = "none"', "Did you mean KITH_MODEL?"),
        ("model = none", "not valid TOML"),
        ('model = "gpt"', "must be provider:name"),
        ('owners = "ana"', "such as telegram:111"),
        ("model_timeout = -1", "KITH_MODEL_TIMEOUT is wrong"),
        ('slack_bot_token = "xoxb-1"', "also needs SLACK_APP_TOKEN"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, config, cause):
    (tmp_path / "config.toml").write_text(config)
    with pytest.raises(SetupError, match=re.escape(cause)):
        load_settings()


def test_every_setting_is_documented():
    docs = (Path(__file__).parents[3] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in map(variable, Settings.model_fields) if f"`{name}`" not in docs] == []


def test_a_log_holds_no_secret_and_no_text():
    error, discreet = ValueError("I take lithium"), RedactingFormatter(["123:token"], as_json=True)
    own = logging.LogRecord("bot.x", logging.ERROR, "x.py", 1, "GET /bot%s", ("123:token",), (ValueError, error, None))
    library = logging.LogRecord("slack_sdk", logging.ERROR, "y.py", 2, "payload: I take lithium", (), None)
    logged = discreet.format(own) + discreet.format(library)
    assert ("token" in logged, "lithium" in logged, "ValueError" in logged, "y.py:2" in logged) == (
        False,
        False,
        True,
        True,
    )
