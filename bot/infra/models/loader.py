"""A model that gets ready in the background, so that Kith starts at once."""

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from bot.infra.embedded.starter import is_prepared, private_starter, served_name
from bot.infra.errors import SetupError
from bot.infra.models.choice import ModelChoice
from bot.infra.models.errors import NoModel, Outage, Preparing
from bot.infra.models.exchange import Completion, CompletionRequest, Tier
from bot.infra.models.local import LocalProvider
from bot.infra.settings import Settings

if TYPE_CHECKING:
    from bot.infra.models.provider import Provider

_STARTER_SECONDS = 300  # on a busy small machine it reads a few tokens a second

log = logging.getLogger(__name__)


class ModelLoader:
    def __init__(self, choice: ModelChoice, settings: Settings) -> None:
        self.choice = choice
        self.progress: str | None = None  # It says how far the starter's first preparation has come.
        self._settings = settings
        self._provider: Provider | LocalProvider | None = None
        self._failure: SetupError | None = None
        self._loaded = asyncio.Event()
        self._loading = asyncio.create_task(self._load())

    async def close(self) -> None:
        self._loading.cancel()
        with suppress(asyncio.CancelledError):
            await self._loading

    async def ready(self) -> None:
        """Wait, however long it takes. Raises `SetupError` if the model can never be used as it is set up."""
        await self._loaded.wait()
        if self._failure:
            raise self._failure

    async def complete(self, request: CompletionRequest) -> Completion:
        if self.choice.tier is Tier.NONE:
            raise NoModel
        # This lets a new loader's task start, and set `progress` if it has to prepare the starter.
        await asyncio.sleep(0)
        if self.progress:
            raise Preparing(self.progress)
        await self._loaded.wait()
        if self._provider is None:
            raise Outage(str(self._failure).rstrip("."))
        return await self._provider.complete(request)

    async def _load(self) -> None:
        try:
            if self.choice.tier is Tier.STARTER:
                await self._serve_starter()
            elif self.choice.tier is Tier.FULL:
                self._provider = await asyncio.to_thread(self._connect, self.choice)
        except (SetupError, OSError) as error:
            self._failure = SetupError(str(error))
            log.debug("%s is unusable: %s", self.choice.name, error)
        finally:
            self.progress = None
            self._loaded.set()

    async def _serve_starter(self) -> None:
        repository, cache = self._settings.starter_model, self._settings.cache
        is_set = "model_timeout" in self._settings.model_fields_set
        first_time = not is_prepared(repository, cache)

        def report(progress: str) -> None:
            self.progress = progress if first_time else None

        async with private_starter(repository, cache, report) as url:
            timeout = self._settings.model_timeout if is_set else _STARTER_SECONDS
            self._provider = LocalProvider(url, served_name(repository), timeout=timeout)
            self.progress = None
            self._loaded.set()
            await asyncio.Future()

    def _connect(self, choice: ModelChoice) -> "Provider":
        from bot.infra.models.provider import Provider

        return Provider(choice, self._settings)
