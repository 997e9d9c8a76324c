"""kith setup"""

import os
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import invalidate_caches
from importlib.metadata import requires
from pathlib import Path

import tomlkit

from adapters.common.markdown import plain
from bot.entrypoints.cli import checks
from bot.entrypoints.cli.console import ask
from bot.entrypoints.cli.matrix_setup import MatrixSetup
from bot.features.media.speech import SpeechToText
from bot.features.usage.formatting import stated_budget
from bot.infra.errors import SetupError
from bot.infra.extras import has_extra
from bot.infra.files import write_whole
from bot.infra.i18n import Translator
from bot.infra.models.budget import DailyBudget
from bot.infra.models.choice import main_choice
from bot.infra.settings import PLATFORMS, PROVIDERS, Settings, parse_settings, read_text, variable
from bot.infra.subprocess import run_in_subprocess
from bot.timeparse import find_zone

Values = dict[str, str]

_INSTRUCTIONS = {
    "telegram": "Message @BotFather, say /newbot, and paste the token. See docs/telegram.md.",
    "discord": "Make an application in Discord's developer portal, and paste its bot token. See docs/discord.md.",
    "slack": "Make an app from deploy/slack-manifest.yaml, and paste its two tokens. See docs/slack.md.",
    "matrix": "Register an account for Kith on your homeserver. See docs/matrix.md.",
}
# Further platforms are asked about later, so that answers which a script pipes in still fit.
_PLATFORMS_ASKED_FIRST = 3
_MODEL_SETTINGS = ("KITH_MODEL", "KITH_MODEL_URL", "KITH_MODEL_KEY")


class SetupWizard:
    """Each answer is checked, and saved at once, so leaving halfway loses nothing."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.path = settings.home / "config.toml"

    async def model(self) -> Values:
        print(f"\nModel. Now: {main_choice(self.settings).name}")
        kind = ask(f"Provider ({', '.join(PROVIDERS)}, ollama), a server's URL, starter or none")
        values = dict.fromkeys(_MODEL_SETTINGS, "")
        if kind.startswith("http"):
            name = ask("Name of the model on that server")
            return values | {
                "KITH_MODEL": f"openai:{name}",
                "KITH_MODEL_URL": kind,
                "KITH_MODEL_KEY": ask("Key", secret=True),
            }
        if kind == "ollama":
            return values | {"KITH_MODEL": f"ollama:{ask('Name of the model, as in `ollama list`')}"}
        if kind in PROVIDERS:
            key, default_model = PROVIDERS[kind]
            name = ask(f"Model (Enter for {default_model})") or default_model
            return values | {
                "KITH_MODEL": f"{kind}:{name}",
                "KITH_MODEL_KEY": ask(f"API key (Enter to use {key})", secret=True),
            }
        return values | {"KITH_MODEL": kind} if kind else {}

    async def platform(self, name: str) -> Values:
        self._introduce(name)
        token = ask("Bot token", secret=True)
        more = {"SLACK_APP_TOKEN": ask("App token (xapp-…)", secret=True)} if token and name == "slack" else {}
        return {variable(PLATFORMS[name]): token, **more} if token else {}

    async def matrix(self) -> None:
        steps = MatrixSetup(self.settings)

        async def question() -> Values:
            self._introduce("matrix")
            user_id = ask("Kith's user id (such as @kith:example.org)")
            return await steps.sign_in(user_id) if user_id else {}

        await self.step(question, partial(checks.platform, name="matrix", needs_cross_signing=False))
        if "matrix" in self.settings.platforms:
            await steps.cross_sign(self.settings)

    def _introduce(self, name: str) -> None:
        print(f"\n{name.title()}{' (already set up)' * (name in self.settings.platforms)}. {_INSTRUCTIONS[name]}")

    async def zone(self) -> Values:
        print("\nTime zone for people who have not given theirs. Without one, Kith asks each person.")
        words = ask("A city or a zone")
        return {"KITH_TIMEZONE": find_zone(words) or words} if words else {}

    async def step(
        self, question: Callable[[], Awaitable[Values]], check: Callable[[Settings], Awaitable[str]]
    ) -> None:
        while True:
            current = {variable(name): getattr(self.settings, name) for name in self.settings.model_fields_set}
            try:
                if not (values := await question()):
                    return
                candidate = parse_settings({name: value for name, value in (current | values).items() if value != ""})
                print(f"OK: {await check(candidate)}.")
            except SetupError as error:
                print(f"Not saved. {error}")
            else:
                self.settings = candidate
                save(self.path, values)
                return


async def setup(settings: Settings) -> None:
    async def check_zone(candidate: Settings) -> str:
        return str(candidate.timezone)

    async def connect(name: str) -> None:
        if name == "matrix":
            await wizard.matrix()
        else:
            await wizard.step(partial(wizard.platform, name), partial(checks.platform, name=name))

    wizard = SetupWizard(settings)
    print(f"Answers are saved in {wizard.path}. Press Enter to leave one as it is.")
    await wizard.step(wizard.model, checks.main_model)
    platforms = list(PLATFORMS)
    for name in platforms[:_PLATFORMS_ASKED_FIRST]:
        await connect(name)
    await wizard.step(wizard.zone, check_zone)
    await offer_voice(wizard.settings)
    for name in platforms[_PLATFORMS_ASKED_FIRST:]:
        await connect(name)
    await offer_ocr()
    state_budget(wizard.settings)
    print(f"\nDone. Start Kith with `kith {'serve' if wizard.settings.platforms else 'chat'}`.")


def state_budget(settings: Settings) -> None:
    print(f"\n{plain(stated_budget(Translator('en'), DailyBudget.from_settings(settings)))}")
    print("The owners are told at 80%. An owner's /budget in the chat changes it, and comes before the settings.")
    print("The starter and a local Ollama cost nothing. See docs/cost.md.")


async def offer_voice(settings: Settings) -> None:
    speech = SpeechToText(settings)
    if has_extra("voice") and not speech.must_download:
        return
    if not _is_wanted("Voice notes, heard and answered on this machine. It takes about 450 MB of downloads."):
        return
    try:
        await _install_extra("voice")
        await speech.ready()
        print("OK: Kith can hear. A voice is fetched when it first speaks.")
    except OSError as error:
        print(f"Not set up: {error}\nYou can also install Kith again with its `voice` extra.")


async def offer_ocr() -> None:
    if has_extra("ocr") or not _is_wanted("Text in scans and photos, read on this machine. It takes 220 MB on disk."):
        return
    try:
        await _install_extra("ocr")
        print("OK: Kith can read scans.")
    except OSError as error:
        print(f"Not set up: {error}\nYou can also install Kith again with its `ocr` extra.")


def _is_wanted(description: str) -> bool:
    print(f"\n{description}")
    return ask("Set that up now? [y/N]").lower().startswith("y")


async def _install_extra(name: str) -> None:
    if not has_extra(name):
        requirements = (line.replace('"', "'").partition(";") for line in requires("kith-bot") or ())
        packages = [package for package, _, marker in requirements if f"extra == '{name}'" in marker]
        await run_in_subprocess("pip", "install", *packages)
        invalidate_caches()


def save(path: Path, values: Values) -> None:
    """Writes the values to the file, and keeps its comments and other settings. An empty value removes a setting."""
    config = tomlkit.parse(read_text(path))
    for name, value in values.items():
        key = name.removeprefix("KITH_").lower()
        for spelling in [existing for existing in config if existing.upper().replace("-", "_") in (name, key.upper())]:
            del config[spelling]
        if value:
            config[key] = value
        if os.environ.get(name, value) != value:
            print(f"Note: {name} is also set in the environment, which comes first.")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(path, tomlkit.dumps(config).encode())
