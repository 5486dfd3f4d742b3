"""Nested containers, shards, and the formats in which models are published."""

import dataclasses
import json
import os
import shutil
import sys
import termios
from types import MappingProxyType

import gguf
import ml_dtypes
import mlx.core as mx
import mlx.optimizers
import numpy as np
import pytest
import safetensors.numpy
from child_process import run_in_child

import mlxbackend
from mlxbackend.weights import nesting

FORMATS = pytest.mark.parametrize("suffix", [".safetensors", ".npz"])
VALUES = np.random.default_rng(0).normal(size=(3, 64)).astype("float32")


def listed(tree):
    return mlxbackend.tree_map(lambda x: (x.dtype.name, x.tolist()), tree)


@dataclasses.dataclass
class Layer:
    weight: object
    name: str = dataclasses.field(default="first", metadata={"static": True})


@FORMATS
def test_nesting_quantized_arrays_plain_values_and_metadata_come_back(xp, tmp_path, suffix):
    x, path = xp.asarray(VALUES), tmp_path / f"w{suffix}"
    tree = {"layers": [{"w": x}, (x[0], None), []], 7: xp.quantize(x, bits=4, block_size=32)}
    tree |= {"step": 12, "rate": float("inf"), "note": "größe", "a.b": {}}
    xp.save_weights(path, tree, metadata={"epoch": "3"})
    loaded, metadata = xp.load_weights(path, return_metadata=True)
    assert (listed(loaded), metadata) == (listed(tree), {"epoch": "3"})
    assert type(loaded[7]) is mlxbackend.Quantized
    assert xp.array_equal(xp.dequantize(loaded[7]), xp.dequantize(tree[7]))
    theirs = np.load(path) if suffix == ".npz" else safetensors.numpy.load_file(path)
    np.testing.assert_array_equal(theirs["layers.0.w"], VALUES)


@FORMATS
def test_a_flat_mapping_gets_no_metadata(xp, tmp_path, suffix):
    xp.save_weights(path := tmp_path / f"w{suffix}", MappingProxyType({"a.b": xp.ones(1)}))
    assert b"metadata" not in path.read_bytes()
    assert list(xp.load_weights(path)) == ["a.b"]


def test_like_restores_classes_and_checks_names_and_shapes(xp, tmp_path):
    model, path = [Layer(xp.arange(3))], tmp_path / "w.safetensors"
    xp.save_weights(path, model)
    assert listed(xp.load_weights(path)) == [{"weight": ("int64", [0, 1, 2])}]
    (layer,) = xp.load_weights(path, like=[Layer(xp.zeros(3), "mine")])
    assert (layer.weight.tolist(), layer.name) == ([0, 1, 2], "mine")
    for like, fault in [
        (model * 2, "lacks '1.weight'"),
        ([], "also has"),
        ([Layer(xp.ones(2))], "shape"),
    ]:
        with pytest.raises(ValueError, match=fault):
            xp.load_weights(path, like=like)


def test_an_optimizer_of_mlxs_resumes_from_its_state(xp, tmp_path):
    def step(optimizer, weights):
        return optimizer.apply_gradients({"w": [weights["w"][0] ** 2]}, weights)

    first, second, start = mlx.optimizers.Adam(0.1), mlx.optimizers.Adam(0.1), {"w": [mx.ones(2)]}
    weights = step(first, step(first, start))
    xp.save_weights(path := tmp_path / "w.safetensors", (weights, first.state))
    second.init(start)
    loaded, second.state = xp.load_weights(path, like=(start, second.state))
    assert step(second, loaded)["w"][0].tolist() == step(first, weights)["w"][0].tolist()


def test_what_cannot_be_stored_is_refused(xp, tmp_path):
    x, path = xp.ones(1), tmp_path / "w.npz"
    for error, fault, tree, metadata in [
        (ValueError, "both be named 'a.b'", {"a.b": x, "a": {"b": x}}, None),
        (TypeError, r"the key \(1, 2\)", {(1, 2): x}, None),
        (TypeError, "needs a container", x, None),
        (TypeError, "must be text", {"x": x}, {"epoch": 3}),
        (ValueError, "reserved", {"x": x}, {nesting.KEY: ""}),
    ]:
        with pytest.raises(error, match=f"save_weights: .*{fault}"):
            xp.save_weights(path, tree, metadata)
    assert not path.exists()


@pytest.mark.parametrize(
    ("description", "fault"),
    [
        ('{"version": 2}', "later"),
        ('{"version": 1, "tree": {"array": "y"}}', "damaged"),
        ("{", "damaged"),
    ],
)
def test_a_nesting_that_cannot_be_read_is_refused(xp, tmp_path, description, fault):
    path = tmp_path / "w.safetensors"
    safetensors.numpy.save_file({"x": VALUES}, path, {nesting.KEY: description})
    with pytest.raises(ValueError, match=fault):
        xp.load_weights(path)


@pytest.fixture
def index(tmp_path):
    """As a model cache has it: links to files that are named by their hashes."""
    files = {"b": "model-2.safetensors", "a": "model-1.safetensors", "c": "model-2.safetensors"}
    (folder := tmp_path / "snapshot").mkdir()
    for number, file in enumerate(sorted(set(files.values()))):
        held = {name: VALUES + ord(name) for name in files if files[name] == file}
        safetensors.numpy.save_file(held, tmp_path / f"hash{number}", {"format": "pt"})
        (folder / file).symlink_to(tmp_path / f"hash{number}")
    (tmp_path / "hash").write_text(json.dumps({"weight_map": files}), "utf-8-sig")
    (path := folder / "model.safetensors.index.json").symlink_to(tmp_path / "hash")
    (folder / "._model.safetensors.index.json").write_bytes(b"\0\5")
    return path


def test_shards_load_by_their_index_or_their_folder(xp, index):
    for path in (index, index.parent):
        loaded, metadata = xp.load_weights(path, return_metadata=True)
        assert (list(loaded), metadata) == (["b", "a", "c"], {"format": "pt"})
        np.testing.assert_array_equal(loaded["c"], VALUES + ord("c"))


def test_faults_of_an_index_are_named(xp, index):
    for listing, error, fault in [
        ({"d": "model-1.safetensors"}, ValueError, "model-1.safetensors lacks 'd'"),
        ({"a": "model-3.safetensors"}, FileNotFoundError, "model-3"),
        ({"a": "../hash0"}, ValueError, "in its own folder"),
        ([], ValueError, "is no index"),
    ]:
        index.write_text(json.dumps({"weight_map": listing}))
        with pytest.raises(error, match=fault):
            xp.load_weights(index)
    index.unlink()
    with pytest.raises(ValueError, match="holds both model-1"):
        xp.load_weights(index.parent)


@pytest.mark.parametrize(
    ("code", "dtype"),
    {
        "E4M3": "e4m3fn",
        "E5M2": "e5m2",
        "E4M3FNUZ": "e4m3fnuz",
        "E5M2FNUZ": "e5m2fnuz",
        "E8M0": "e8m0fnu",
    }.items(),
)
def test_every_8_bit_float_loads_exactly(xp, tmp_path, code, dtype):
    text = json.dumps({"x": {"dtype": f"F8_{code}", "shape": [2, 128], "data_offsets": [0, 256]}})
    content = len(text).to_bytes(8, "little") + text.encode() + bytes(range(256))
    (path := tmp_path / "w.safetensors").write_bytes(content)
    x = xp.load_weights(path)["x"]
    expected = np.frombuffer(content[-256:], getattr(ml_dtypes, f"float8_{dtype}")).astype("f4")
    assert x.dtype == xp.bfloat16
    np.testing.assert_array_equal(np.asarray(x), expected.reshape(2, 128))


def write_gguf(path, kinds):
    writer, expected = gguf.GGUFWriter(path, "llama"), {}
    writer.add_array("words", ["a", "ß"])
    for name in kinds:
        kind = gguf.GGMLQuantizationType[name]
        stored = gguf.quantize(VALUES, kind)
        writer.add_tensor(name, stored, raw_dtype=kind)
        expected[name] = gguf.dequantize(stored, kind)
    writer.write_header_to_file(), writer.write_kv_data_to_file(), writer.write_tensors_to_file()
    writer.close()
    return expected


def test_gguf_has_the_values_of_its_own_library(xp, tmp_path):
    dtypes = {"F32": "float32", "F16": "float16", "BF16": "bfloat16", "Q5_0": "float32"}
    expected = write_gguf(path := tmp_path / "m.gguf", [*dtypes, "Q4_0", "Q4_1", "Q8_0"])
    loaded, metadata = xp.load_weights(path, return_metadata=True)
    assert metadata == {"general.architecture": "llama", "words": ["a", "ß"]}
    for name, x in loaded.items():
        assert x.dtype == dtypes[name] if name in dtypes else type(x) is mlxbackend.Quantized
        values = x if name in dtypes else xp.dequantize(x)
        np.testing.assert_allclose(np.asarray(values, "float32"), expected[name], 0, 3e-7)


def test_a_gguf_that_is_cut_or_lacks_its_reader_says_so(xp, tmp_path, monkeypatch):
    write_gguf(path := tmp_path / "m.gguf", ["F32"])
    whole = path.read_bytes()
    for length in range(0, len(whole), 13):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="is damaged"):
            xp.load_weights(path)
    monkeypatch.setitem(sys.modules, "gguf", None)
    with pytest.raises(ImportError, match="pip install gguf"):
        xp.load_weights(path)


def test_each_format_is_known_without_its_ending(xp, tmp_path):
    np.save(tmp_path / "F32.npy", VALUES)
    np.savez(tmp_path / "a.npz", F32=VALUES)
    safetensors.numpy.save_file({"F32": VALUES}, tmp_path / "a.safetensors")
    write_gguf(tmp_path / "a.gguf", ["F32"])
    for path in list(tmp_path.iterdir()):
        for one in (path, shutil.copy(path, tmp_path / "F32")):
            assert listed(xp.load_weights(one)) == {"F32": ("float32", VALUES.tolist())}
    (tmp_path / "F32").write_text("<html>Not found</html>")
    with pytest.raises(ValueError, match="in none of the formats"):
        xp.load_weights(tmp_path / "F32")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_loading_needs_little_more_memory_than_the_weights(xp, tmp_path, dtype):
    x = mlxbackend.MLXBackend("cpu").ones(1 << 22, dtype=dtype)
    xp.save_weights(path := tmp_path / "w.safetensors", dict.fromkeys("abcdefghijklmnop", x))
    xp.save_weights(tiny := tmp_path / "tiny.safetensors", {"x": x[:9]})
    script = f"""
        import psutil, threading
        xp.eval(xp.load_weights({str(tiny)!r}))
        process, sizes, done = psutil.Process(), [], threading.Event()
        def watch():
            while not done.wait(0.001):
                sizes.append(process.memory_info().rss)
        before = process.memory_info().rss
        threading.Thread(target=watch, daemon=True).start()
        weights = xp.load_weights({str(path)!r})
        done.set()
        print(max([*sizes, process.memory_info().rss]) - before)
    """
    assert int(run_in_child(xp, script)) < 1.25 * 16 * x.nbytes


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_load_shows_its_progress_on_a_terminal(xp, tmp_path, monkeypatch, is_terminal):
    xp.save_weights(path := tmp_path / "w.npz", {"a": xp.ones(9), "b": xp.ones(9)})
    seconds = iter(range(10**6))
    monkeypatch.setattr("tqdm.std.time", lambda: next(seconds))
    reading, writing = os.openpty() if is_terminal else os.pipe()
    if is_terminal:
        termios.tcsetwinsize(writing, (24, 80))
    with open(writing, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        xp.load_weights(path)
        print("end", file=stream, flush=True)
        assert (os.read(reading, 9999).strip() != b"end") == is_terminal
    os.close(reading)
