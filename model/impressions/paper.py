"""The networks of Chen, Yu, Guo and Jia, "Estimating Ads' Click through Rate with Recurrent Neural Network" (2016).

Each takes windows of one user's impressions, packed by step: `steps[t]` is (windows that have a step t, features),
longest windows first. Each gives one logit an impression, in the same order.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

LAYERS, UNITS = 3, 256


class Stateless(nn.Module):
    """Logistic regression with no hidden layer, or the feed-forward ("BP") network."""

    def __init__(self, features: int, layers: int) -> None:
        super().__init__()
        widths = [features] + [UNITS] * layers
        hidden = [part for width in widths[:-1] for part in (nn.Linear(width, UNITS), nn.Tanh())]
        self.hidden = nn.Sequential(*hidden)
        self.output = nn.Linear(widths[-1], 1)

    def forward(self, steps: list[Tensor]) -> Tensor:
        return self.output(self.hidden(torch.cat(steps)))[:, 0]


class PlainLayer(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(inputs, UNITS)
        self.from_hidden = nn.Linear(UNITS, UNITS, bias=False)

    def forward(self, steps: list[Tensor]) -> list[Tensor]:
        outputs: list[Tensor] = []
        for total in self.from_input(torch.cat(steps)).split([len(step) for step in steps]):
            outputs.append(torch.tanh(total + self.from_hidden(outputs[-1][: len(total)]) if outputs else total))
        return outputs


class LstmLayer(nn.Module):
    """Equations 1 to 9. The gates see the cell's state ("peepholes"), which those of torch's own LSTM do not."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(inputs, 4 * UNITS)
        self.from_hidden = nn.Linear(UNITS, 4 * UNITS, bias=False)
        # Half-open gates quarter the signal in each layer. From torch's smaller start, SGD hardly moves three of them.
        nn.init.normal_(self.from_input.weight, std=3 / inputs**0.5)
        self.peepholes = nn.Parameter(torch.zeros(3, UNITS))

    def forward(self, steps: list[Tensor]) -> list[Tensor]:
        outputs: list[Tensor] = []
        state = torch.zeros(len(steps[0]), UNITS)
        for total in self.from_input(torch.cat(steps)).split([len(step) for step in steps]):  # (windows, 4 * UNITS)
            if outputs:
                total = total + self.from_hidden(outputs[-1][: len(total)])
            to_input, to_forget, to_cell, to_output = total.chunk(4, dim=1)
            state = state[: len(total)]
            input_gate = torch.sigmoid(to_input + self.peepholes[0] * state)  # (1), (2)
            forget_gate = torch.sigmoid(to_forget + self.peepholes[1] * state)  # (3), (4)
            state = forget_gate * state + input_gate * torch.tanh(to_cell)  # (5), (6)
            output_gate = torch.sigmoid(to_output + self.peepholes[2] * state)  # (7), (8)
            outputs.append(output_gate * torch.tanh(state))  # (9)
        return outputs


class Recurrent(nn.Module):
    def __init__(self, features: int, layer: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.hidden = nn.Sequential(*(layer(width) for width in [features] + [UNITS] * (LAYERS - 1)))
        self.output = nn.Linear(UNITS, 1)

    def forward(self, steps: list[Tensor]) -> Tensor:
        return self.output(torch.cat(self.hidden(steps)))[:, 0]  # (10)


Network = Stateless | Recurrent
NETWORKS: dict[str, Callable[[int], Network]] = {
    "LR": lambda features: Stateless(features, 0),
    "BP": lambda features: Stateless(features, LAYERS),
    "RNN": lambda features: Recurrent(features, PlainLayer),
    "LSTM": lambda features: Recurrent(features, LstmLayer),
}
