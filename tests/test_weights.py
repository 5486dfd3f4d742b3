"""Files of weights, against the libraries that define their formats."""

import json
import zipfile

import ml_dtypes
import mlx.core as mx
import numpy as np
import pytest
import safetensors.numpy

FORMATS = pytest.mark.parametrize("suffix", [".safetensors", ".npz"])
PLAIN = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
PLAIN += ["float16", "float32", "float64", "complex64"]
VALUES = np.array([[0, 1, 2], [3, 100, 127]])


def described(arrays):
    return {name: (x.dtype.name, x.shape, x.tolist()) for name, x in arrays.items()}


@FORMATS
def test_a_round_trip_keeps_names_order_dtypes_and_shapes(xp, tmp_path, suffix):
    arrays = {dtype: xp.asarray(VALUES, dtype=dtype) for dtype in [*PLAIN, "bfloat16"]}
    arrays |= {"view": arrays["bfloat16"].T[::-1], "": xp.asarray(1.5, dtype="bfloat16")}
    arrays |= {"file": xp.zeros((0, 3)), "../größe/a.npy": xp.asarray([np.inf, -0.0, 1e-40])}
    xp.save_weights(tmp_path / f"w{suffix}", arrays)
    loaded = xp.load_weights(str(tmp_path / f"w{suffix}"))
    assert list(described(loaded).items()) == list(described(arrays).items())
    assert all(x.device == xp.device for x in loaded.values())
    loaded["int8"] += 0
    assert [one.name for one in tmp_path.iterdir()] == [f"w{suffix}"]


@pytest.mark.parametrize(
    ("suffix", "save", "load"),
    [
        (".npz", lambda path, arrays: np.savez_compressed(path, **arrays), np.load),
        (
            ".safetensors",
            lambda path, arrays: safetensors.numpy.save_file(arrays, path, {"format": "pt"}),
            safetensors.numpy.load_file,
        ),
    ],
)
def test_files_pass_to_and_from_the_formats_own_library(xp, tmp_path, suffix, save, load):
    arrays = {dtype: VALUES.astype(dtype) for dtype in PLAIN}
    save(tmp_path / f"theirs{suffix}", arrays)
    loaded = xp.load_weights(tmp_path / f"theirs{suffix}")
    assert described(loaded) == described(arrays)
    xp.save_weights(tmp_path / f"ours{suffix}", loaded)
    assert described(load(tmp_path / f"ours{suffix}")) == described(arrays)


@FORMATS
def test_bfloat16_passes_to_and_from_mlx(xp, tmp_path, suffix):
    path, arrays = str(tmp_path / f"w{suffix}"), {"x": mx.array([1.5, -(2.0**100)], mx.bfloat16)}
    mx.savez(path, **arrays) if suffix == ".npz" else mx.save_safetensors(path, arrays)
    loaded = xp.load_weights(path)
    assert described(loaded) == {"x": ("bfloat16", (2,), [1.5, -(2.0**100)])}
    xp.save_weights(path, loaded)
    assert mx.load(path)["x"].tolist() == [1.5, -(2.0**100)]


def test_npz_in_other_layouts(xp, tmp_path):
    arrays = {"big": VALUES.astype(">f4"), "columns": np.asfortranarray(VALUES), "z": VALUES * 1j}
    np.savez(tmp_path / "w.NPZ.npz", **arrays)
    assert described(xp.load_weights(tmp_path / "w.NPZ.npz")) == described(arrays)


@FORMATS
def test_a_failed_save_leaves_the_old_file(xp, tmp_path, suffix):
    path = tmp_path / f"w{suffix}"
    xp.save_weights(path, {"x": xp.arange(3)})
    before = path.read_bytes()
    with pytest.raises(ValueError, match="save_weights"):
        xp.save_weights(path, {"x": xp.arange(9), "a\0b": xp.zeros(1, dtype="complex128")})
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


@FORMATS
def test_a_file_that_is_cut_anywhere_is_refused(xp, tmp_path, suffix):
    path = tmp_path / f"w{suffix}"
    xp.save_weights(path, {"a": xp.arange(3), "b": xp.ones(2)})
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=rf"w\{suffix} is damaged"):
            xp.load_weights(path)


def test_a_changed_byte_of_an_npz_is_refused_or_harmless(xp, tmp_path):
    path, arrays = tmp_path / "w.npz", {"a": xp.arange(3), "b": xp.ones(2)}
    xp.save_weights(path, arrays)
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            assert described(xp.load_weights(path)) == described(arrays), at
        except ValueError as error:
            assert "is damaged" in str(error)


@pytest.mark.parametrize(
    "header",
    [
        [],
        {"x": 1},
        {"x": {"dtype": "F32", "shape": [2]}},
        {"x": {"dtype": "F8_E4M3", "shape": [9], "data_offsets": [0, 9]}},
        {"x": {"dtype": "F32", "shape": [2**30], "data_offsets": [0, 2**32]}},
        {"x": {"dtype": "F32", "shape": [-1, -2], "data_offsets": [0, 8]}},
        {"x": {"dtype": "F32", "shape": [1], "data_offsets": [4, 8]}},
        {name: {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]} for name in "xy"},
    ],
)
def test_a_header_that_does_not_fit_is_refused(xp, tmp_path, header):
    text = json.dumps(header).encode()
    (tmp_path / "w.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + bytes(8))
    with pytest.raises(ValueError, match="is damaged or of another format"):
        xp.load_weights(tmp_path / "w.safetensors")


def test_other_causes_are_named(xp, tmp_path):
    (tmp_path / "lfs.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    np.savez(tmp_path / "pickled.npz", x=np.array([{}]))
    for name, cause in [("lfs.safetensors", "Git LFS"), ("pickled.npz", "pickle"), ("a.pt", "end")]:
        with pytest.raises(ValueError, match=cause):
            xp.load_weights(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        xp.load_weights(tmp_path / "missing.npz")
    with pytest.raises(TypeError, match=r"arrays\['layer'\]\['x'\], which is of type ndarray"):
        xp.save_weights(tmp_path / "w.npz", {"layer": {"x": np.ones(1)}})


@pytest.mark.parametrize("dtype", ["F6_E2M3", "F4"])
def test_an_intact_safetensors_file_of_small_floats_is_unsupported(xp, tmp_path, dtype):
    header = {"x": {"dtype": dtype, "shape": [8 if dtype == "F4" else 4], "data_offsets": [0, 4]}}
    text = json.dumps(header | {"y": {"dtype": "F32", "shape": [], "data_offsets": [4, 8]}})
    content = len(text).to_bytes(8, "little") + text.encode() + bytes(8)
    (tmp_path / "w.safetensors").write_bytes(content)
    with pytest.raises(ValueError, match=f"is intact, but 'x' is unsupported: .* dtype {dtype}$"):
        xp.load_weights(tmp_path / "w.safetensors")


@pytest.mark.parametrize(
    "dtype",
    [
        *("U3", "S3", object, "datetime64[s]", "timedelta64[s]", "i1,i1", "V4"),
        *(ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.int4),
    ],
)
def test_so_is_an_intact_npz_of_other_dtypes_and_a_damaged_one_is_damaged(xp, tmp_path, dtype):
    np.savez(path := tmp_path / "w.npz", good=np.ones(2), x=np.zeros(20_000, dtype))
    with pytest.raises(ValueError, match="is intact, but 'x' is unsupported"):
        xp.load_weights(path)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(ValueError, match="is damaged"):
        xp.load_weights(path)


def test_an_npz_that_was_zipped_by_hand_loads_unless_it_holds_other_files(xp, tmp_path):
    np.save(tmp_path / "x.npy", VALUES)
    with zipfile.ZipFile(path := tmp_path / "w.npz", "w") as archive:
        archive.mkdir("layer")
        archive.write(tmp_path / "x.npy", "layer/x.npy")
        archive.writestr("__MACOSX/layer/._x.npy", "attributes")
    assert described(xp.load_weights(path)) == described({"layer/x": VALUES})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("config.json", "{}")
    with pytest.raises(ValueError, match=r"'config\.json' is unsupported: it is no \.npy file"):
        xp.load_weights(path)
