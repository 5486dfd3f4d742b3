"""The sentence encoder of the gallery, against the reference implementation."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from child_process import run

import mlxbackend as xp

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "sentence_encoder.py"
REFERENCE = """
import sys, numpy, torch, transformers

name, *sentences = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
inputs = tokenizer(sentences, padding=True, return_tensors="pt")
model = transformers.AutoModel.from_pretrained(name)
with torch.no_grad():
    tokens = model(**inputs).last_hidden_state
    precise = model.double()(**inputs).last_hidden_state
mask = inputs["attention_mask"][..., None]
pooled = torch.nn.functional.normalize((tokens * mask).sum(1) / mask.sum(1))
numpy.savez("reference.npz", tokens=tokens, precise=precise, pooled=pooled, mask=mask[..., 0])
"""


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(EXAMPLE))


@pytest.fixture(scope="module")
def sentences(example):
    return [*example["QUESTIONS"], *example["ANSWERS"], "", "Où est la gare ? " * 12]


@pytest.fixture(scope="module")
def reference(example, sentences, tmp_path_factory):
    # Outside the checkout, where transformers would take our kernels/ for its own `kernels`.
    folder = tmp_path_factory.mktemp("reference")
    run(sys.executable, "-c", REFERENCE, example["MODEL"], *sentences, cwd=folder)
    with np.load(folder / "reference.npz") as arrays:
        return dict(arrays)


def test_the_encoder_gives_the_vectors_of_transformers(example, sentences, reference):
    encoder = example["Encoder"]()
    tokens, is_token = map(np.asarray, encoder.token_vectors(sentences))
    np.testing.assert_array_equal(is_token, reference["mask"])
    np.testing.assert_allclose(tokens[is_token], reference["tokens"][is_token], rtol=0, atol=1e-5)
    np.testing.assert_allclose(encoder(sentences), reference["pooled"], rtol=0, atol=1e-5)


def test_in_float64_the_padding_agrees_too(example, sentences, reference, monkeypatch):
    # The padding of the empty sentence magnifies rounding some fifty times. In float32 the gap
    # there is 5e-5 to 2e-4, by which kernel the CPU's BLAS picks, and says nothing of our layers.
    monkeypatch.setitem(example["main"].__globals__, "xp", xp)  # The example's has no float64.
    encoder = example["Encoder"]()
    encoder.weights = {name: xp.astype(one, xp.float64) for name, one in encoder.weights.items()}
    tokens, _ = encoder.token_vectors(sentences)
    np.testing.assert_allclose(tokens, reference["precise"], rtol=0, atol=1e-10)
