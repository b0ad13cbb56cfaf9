"""Writes the networks in this folder as JAX prints them. Needs JAX: `python examples/networks/write.py`."""

from pathlib import Path

import jax
import jax.numpy as jnp
from jax import lax


def array(*shape, dtype=jnp.float32):
    return jax.ShapeDtypeStruct(shape, dtype)


def convolve(x, kernel, stride=1, groups=1):
    layouts = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        x, kernel, (stride, stride), "SAME", dimension_numbers=layouts, feature_group_count=groups
    )


def cnn(image, stem, stem_bias, inner, outer, depthwise, pointwise, head, head_bias):
    """Classifies a 32x32 image: a stem, a residual block, a separable convolution and a dense layer."""
    x = jax.nn.relu(convolve(image, stem) + stem_bias)
    x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    x = jax.nn.relu(x + convolve(jax.nn.relu(convolve(x, inner)), outer))
    x = jax.nn.relu(convolve(convolve(x, depthwise, stride=2, groups=32), pointwise))
    return jax.nn.softmax(x.mean((1, 2)) @ head + head_bias)


def normalise(x):
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)


def transformer(tokens, embedding, projections, output, up, down):
    """One causal decoder block with four heads, which scores the next token at each of 64 positions."""
    x = embedding[tokens]
    query, key, value = jnp.einsum("sd,dthe->tshe", normalise(x), projections)
    scores = jnp.einsum("qhe,khe->hqk", query, key) / query.shape[-1] ** 0.5
    weights = jax.nn.softmax(jnp.where(jnp.tri(len(tokens), dtype=bool), scores, -jnp.inf))
    x += jnp.einsum("hqk,khe->qhe", weights, value).reshape(x.shape) @ output
    x += jax.nn.gelu(normalise(x) @ up) @ down
    return normalise(x) @ embedding.T


def lstm(frames, from_input, from_hidden, bias, head):
    """Reads 20 frames in a loop, and classifies its last state."""

    def step(state, frame):
        hidden, cell = state
        keep, admit, reveal, candidate = jnp.split(frame @ from_input + hidden @ from_hidden + bias, 4, axis=-1)
        cell = jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        return (jax.nn.sigmoid(reveal) * jnp.tanh(cell), cell), None

    zeros = jnp.zeros((frames.shape[1], from_hidden.shape[0]))
    (hidden, _), _ = lax.scan(step, (zeros, zeros), frames)
    return hidden @ head


NETWORKS = {
    cnn: [
        *(array(1, 32, 32, 3), array(3, 3, 3, 32), array(32), array(3, 3, 32, 32), array(3, 3, 32, 32)),
        *(array(3, 3, 1, 32), array(1, 1, 32, 64), array(64, 10), array(10)),
    ],
    transformer: [
        *(array(64, dtype=jnp.int32), array(256, 128), array(128, 3, 4, 32)),
        *(array(128, 128), array(128, 512), array(512, 128)),
    ],
    lstm: [array(20, 8, 40), array(40, 256), array(64, 256), array(256), array(64, 12)],
}

if __name__ == "__main__":
    for network, inputs in NETWORKS.items():
        text = jax.jit(network).lower(*inputs).as_text()
        Path(__file__).with_name(f"{network.__name__}.mlir").write_text(f"// {network.__doc__}\n{text}", "utf-8")
