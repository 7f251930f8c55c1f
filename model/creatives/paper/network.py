"""Every network of Kitada et al., "Conversion Prediction Using Multi-task Conditional Attention Networks", as one."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from model.creatives.inputs import FIELDS

PADDING, WILDCARD = 0, 1  # Word ids. Unknown words are wildcards too.


@dataclass(frozen=True)
class Design:
    """What tells one of the paper's models from another."""

    encoder: Literal["mlp", "gru"] = "gru"
    pooling: Literal["vanilla", "attention", "conditional"] = "conditional"
    task: Literal["single", "multi", "cvr"] = "multi"  # Conversions; with clicks; or their ratio, directly.
    attributes_in_words: bool = False


@dataclass(frozen=True)
class Preset:
    """The first five defaults are the paper's. It does not state the others."""

    units: int = 200
    epochs: int = 50
    batch: int = 64
    weight_decay: float = 1e-4
    click_weight: float = 1.0  # λ
    heads: int = 4  # r
    word_width: int = 200  # Unless word vectors are given.
    learning_rate: float = 1e-3
    dropout: float = 0.2
    wildcards: float = 0.1
    most_steps: int | None = None
    most_svr_rows: int | None = None


PRESETS = {
    "quick": Preset(units=32, epochs=12, word_width=32, learning_rate=5e-3, most_steps=600, most_svr_rows=4000),
    "paper": Preset(),
}


class Network(nn.Module):
    def __init__(self, design: Design, preset: Preset, vectors: Tensor, attributes: int) -> None:
        super().__init__()
        self.design, self.wildcards = design, preset.wildcards
        self.embedding = nn.Embedding.from_pretrained(vectors.clone(), freeze=False, padding_idx=PADDING)
        self.dropout = nn.Dropout(preset.dropout)
        width = vectors.shape[1] + attributes * design.attributes_in_words
        self.texts = nn.ModuleList(TextEncoder(design, preset, width, attributes) for _ in FIELDS)
        features = len(FIELDS) * preset.units * (1 if design.pooling == "vanilla" else preset.heads) + attributes
        outputs = 2 if design.task == "multi" else 1
        self.output = nn.Sequential(nn.Linear(features, preset.units), nn.ReLU(), nn.Linear(preset.units, outputs))

    def forward(self, words: Tensor, attributes: Tensor) -> Tensor:
        """From word ids (batch, fields, n) and one-hot genre and gender (batch, a) to (batch, outputs)."""
        features = [attributes]
        for ids, encoder in zip(words.unbind(1), self.texts, strict=True):
            ids = ids[:, : max(int((ids != PADDING).sum(1).max()), 1)]
            present = ids != PADDING
            if self.training:
                ids = ids.masked_fill(present & (torch.rand_like(ids, dtype=torch.float) < self.wildcards), WILDCARD)
            vectors = self.dropout(self.embedding(ids))  # (batch, n, width)
            if self.design.attributes_in_words:
                vectors = torch.cat([vectors, attributes[:, None].expand(-1, ids.shape[1], -1)], dim=2)
            features.append(encoder(vectors, present, attributes))
        return self.output(torch.cat(features, dim=1))


class TextEncoder(nn.Module):
    def __init__(self, design: Design, preset: Preset, width: int, attributes: int) -> None:
        super().__init__()
        self.design, units = design, preset.units
        self.encoder = nn.GRU(width, units, batch_first=True) if design.encoder == "gru" else nn.Linear(width, units)
        self.alignment = nn.Sequential(nn.Linear(units, units), nn.Tanh(), nn.Linear(units, preset.heads, bias=False))
        self.projection = nn.Parameter(torch.zeros(attributes, units, preset.heads))

    def forward(self, vectors: Tensor, present: Tensor, attributes: Tensor) -> Tensor:
        """The sentence matrix M of equation 11, flattened. An empty text gives zeros."""
        states = self.encoder(vectors)[0] if self.design.encoder == "gru" else self.encoder(vectors).relu()
        return (self.weights(states, present, attributes).mT @ states).flatten(1)

    def weights(self, states: Tensor, present: Tensor, attributes: Tensor) -> Tensor:
        """How much each of the states (batch, n, units) counts, shaped (batch, n, heads)."""
        present = present[:, :, None]
        if self.design.pooling == "vanilla":
            length = present.sum(1, keepdim=True)
            last = present & (present.cumsum(1) == length)
            return last.float() if self.design.encoder == "gru" else present / length.clamp(min=1)
        attention = self.alignment(states).masked_fill(~present, -1e9).softmax(1) * present  # Equation 9.
        if self.design.pooling == "attention":
            return attention
        # Equation 8 is linear in the attributes, which would shift every word alike. Here they choose the direction
        # in which a state is read, so that a gender can favour one word over another wherever it stands.
        condition = 2 * (states @ torch.einsum("ba,auh->buh", attributes, self.projection)).sigmoid()
        return attention * condition  # Equation 10.
