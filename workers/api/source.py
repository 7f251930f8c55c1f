"""What the endpoints answer from: a live deployment, or a folder of models."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from model.estimates.levels import Levels
from model.impressions.default import ImpressionModel
from workers.api.board import Board
from workers.api.messages import ModelsReply
from workers.ops.monitor import Monitor
from workers.state.store import Store

if TYPE_CHECKING:
    from model.creatives.predictor import CreativeModel


class Source(ABC):
    """Its methods may block, and raise Refusal for what cannot be had."""

    live: bool

    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.settings, self.board = monitor, monitor.settings, Board()

    @abstractmethod
    async def run(self) -> None:
        """Keep up to date until cancelled."""

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """For /status. This one never blocks."""

    @abstractmethod
    def creative_model(self) -> tuple[str, CreativeModel] | None:
        """With its version; None while none has been trained."""

    @abstractmethod
    def impression_model(self) -> tuple[str, ImpressionModel] | None: ...

    @abstractmethod
    def history(self) -> ModelsReply: ...

    @abstractmethod
    def levels(self) -> Levels: ...

    @abstractmethod
    def store(self) -> Store: ...

    @abstractmethod
    def latest_board(self) -> Board:
        """`board` can be a moment behind; this one is not, unless Redis is away."""
