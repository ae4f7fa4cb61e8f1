import collections
import io
import json
import re
import subprocess
import zipfile
from pathlib import Path

import jax
import ml_dtypes
import numpy as np
import pytest

import tenon
from tests.support.programs import ELEMENTS, binary, identity

RANDOM = np.random.default_rng(0)
X, BIAS, KERNEL = (RANDOM.normal(size=s).astype("f") for s in [(2, 32), 32, (32, 32)])
WEIGHTS = {"layer": {"kernel": KERNEL, "bias": [BIAS]}}
FLAT = {"layer.kernel": KERNEL, "layer.bias.0": BIAS}
DTYPES = {
    "BOOL": bool,
    **{f"{k.upper()}{8 * n}": f"{k}{n}" for k in "iu" for n in (1, 2, 4, 8)},
    **{f"F{8 * n}": f"f{n}" for n in (2, 4, 8)},
    "C64": "c8",
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def layer(weights, x):
    return x @ weights["layer"]["kernel"] + weights["layer"]["bias"][0]


def export(function, *arguments, platforms=("cpu",), **keywords):
    return jax.export.export(jax.jit(function), platforms=platforms)(*arguments, **keywords)


@pytest.fixture(scope="module")
def model():
    return export(layer, WEIGHTS, X).serialize()


@pytest.fixture(scope="module")
def symbolic():
    return export(layer, WEIGHTS, jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 32"), "f"))


def check(program, x=X):
    np.testing.assert_allclose(program(x), layer(WEIGHTS, x), atol=1e-4)


def frame(header, data=b"", length=None):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    text = text.ljust(length or -(-len(text) // 8) * 8)
    return len(text).to_bytes(8, "little") + text + data


def entry(begin, end, dtype="U8", shape=None):
    return {"dtype": dtype, "shape": shape or [end - begin], "data_offsets": [begin, end]}


def safetensors(arrays, length=None):
    header, data = {"__metadata__": {"format": 'a "quoted: {[" text\\'}}, b""
    for name, array in arrays.items():
        dtype = next(key for key, value in DTYPES.items() if array.dtype == value)
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    return frame(header, data, length)


def npz(arrays, save=np.savez):
    save(file := io.BytesIO(), **arrays)
    return file.getvalue()


def write(content, name="weights"):
    Path(name).write_bytes(content)
    return name


def named(*names):
    """A program that returns its arguments, which have these locations."""
    types = ", ".join(["tensor<f32>"] * len(names))
    arguments = ", ".join(f'%a{i}: tensor<f32> loc("{name}")' for i, name in enumerate(names))
    values = ", ".join(f"%a{i}" for i in range(len(names)))
    return f"func.func @main({arguments}) -> ({types}) {{ return {values} : {types} }}"


def numbered(names):
    return {name: np.float32(number) for number, name in enumerate(names.split())}


def cli(*arguments, tool="tenon"):
    done = subprocess.run([tool, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def remaining_names(source, **options):
    tenon.compile(source, dump="dump", **options)
    return re.findall(r'tenon.name = "(.*?)"', Path("dump/1-specialize.mlir").read_text())


@pytest.mark.parametrize(
    "content",
    [
        safetensors(FLAT),
        safetensors(FLAT, length=1001),
        safetensors(FLAT, length=int.from_bytes(b"PK", "little")),
        npz(FLAT),
        npz(FLAT | {"spare": np.array(["text"]), "other": np.array([{}])}, np.savez_compressed),
        npz({name: np.asfortranarray(array.astype(">f4")) for name, array in FLAT.items()}),
    ],
    ids=["safetensors", "misaligned", "like a zip", "npz", "compressed", "fortran"],
)
def test_formats(model, content):
    check(tenon.compile(model, bind=write(content)))


def test_shards_and_spare_tensors(model):
    spare = frame({"packed": entry(0, 2, "F4", [4]), "future": entry(2, 3, "Q9")}, b"abc")
    shards = [write(safetensors({name: array}), name) for name, array in FLAT.items()]
    check(tenon.compile(model, bind=[*map(Path, shards), write(spare)]))


@pytest.mark.parametrize(
    "weights",
    [
        FLAT | {"spare": np.array(["text"]), "step": 3, "nothing": None},
        jax.tree.map(jax.numpy.asarray, WEIGHTS),
        {"weights": jax.tree.map(lambda a: np.asfortranarray(a.astype(">f4")), WEIGHTS)},
    ],
)
def test_mappings(model, weights):
    check(tenon.compile(model, bind=weights))


@pytest.mark.parametrize("size", [0, 1, 5, 1024])
def test_every_element_type(size):
    arrays = [np.resize([1, 0.5, 2, 0, 1], size).astype(dtype) for dtype in ELEMENTS.values()]
    program = identity(*(f"{size}x{name}" for name in ELEMENTS))
    results = tenon.compile(program, bind=dict(enumerate(arrays)))()
    for result, array in zip(results, arrays, strict=True):
        np.testing.assert_array_equal(result.astype(complex), array.astype(complex), array.dtype)


def test_every_safetensors_type():
    arrays = {name: np.array([1, 2, 4]).astype(dtype) for name, dtype in DTYPES.items()}
    arrays["BOOL"] = np.array([0, 2, 255], "u1").view(bool)
    with jax.enable_x64():
        lowered = jax.jit(lambda w: w).lower(arrays)
    results = tenon.compile(lowered, bind=write(safetensors(arrays)))()
    arrays["BOOL"] = np.array([False, True, True])
    assert [r.tobytes() for r in results] == [a.tobytes() for a in jax.tree.leaves(arrays)]


def test_only_large_tensors_are_resources(model):
    assert remaining_names(model, bind=FLAT) == ["x"]
    text = Path("dump/1-specialize.mlir").read_text()
    assert re.findall(r"dense_resource<.*> : (.*)", text) == ["tensor<32x32xf32>"]


def test_names_as_jax_writes_them():
    class Nameless:
        def __init__(self, *children):
            self.children = children

    jax.tree_util.register_pytree_node(
        Nameless, lambda node: (node.children, None), lambda _, children: Nameless(*children)
    )
    pair = collections.namedtuple("Pair", "w b")
    keys = ["a.b", "it's", "'\"", "é\n\\]\x01\u200b"]
    one = np.float32(1)
    tree = dict.fromkeys(keys, one) | {"p": pair(one, Nameless(one)), "i": {7: one}}
    lowered = jax.jit(lambda w, x: sum(jax.tree.leaves(w)) + x).lower(tree, one)
    weights = {name: np.float32(2**i) for i, name in enumerate([*keys, "p.w", "p.b.0", "i.7"])}
    assert tenon.compile(lowered, bind=write(safetensors(weights)))(one) == 128


def test_arguments_are_named_without_binding(model, symbolic):
    names = ["weights.layer.bias.0", "weights.layer.kernel", "x"]
    assert remaining_names(model) == names
    tenon.compile(symbolic, dump="wrapped")(BIAS, KERNEL, X)
    text = Path("wrapped/1-specialize.mlir").read_text()
    assert re.findall(r'tenon.name = "(.*?)"', text) == names


@pytest.mark.parametrize(
    ("arguments", "tensors", "taken"),
    [
        ("w['a'] w['b']", "x.a b a", [2, 1]),
        ("w['t.h.0.w'] w['t.h.1.w']", "h.1.w h.0.w h.0.mask", [1, 0]),
        ("w['a'] w['b']", "model.b model.a xa", [1, 0]),
        ("w['m.norm'] w['m.layer.norm']", "layer.norm norm", [1, 0]),
        ("w['t.h.w'] w['head.w']", "head.w h.w", [1, 0]),
        ("w['norm'] w['l.norm']", "m.l.norm m.norm m.spare.norm", [1, 0]),
        ("w['l.0.w'] w['norm.w'] w['head.w']", "head.w model.norm.w model.l.0.w", [2, 1, 0]),
        ("w['embed'] w['norm'] w['head']", "head model.norm model.embed", [2, 1, 0]),
        ("w['l1']['w'] w['l2']['w']", "l2/w w/l1/w", [1, 0]),
        ("w['m/l']['w'] w['m']['l.w']", "m.l.w m/l.w", [1, 0]),
        ("w['a'] ema['a']", "ema.a a", [1, 0]),
        ("w['w.a'] w['a']", "a w.a", [1, 0]),
        ("w['w.a'] w['a']", "w.a w.w.a", [1, 0]),
        ("w[0] w[1]", "arr_1 arr_0", [1, 0]),
        ("a b", "b a", [1, 0]),
        ("w['layer.bias'] bias", "layer.bias", [0, -1]),
        ("w['a'] bias", "a layer.bias", [0, -1]),
        ("w['a'] state['mu']['a']", "a", [0, -1]),
        ("x w[0]", "0", [-1, 0]),
        ("args[0]['a'] args[1]", "a", [0, -1]),
        ("jit(f)/x jit(f)/y", "arr_1", [-1, 0]),
    ],
)
def test_matching(arguments, tensors, taken):
    program = tenon.compile(named(*arguments.split()), bind=numbered(tensors))
    assert list(program(*[np.float32(-1)] * taken.count(-1))) == taken


@pytest.mark.parametrize(
    ("arguments", "tensors", "message"),
    [
        ("w['a']", "p.a q.a", "'w.a' is ambiguous: .* 'p.a', 'q.a'"),
        ("w['p.q.a']", "q.a a", "'w.p.q.a' is ambiguous: .* 'q.a', 'a'"),
        ("w['p.a'] w['q.a']", "a", "tensor 'a' is ambiguous: .* 'w.p.a', 'w.q.a'"),
        ("w['bias'] bias", "bias", "tensor 'bias' is ambiguous: .* 'w.bias', 'bias'"),
        ("w['a'] w['b'] w['c'] x", "b", "'w' is only partly bound.* missing: 'a', 'c'$"),
        ("w['a'] w['b']", "a mu.b", "not in one place.* 'w.b' 'mu.b'"),
        ("w['a'] w['b']", "w.a mu.a mu.b", "not in one place.* 'w.b' 'mu.b'"),
        ("w['a'] w['b']", "p.a mu.b", "not in one place"),
        ("w['a'] w['b']", "p.a mu.a mu.b", "'p.a' fits too, and beside that 'b' is missing"),
        ("w['a'] w['b'] w['c']", "a mu.a mu.b mu.c", "not in one place"),
        ("w['l.a'] w['l.b'] w['c']", "l.a mu.l.b mu.c", "not in one place"),
        ("w['l.a'] w['l.b']", "l.a b", "not in one place.* 'w.l.b' 'b'"),
        ("w['a'] x", "b layer.x", "nothing is bound.*\n.*'a', 'x'\n.*'b', 'layer.x'"),
    ],
)
def test_refused_matches(arguments, tensors, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.compile(named(*arguments.split()), bind=numbered(tensors))


def test_a_name_in_two_files(model):
    with pytest.raises(tenon.Error, match=r"'layer.bias.0' of a, 'layer.bias.0' of b"):
        tenon.compile(model, bind=[write(npz(FLAT), name) for name in "ab"])


def test_positions():
    program = binary("subtract", "32xf32")
    np.savez("first.npz", BIAS)
    np.testing.assert_array_equal(tenon.compile(program, bind="first.npz")(X[0]), BIAS - X[0])
    np.testing.assert_array_equal(tenon.compile(program, bind={"1": BIAS})(X[0]), X[0] - BIAS)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (KERNEL[:3], "the argument is tensor<32x32xf32>, and the tensor is tensor<3x32xf32>"),
        (KERNEL.astype("d"), "the argument is tensor<32x32xf32>, and .* tensor<32x32xf64>"),
        (KERNEL.astype("g"), "it is an array of float128"),
        (1.0, "it is an object of type float"),
    ],
)
def test_wrong_tensors(model, kernel, message):
    with pytest.raises(tenon.Error, match=f"'weights.layer.kernel' to 'layer.kernel': {message}"):
        tenon.compile(model, bind=FLAT | {"layer.kernel": kernel})


def test_what_cannot_be_bound(model, symbolic):
    with pytest.raises(tenon.Error, match=r"tensor<\?x32xf32>, and a constant needs a static"):
        tenon.compile(symbolic, bind={"x": X})
    with pytest.raises(tenon.Error, match="the argument is donated"):
        tenon.compile(jax.jit(layer, donate_argnums=1).lower(WEIGHTS, X), bind={"x": X})
    tenon.compile(model).save("model.so")
    with pytest.raises(tenon.Error, match="compiled already"):
        tenon.compile("model.so", bind=FLAT)
    with pytest.raises(tenon.Error, match="bind holds an object of type ndarray"):
        tenon.compile(model, bind=[KERNEL])


def test_donation_survives_binding():
    lowered = jax.jit(layer, donate_argnums=1).lower(WEIGHTS, X)
    x = X.copy()
    result = tenon.compile(lowered, bind=FLAT)(x)
    assert np.shares_memory(result, x)
    np.testing.assert_allclose(result, layer(WEIGHTS, X), atol=1e-4)


@pytest.mark.parametrize("form", ["lowered", "exported", "serialized", "platforms", "symbolic"])
def test_unused_arguments_leave_with_their_group(form):
    weights = WEIGHTS | {"a'": np.int32(1), "pooler": [BIAS, np.ones(3, bool)]}
    batch = {"x": X, "unused": BIAS}

    def function(weights, batch):
        return layer(weights, batch["x"])

    if form == "lowered":
        source = jax.jit(function).lower(weights, batch=batch)
    elif form == "symbolic":
        x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 32"), "f")
        source = export(function, weights, batch | {"x": x})
    else:
        platforms = ["cuda", "cpu"] if form == "platforms" else ["cpu"]
        source = export(function, weights, batch, platforms=platforms)
        source = source if form == "exported" else source.serialize()
    program = tenon.compile(source, bind=FLAT, dump="dump")
    check(lambda x: program(BIAS, x))
    text = Path("dump/1-specialize.mlir").read_text()
    assert re.findall(r'tenon.name = "(.*?)"', text) == ["batch.unused", "batch.x"]


def test_a_module_is_bound_anew_each_time(model):
    module = tenon.parse(model)
    text = str(module)
    doubled = tenon.compile(module, bind={name: 2 * array for name, array in FLAT.items()})
    check(tenon.compile(module, bind=FLAT))
    check(lambda x: doubled(x) / 2)
    assert str(module) == text
    assert "weights.layer.kernel: tensor<32x32xf32> = 'layer.kernel'" in tenon.inspect(
        module, bind=FLAT
    )


def test_every_shape_sees_the_same_weights(symbolic):
    arrays = {name: array.copy() for name, array in FLAT.items()}
    program = tenon.compile(symbolic, bind=arrays)
    arrays["layer.kernel"][:] = 0
    check(program)
    check(program, X[:1])
    program.save("every.so")
    check(tenon.load("every.so"))

    program = tenon.compile(symbolic, bind=write(npz(FLAT)))
    check(program)
    write(npz(arrays, np.savez_compressed))
    with pytest.raises(tenon.Error, match="weights has changed or gone"):
        program(X[:1])


def test_verify(model, symbolic):
    assert "1 passed" in tenon.verify(model, bind=FLAT)
    assert "1 passed" in tenon.verify(symbolic, X, bind=FLAT)


def test_commands(model):
    np.save("x.npy", X)
    bound = [write(model, "model"), "--bind", write(safetensors(FLAT))]
    cli("run", *bound, "--input", "x.npy", "-o", "y.npy")
    check(lambda _: np.load("y.npy"))
    cli("compile", *bound, "-o", "model.so")
    check(tenon.load("model.so"))
    assert "main(tensor<2x32xf32>) ->" in cli("inspect", *bound, "--input", "x.npy")
    assert "1 passed" in cli("verify", *bound, "--input", "x.npy")
    assert "contraction" in cli("profile", *bound, "--input", "x.npy")


def test_tenon_opt():
    program = write(jax.jit(layer).lower(WEIGHTS, X).as_text(debug_info=True).encode(), "in.mlir")
    text = cli(program, f"--tenon-specialize=bind={write(npz(FLAT))}", tool="tenon-opt")
    check(tenon.compile(text))


def archive(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as zipped:
        zipped.writestr(zipfile.ZipInfo(name), "")
    return file.getvalue()


BAD_FILES = [
    (b"", "is empty"),
    (b"GGUF" + bytes(40), "of another format"),
    (b"\x93NUMPY" + bytes(40), "whose array has no name"),
    (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    (b'{"weight_map": {}}', "index of shards"),
    (archive("model/data.pkl"), "PyTorch checkpoint"),
    (npz(FLAT)[:-30], "npz file is damaged or cut short"),
    (npz(FLAT).replace(BIAS.tobytes(), (-BIAS).tobytes()), "CRC error"),
    (safetensors(FLAT)[:-1], "cut short: it has 4223 of the 4224 bytes of its tensors"),
    (safetensors(FLAT)[:20], "cut short: it has 12 of the .* bytes of its header"),
    (safetensors(FLAT) + b"\n", "tensors end after 4224 of 4225 bytes"),
    ((2**40).to_bytes(8, "little") + b"{}", "the limit is 100000000"),
    (frame(b'{"a": }'), "header is not JSON"),
    (frame(b'{"\xff": 1}'), "header is not JSON"),
    (frame(b'{"a":' + b"[" * 10**6), "nested too deeply"),
    (frame(b'{"a": 1, "\\u0061": 2}'), "a name twice"),
    (frame({"a": 1}), "'a' needs a dtype"),
    (frame({"a": entry(0, 1, shape=[-1])}, b"x"), "'a' needs a dtype, a shape of sizes"),
    (frame({"a": entry(0, 1, "F32", [2**62, 2**62])}, b"x"), "but has 1 bytes"),
    (frame({"a": entry(0, 2), "b": entry(1, 3)}, b"xyz"), "'b' overlaps"),
    (frame({"a": entry(1, 2)}, b"xy"), "'a' comes after a gap"),
    (frame({"x": entry(0, 1, "F4", [2])}, b"x"), "has the dtype F4"),
    (frame({}), "tensors: none"),
]


@pytest.mark.parametrize(("content", "message"), BAD_FILES, ids=[why for _, why in BAD_FILES])
def test_bad_files(model, content, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.compile(model, bind=write(content))


def test_missing_file(model):
    with pytest.raises(tenon.Error, match="cannot bind absent: No such file"):
        tenon.compile(model, bind="absent")
