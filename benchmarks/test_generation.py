"""Times the gallery's language model on random weights, beside eager PyTorch, which must agree."""

import runpy
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from libraries import OURS, present, runner_of

import mlxbackend

EXAMPLE = Path(__file__).parents[1] / "docs" / "examples" / "generate_text.py"
#: The layers, the hidden width, the feed-forward width and the vocabulary. SmolLM2-135M is "full".
SIZES = {"small": (2, 576, 64, 256), "full": (30, 576, 1536, 49152)}
PROMPT, COUNT = list(range(16)), 64
HEADS, KV_HEADS, BASE, EPS = 9, 3, 1e5, 1e-5


def random_weights(size):
    layers, hidden, inner, words = SIZES[size]
    rng, keys = np.random.default_rng(0), hidden // HEADS * KV_HEADS
    parts = {"input_layernorm": (hidden,), "post_attention_layernorm": (hidden,)}
    parts |= {f"self_attn.{one}_proj": (hidden, hidden) for one in "qo"}
    parts |= {f"self_attn.{one}_proj": (keys, hidden) for one in "kv"}
    parts |= {f"mlp.{one}_proj": (inner, hidden) for one in ("gate", "up")}
    parts |= {"mlp.down_proj": (hidden, inner)}
    shapes = {f"layers.{i}.{name}": shape for i in range(layers) for name, shape in parts.items()}
    shapes |= {"embed_tokens": (words, hidden), "norm": (hidden,)}
    return {
        f"model.{name}.weight": (rng.random(shape, "float32") - 0.5) / 8 + (len(shape) == 1)
        for name, shape in shapes.items()
    }


def our_generator(device, size, dtype):
    xp = mlxbackend.MLXBackend(device, precision="single")
    config = {"num_hidden_layers": SIZES[size][0], "hidden_size": SIZES[size][1]}
    config |= {"num_attention_heads": HEADS, "num_key_value_heads": KV_HEADS, "eos_token_id": None}
    config |= {"rope_theta": BASE, "rms_norm_eps": EPS}
    weights = {name: xp.asarray(x, dtype=dtype) for name, x in random_weights(size).items()}
    model = runpy.run_path(str(EXAMPLE))["Llama"](xp, config, weights)
    xp.eval(model.layers)
    return lambda: list(model.generate(PROMPT, COUNT))


def torch_generator(device, size, dtype):
    """With the example's joined projections, one table of angles a step, and no mask to decode."""
    torch, runner = import_module("torch"), runner_of("torch", device)
    nn, width = torch.nn.functional, SIZES[size][1] // HEADS
    weights = {
        name.removeprefix("model.").removesuffix(".weight"): runner.asarray(x).to(
            getattr(torch, dtype)
        )
        for name, x in random_weights(size).items()
    }
    groups = [["input_layernorm"], [f"self_attn.{one}_proj" for one in "qkv"], ["self_attn.o_proj"]]
    groups += [["post_attention_layernorm"], ["mlp.gate_proj", "mlp.up_proj"], ["mlp.down_proj"]]
    layers = [
        [torch.cat([weights[f"layers.{i}.{name}"] for name in names]) for names in groups]
        for i in range(SIZES[size][0])
    ]
    words = weights["embed_tokens"]
    rates = runner.asarray(np.tile(BASE ** -(np.arange(0, width, 2) / width), 2).astype("float32"))

    def normed(x, weight):
        return nn.rms_norm(x, x.shape[-1:], weight, EPS)

    def step(tokens, start, caches):
        angles = torch.arange(start, start + len(tokens), device=words.device)[:, None] * rates
        x, cos, sin = words[tokens], angles.cos().to(words.dtype), angles.sin().to(words.dtype)
        for (first, qkv, out, second, gate_up, down), cache in zip(layers, caches, strict=True):
            heads = nn.linear(normed(x, first), qkv).view(1, len(x), -1, width).transpose(1, 2)
            both, v = heads.split([HEADS + KV_HEADS, KV_HEADS], 1)
            a, b = both.chunk(2, -1)
            q, k = (both * cos + torch.cat([-b, a], -1) * sin).split([HEADS, KV_HEADS], 1)
            cache[:] = [torch.cat(pair, 2) for pair in zip(cache, (k, v), strict=False)] or (k, v)
            mixed = nn.scaled_dot_product_attention(q, *cache, is_causal=not start, enable_gqa=True)
            x = x + nn.linear(mixed.transpose(1, 2).reshape(len(x), -1), out)
            gate, up = nn.linear(normed(x, second), gate_up).chunk(2, -1)
            x = x + nn.linear(nn.silu(gate) * up, down)
        return nn.linear(normed(x[-1:], weights["norm"]), words).argmax(1)

    @torch.inference_mode()
    def generate():
        tokens, caches, found = runner.asarray(np.array(PROMPT)), [[] for _ in layers], []
        for number in range(COUNT):
            tokens = step(tokens, number and len(PROMPT) + number - 1, caches)
            found.append(tokens.item())
        return found

    return generate


def pytest_generate_tests(metafunc):
    device, sizes = map(metafunc.config.getoption, ("device", "sizes"))
    dtypes = ["float32", "bfloat16"] if device == "gpu" else ["float32"]
    both = [one for one in present(device) if one in (OURS, "torch")]
    chosen = [size for size in sizes.split(",") if size in SIZES]
    cases = [(size, dtype, one) for size in chosen for dtype in dtypes for one in both]
    metafunc.parametrize(("size", "dtype", "library"), cases)


def test_generation(benchmark, device, size, dtype, library):
    generate = (our_generator if library == OURS else torch_generator)(device, size, dtype)
    began = time.perf_counter()
    tokens = generate()
    facts = {"name": f"generation {dtype}", "kind": "generation", "size": size, "library": library}
    benchmark.group = f"{facts['name']}, {size}"
    benchmark.extra_info.update(facts, calls=COUNT, first_run=time.perf_counter() - began)
    assert benchmark.pedantic(generate, rounds=7, warmup_rounds=2) == tokens
    # In bfloat16, rounding decides between the likeliest tokens of a random model.
    if library == OURS and dtype == "float32" and "torch" in present(device):
        assert tokens == torch_generator(device, size, dtype)() and len(set(tokens)) > 1
