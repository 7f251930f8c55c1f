"""`kikime serve --model DIR`: the models in a folder, and no servers."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from model.creatives import predictor
from model.estimates.levels import Levels
from model.files import ModelFormat
from model.impressions import default
from schemas.errors import UserError
from workers.api.board import Board
from workers.api.errors import Refusal
from workers.api.messages import ModelHistory, ModelsReply
from workers.api.source import Source
from workers.ops.monitor import Monitor
from workers.serving import creative_model_reader, read_impression_model
from workers.settings import Settings
from workers.state.store import Store


class Folder(Source):
    live = False

    def __init__(self, settings: Settings, directory: Path) -> None:
        super().__init__(Monitor(settings, watch_kafka=False))
        self._creatives = _load(directory, predictor.FORMAT, creative_model_reader(settings))
        self._impressions = _load(directory, default.FORMAT, read_impression_model)
        if not self._creatives and not self._impressions:
            raise UserError(
                f"there is no model in {directory}; give the folder that `kikime creatives train` or "
                "`kikime impressions train` wrote"
            )

    async def run(self) -> None:
        await asyncio.Event().wait()

    def details(self) -> dict[str, Any]:
        loaded = {"creatives": self._creatives, "impressions": self._impressions}
        return {"live": False, "loaded": {kind: model and model[0] for kind, model in loaded.items()}}

    def creative_model(self) -> tuple[str, predictor.CreativeModel]:
        if not self._creatives:
            raise Refusal(409, "the --model folder has no creative model; `kikime creatives train` makes one")
        return self._creatives

    def impression_model(self) -> tuple[str, default.ImpressionModel]:
        if not self._impressions:
            raise Refusal(409, "the --model folder has no impression model; `kikime impressions train` makes one")
        return self._impressions

    def history(self) -> ModelsReply:
        both = (self._creatives, self._impressions)
        creatives, impressions = (ModelHistory(m[0], dict(m[1].describe())) if m else ModelHistory() for m in both)
        return ModelsReply(creatives, impressions)

    def levels(self) -> Levels:
        return Levels()

    def store(self) -> Store:
        raise Refusal(409, "users and counts are in Redis, which `kikime serve --model` does not use")

    def latest_board(self) -> Board:
        return self.board


def _load[Model](directory: Path, form: ModelFormat, read: Callable[[bytes], Model]) -> tuple[str, Model] | None:
    if not (path := directory / form.file_name).exists():
        return None
    try:
        return directory.resolve().name, read(form.read(directory))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
