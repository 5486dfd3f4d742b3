"""The language model of the gallery, against the reference implementation."""

import json
import runpy
import sys
from pathlib import Path

from child_process import run

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "generate_text.py"
REFERENCE = """
import json, pathlib, sys, torch, transformers

name, *prompts = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
inputs = [tokenizer(prompt, return_tensors="pt") for prompt in prompts]
outputs = [model.generate(**one, max_new_tokens=32, do_sample=False)[0].tolist() for one in inputs]
pathlib.Path("reference.json").write_text(json.dumps(outputs))
"""


def test_the_greedy_tokens_are_those_of_transformers(tmp_path):
    example = runpy.run_path(str(EXAMPLE))
    prompts = [example["PROMPT"], "def"]
    # Outside the checkout, where transformers would take our kernels/ for its own `kernels`.
    run(sys.executable, "-c", REFERENCE, example["MODEL"], *prompts, cwd=tmp_path)
    model, tokenizer = example["load"]()
    encoded = [tokenizer.encode(prompt).ids for prompt in prompts]
    found = [[*ids, *model.generate(ids, 32)] for ids in encoded]
    assert found == json.loads((tmp_path / "reference.json").read_text())

    answer = found[0][len(encoded[0]) :]
    model.config["eos_token_id"] = answer[2]
    assert list(model.generate(encoded[0], 32)) == answer[:3]
