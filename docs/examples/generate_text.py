"""Generate text with a small language model.

Downloads SmolLM2-135M-Instruct (270 MB; Hugging Face, Apache 2.0) by name, and runs its 30 Llama
layers on `xp.nn`. Its greedy tokens are tested against the transformers library's.
"""

import json
import textwrap
from pathlib import Path

import mlxbackend

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n"


class Llama:
    def __init__(self, xp, config, weights):
        def joined(number, *names):
            """Projections of the same input become one product."""
            return xp.concat([weights[f"model.layers.{number}.{one}.weight"] for one in names])

        self.xp, self.config = xp, config
        self.words, self.norm = weights["model.embed_tokens.weight"], weights["model.norm.weight"]
        self.layers = [
            {
                "first_norm": joined(number, "input_layernorm"),
                "qkv": joined(number, *[f"self_attn.{one}_proj" for one in "qkv"]),
                "out": joined(number, "self_attn.o_proj"),
                "second_norm": joined(number, "post_attention_layernorm"),
                "gate_up": joined(number, "mlp.gate_proj", "mlp.up_proj"),
                "down": joined(number, "mlp.down_proj"),
            }
            for number in range(config["num_hidden_layers"])
        ]
        self.heads, self.kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
        self.width = config["hidden_size"] // self.heads
        # A GPU would spend its time waiting for Python. The CPU does best with NumPy's BLAS.
        self.step = xp.compile(self.forward) if xp.device.kind == "gpu" else self.forward

    def normed(self, x, weight):
        return self.xp.nn.rms_norm(x, x.shape[-1], weight, self.config["rms_norm_eps"])

    def attention(self, layer, x, positions, sees, cache):
        """The cache has a fixed length, so that one trace serves every token."""
        xp, count, keys_end = self.xp, len(x), self.heads + self.kv_heads
        heads = xp.nn.linear(x, layer["qkv"]).reshape(1, count, -1, self.width).swapaxes(1, 2)
        base = self.config["rope_theta"]
        turned = xp.nn.rotary_embedding(heads[:, :keys_end], positions, base=base)
        keys = xp.concat([cache[0][:, :, count:], turned[:, self.heads :]], axis=2)
        values = xp.concat([cache[1][:, :, count:], heads[:, keys_end:]], axis=2)
        mixed = xp.nn.scaled_dot_product_attention(
            turned[:, : self.heads], keys, values, sees, enable_gqa=True
        )
        return xp.nn.linear(mixed.swapaxes(1, 2).reshape(count, -1), layer["out"]), (keys, values)

    def forward(self, tokens, start, caches):
        """The likeliest next token, its position, and the caches with these tokens at their end."""
        xp, end = self.xp, start + len(tokens)
        positions = start + xp.arange(len(tokens))
        cached = end + xp.arange(-caches[0][0].shape[2], 0)
        sees = (cached >= 0) & (cached <= positions[:, None])
        x, updated = xp.nn.embedding(tokens, self.words), []
        for layer, cache in zip(self.layers, caches, strict=True):
            normed = self.normed(x, layer["first_norm"])
            mixed, cache = self.attention(layer, normed, positions, sees, cache)
            x = x + mixed
            both = xp.nn.linear(self.normed(x, layer["second_norm"]), layer["gate_up"])
            gate, up = xp.split(both, 2, axis=1)
            x = x + xp.nn.linear(xp.nn.silu(gate) * up, layer["down"])
            updated.append(cache)
        logits = xp.nn.linear(self.normed(x[-1:], self.norm), self.words)
        return xp.argmax(logits, axis=1), end, updated

    def generate(self, prompt, count):
        """Yields up to `count` tokens."""
        xp = self.xp
        empty = xp.zeros((1, self.kv_heads, len(prompt) + count, self.width), self.words.dtype)
        tokens, start, caches = (
            xp.asarray(prompt),
            xp.asarray(0)[()],
            [(empty, empty)] * len(self.layers),
        )
        for _ in range(count):
            tokens, start, caches = self.step(tokens, start, caches)
            yield (token := tokens.item())
            if token == self.config["eos_token_id"]:
                return


def load(name=MODEL):
    """The model, in float32, and its tokenizer."""
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    xp = mlxbackend.MLXBackend(precision="single")
    config = json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())
    weights = xp.load_weights(hf_hub_download(name, "model.safetensors"))
    model = Llama(xp, config, xp.tree_map(lambda x: x.astype(xp.float32), weights))
    return model, Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))


if __name__ == "__main__":
    model, tokenizer = load()
    answer = list(model.generate(tokenizer.encode(PROMPT).ids, 48))
    print(textwrap.fill(tokenizer.decode(answer), 80))
