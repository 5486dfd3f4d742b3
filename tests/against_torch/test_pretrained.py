"""The sentence encoder of the gallery, against the reference implementation."""

import runpy
import sys
from pathlib import Path

import numpy as np
from child_process import run

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "sentence_encoder.py"
REFERENCE = """
import sys, numpy, torch, transformers

name, *sentences = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
inputs = tokenizer(sentences, padding=True, return_tensors="pt")
with torch.no_grad():
    tokens = transformers.AutoModel.from_pretrained(name)(**inputs).last_hidden_state
mask = inputs["attention_mask"][..., None]
pooled = torch.nn.functional.normalize((tokens * mask).sum(1) / mask.sum(1))
numpy.savez("reference.npz", tokens=tokens.numpy(), pooled=pooled.numpy())
"""


def test_the_encoder_gives_the_vectors_of_transformers(tmp_path):
    example = runpy.run_path(str(EXAMPLE))
    sentences = [*example["QUESTIONS"], *example["ANSWERS"], "", "Où est la gare ? " * 12]
    # Outside the checkout, where transformers would take our kernels/ for its own `kernels`.
    command = [sys.executable, "-c", REFERENCE, example["MODEL"], *sentences]
    run(*command, cwd=tmp_path)
    reference = np.load(tmp_path / "reference.npz")

    encoder = example["Encoder"]()
    tokens, _ = encoder.token_vectors(sentences)
    np.testing.assert_allclose(tokens, reference["tokens"], rtol=0, atol=1e-4)
    np.testing.assert_allclose(encoder(sentences), reference["pooled"], rtol=0, atol=1e-4)
