"""A BERT-like encoder as an ONNX Runtime graph with int8 weights, so that serving needs neither torch nor floats."""

from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from model.creatives.checkpoint import Checkpoint
from model.creatives.pieces import MAX_TOKENS

_CONTRIB = "com.microsoft"
# Without VNNI, x86 adds pairs of products in 16 bits: weights of 7 bits cannot overflow them.
_WEIGHT_STEPS = 63


class Layer(NamedTuple):
    states: NDArray[np.float32]  # (texts, tokens, width)
    peaks: NDArray[np.float32]  # (texts, feed-forward units): the highest that each unit reaches in a text.


class Transformer:
    """Runs on the calling thread. Nothing is padded and no scale is shared, so texts cannot affect each other."""

    def __init__(self, checkpoint: Checkpoint, layers: list[int], quantised: bool = True) -> None:
        self._checkpoint = checkpoint
        architecture = checkpoint.architecture
        first = 0 if architecture.model_type == "bert" else (architecture.pad_token_id or 0) + 1
        self._positions = (
            checkpoint.tensor("embeddings.position_embeddings.weight")[first : first + MAX_TOKENS]
            + checkpoint.tensor("embeddings.token_type_embeddings.weight")[0]
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        graph = _Graph(checkpoint, quantised).serialise(layers)
        # The fused form of adding and normalising is ten times slower than the two apart.
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )

    def layers(self, token_ids: NDArray[np.int64]) -> list[Layer]:
        """What each chosen layer makes of ids shaped (texts, tokens)."""
        words = self._checkpoint.rows("embeddings.word_embeddings.weight", token_ids.ravel().tolist())
        embedded = words.reshape(*token_ids.shape, -1) + self._positions[: token_ids.shape[1]]
        outputs = self._session.run(None, {"embedded": embedded})
        return list(map(Layer, outputs[::2], outputs[1::2], strict=True))


class _Graph:
    def __init__(self, checkpoint: Checkpoint, quantised: bool) -> None:
        self._checkpoint = checkpoint
        self._quantised = quantised
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def serialise(self, layers: list[int]) -> bytes:
        state, outputs = self._normalise("embedded", "embeddings"), []
        for layer in range(max(layers)):
            state, inner = self._layer(state, f"encoder.layer.{layer}")
            if layer + 1 in layers:
                outputs += [state, self._apply("ReduceMax", inner, axes=[1], keepdims=0)]
        width = self._checkpoint.architecture.hidden_size
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("embedded", TensorProto.FLOAT, ["texts", "tokens", width])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs],
            self._constants,
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString()

    def _layer(self, state: str, name: str) -> tuple[str, str]:
        """Its output, and that of its feed-forward units."""
        heads = self._checkpoint.architecture.num_attention_heads
        projected = self._linear(state, *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        parts = [f"{projected}.{part}" for part in "qkv"]
        self._nodes.append(helper.make_node("Split", [projected], parts, axis=2))
        mixed = self._apply("MultiHeadAttention", *parts, domain=_CONTRIB, num_heads=heads)
        mixed = self._linear(mixed, f"{name}.attention.output.dense")
        state = self._normalise(self._apply("Add", state, mixed), f"{name}.attention.output")
        inner = self._apply("Gelu", self._linear(state, f"{name}.intermediate.dense"), domain=_CONTRIB)
        state = self._apply("Add", state, self._linear(inner, f"{name}.output.dense"))
        return self._normalise(state, f"{name}.output"), inner

    def _linear(self, state: str, *names: str) -> str:
        weight = np.concatenate([self._checkpoint.tensor(f"{name}.weight") for name in names]).T
        bias = np.concatenate([self._checkpoint.tensor(f"{name}.bias") for name in names])
        if not self._quantised:
            return self._apply("Add", self._apply("MatMul", state, weight), bias)
        step = np.abs(weight).max(axis=0).clip(1e-12) / _WEIGHT_STEPS
        rounded = np.rint(weight / step).astype(np.int8)
        # Each token is scaled on its own: a few tokens have huge values, which would flatten the rest.
        peak = self._apply("ReduceMax", self._apply("Abs", state), axes=[-1])
        peak = self._apply("Max", peak, np.array(1e-12, np.float32))
        unit, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
        scaled = self._apply("QuantizeLinear", self._apply("Div", state, peak), unit, zero)
        product = self._apply("MatMulIntegerToFloat", scaled, rounded, unit, step, zero, domain=_CONTRIB)
        return self._apply("Add", self._apply("Mul", product, peak), bias)

    def _normalise(self, state: str, name: str) -> str:
        scale, bias = (self._checkpoint.tensor(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._checkpoint.architecture.layer_norm_eps
        return self._apply("LayerNormalization", state, scale, bias, epsilon=epsilon)

    def _apply(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Adds a node and returns the name of its output. Arrays among the inputs become constants."""
        output = f"value{len(self._nodes)}"
        names = [each if isinstance(each, str) else f"{output}.constant{at}" for at, each in enumerate(inputs)]
        self._constants += [
            numpy_helper.from_array(np.asarray(each), name)
            for each, name in zip(inputs, names, strict=True)
            if not isinstance(each, str)
        ]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output
