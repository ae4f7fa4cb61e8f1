"""What XLA's and other tools' programs hold beside StableHLO, and files that are no programs."""

import io
import pickle
import subprocess
import zipfile

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax._src.interpreters.mlir import make_ir_context
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P
from jaxlib import _jax, xla_client
from jaxlib.mlir import ir

import tenon

X = np.random.default_rng(0).uniform(-1, 1, (4, 4)).astype(np.float32)


def negate(argument="", op="", type="tensor<4x4xf32>"):
    return f"""func.func @main(%x: {type} {argument}) -> {type} {{
      %y = stablehlo.negate %x {op} : {type}
      return %y : {type}
    }}"""


HELPER = "func.func @helper(%x: tensor<4x4xf32>) -> tensor<4x4xf32> { return %x : tensor<4x4xf32> }"


def both_forms(program):
    """As jaxlib's MLIR writes the program, in text and in bytecode."""
    with make_ir_context() as context:
        context.allow_unregistered_dialects = True
        module, bytecode = ir.Module.parse(program), io.BytesIO()
        module.operation.write_bytecode(bytecode)
        return module.operation.get_asm(enable_debug_info=True), bytecode.getvalue()


def check(program, expected, *arguments):
    for source in both_forms(program):
        found = jax.tree.leaves(tenon.compile(source)(*arguments))
        for ours, theirs in zip(found, jax.tree.leaves(expected), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    "program",
    [
        negate(argument="{vendor.role = #vendor.role<input>}"),
        negate(op="{vendor.facts = [#vendor<sign ANY>, {of = tensor<2x!vendor.tile>}]}"),
        negate(op="{vendor.precision = #mhlo<precision HIGH>}"),
        f"module attributes {{vendor.chip = #vendor.chip<[1, 2]>}} {{ module {{ {negate()} }} }}",
        f"module {{ module @cpu {{}} module @device {{ {negate()} }} }}",
        f"module {{ module @unused {{ func.func private @f() }} {negate()} }}",
        f"module {{ {HELPER} module @m {{ {negate()} }} }}",
        f"module {{ {HELPER} module {{ {HELPER} module {{ {HELPER} {negate()} }} }} }}",
    ],
)
def test_hints_and_nested_modules(program):
    check(program, -X, X)


@pytest.mark.parametrize("sharding", ["{devices=[2,1]0,1}", "{devices=[1,2]<=[2]}", "{replicated}"])
def test_gspmd_shardings_without_any_op(sharding):
    program = f"""!t = tensor<4x4xf32>
    module attributes {{mhlo.num_partitions = 2 : i32}} {{
      func.func @main(%x: !t {{mhlo.sharding = "{sharding}"}})
          -> (!t {{mhlo.sharding = "{sharding}"}}) {{ return %x : !t }}
    }}"""
    check(program, X, X)


def test_a_tuple_without_any_op():
    check("!t = tuple<tensor<4x4xf32>>\nfunc.func @main(%x: !t) -> !t { return %x : !t }", X, X)


def test_an_unknown_attribute_in_a_location_survives_binding():
    program = negate(argument='loc("x")').replace("\n      return", ' loc(fused<#a.b>["f"]) return')
    np.testing.assert_array_equal(tenon.compile(program, bind={"x": X})(), -X)


@pytest.mark.parametrize(
    "program, message",
    [
        (
            "func.func @main(%x: tensor<4xf32, #vendor.sparse>) { return }",
            "vendor.sparse.*unknown",
        ),
        ("func.func @main(%x: !vendor.buffer) { return }", "vendor.buffer.*unknown"),
        ('func.func @main() { "vendor.sync"() : () -> ()\n return }', "'vendor.sync' is not"),
        ('func.func @main() { "torch.prim.Print"() : () -> ()\n return }', 'type="stablehlo"'),
        (f"module {{ module {{ {negate()} }} module {{ {negate()} }} }}", "2 define @main"),
        (f"module {{ {HELPER} module {{ {HELPER} }} }}", "0 define @main"),
        (
            "module attributes {mhlo.num_replicas = 2, stablehlo.num_replicas = 4} {}",
            "num_replicas differ",
        ),
    ],
)
def test_refusals(program, message):
    for source in both_forms(program):
        with pytest.raises(tenon.Error, match=message):
            tenon.parse(source)


@pytest.mark.parametrize("op", ["torch.aten.relu", "mhlo.abs", "vendor.abs"])
def test_an_unknown_op_in_its_own_syntax(op):
    with pytest.raises(tenon.Error, match=f"'{op}' is not supported") as caught:
        tenon.parse(negate().replace("stablehlo.negate", op))
    assert "regist" not in str(caught.value)


@pytest.mark.parametrize("dialect", ["stablehlo", "arith", "sdy"])
def test_elided_constants(dialect):
    program = f"%c = {dialect}.constant dense_resource<__elided__> : tensor<64xf32>"
    with pytest.raises(tenon.Error, match="were elided when the program was printed"):
        tenon.parse(f"func.func @main() {{ {program}\n return }}")


def test_the_ops_of_shardys_passes():
    program = """
    !t = tensor<4x4xf32>
    sdy.mesh @m = <["x"=2, "y"=2]>
    func.func @main(%x: !t {sdy.sharding = #sdy.sharding<@m, [{"x"}, {}]>}) -> !t {
      %0 = sdy.all_to_all [{"x"}: 0->1] %x out_sharding=<@m, [{}, {"x"}]> : !t
      %1 = sdy.collective_permute %0 out_sharding=<@m, [{}, {"y"}]> : !t
      %2 = sdy.all_gather [{}, {"y"}] %1 out_sharding=<@m, [{}, {}]> : !t
      %3 = sdy.all_slice [{"x"}, {}] %2 out_sharding=<@m, [{"x"}, {}]> : !t
      %4 = sdy.reshard %3 <@m, [{}, {}], unreduced={"x", "y"}> : !t
      %5 = sdy.all_reduce {"x"} %4 out_sharding=<@m, [{}, {}], unreduced={"y"}> : !t
      %6 = sdy.reduce_scatter [{"y"}, {}] %5 out_sharding=<@m, [{"y"}, {}]> : !t
      %7 = sdy.propagation_barrier %6 allowed_direction=BACKWARD : !t
      sdy.sharding_group %7 group_id=0 : !t
      %8 = sdy.named_computation<"twice">(%7) in_shardings=[<@m, [{"y"}, {}]>] (%a: !t) {
        %edge = sdy.data_flow_edge %a sharding=<@m, [{"y"}, {}]> : !t
        %two = sdy.constant dense<2.0> : !t
        %b = stablehlo.multiply %edge, %two : !t
        sdy.return %b : !t
      } : (!t) -> !t
      return %8 : !t
    }"""
    check(program, 2 * X, X)


def through_hlo(lowered):
    return _jax.mlir.hlo_to_stablehlo(lowered.compiler_ir("hlo").as_serialized_hlo_module_proto())


def test_a_round_trip_through_hlo():
    def function(x):
        looped = lax.fori_loop(0, 3, lambda _, carry: (carry[1], carry[0] * x), (x, x + 1))
        factor = jnp.linalg.cholesky(x @ x.T + jnp.eye(4))
        elementary = lax.erf(x), jnp.arcsin(x), jnp.sinh(x), jnp.arctanh(x), jnp.arccosh(x + 2)
        return looped, factor, jnp.linalg.qr(x), lax.top_k(x, 2), elementary

    check(through_hlo(jax.jit(function).lower(X)), function(X), X)


def test_tuples_in_the_entry_and_from_a_custom_call():
    program = """
    !a = tensor<2x1xf32>
    !both = tuple<!a, tensor<1xf32>>
    func.func @main(%all: tuple<!a>) -> !both {
      %a = stablehlo.get_tuple_element %all[0] : (tuple<!a>) -> !a
      %both = stablehlo.custom_call @Qr(%a) : (!a) -> !both
      return %both : !both
    }"""
    packed, tau = np.linalg.qr(X[:2, :1], "raw")
    check(program, (packed.T, tau), X[:2, :1].copy())


def on_square(body, inputs, outputs, **options):
    mesh = Mesh(np.reshape(jax.devices()[:4], (2, 2)), ("a", "b"))
    return jax.shard_map(body, mesh=mesh, in_specs=inputs, out_specs=outputs, **options)


def mix(x, y):
    return lax.psum(x, "b") * y + lax.axis_index("a"), y + 1


def flip(x):
    return x[::-1]


MANUAL = {
    "two operands": lambda x: on_square(mix, (P("b", "a"), P()), (P(None, "a"), P()))(x, x[0, 0]),
    "one after another": lambda x: on_square(flip, P(("b", "a")), P(("a", "b")))(
        on_square(flip, P("a"), P("a"))(x) + x
    ),
    "no operand": lambda x: on_square(lambda: lax.axis_index("b")[None], (), P("b"))() * x[0, :2],
    "some axes": lambda x: on_square(lambda x: lax.psum(x, "b"), P("b"), P(), axis_names={"b"})(x),
    "in a loop": lambda x: lax.fori_loop(
        0, 3, lambda i, x: on_square(flip, P("b"), P("b"))(x) + i, x
    ),
}


@pytest.fixture(params=[False, True], ids=["gspmd", "shardy"])
def partitioner(request):
    before = jax.config.jax_use_shardy_partitioner
    jax.config.update("jax_use_shardy_partitioner", request.param)
    yield
    jax.config.update("jax_use_shardy_partitioner", before)


@pytest.mark.usefixtures("partitioner")
@pytest.mark.parametrize("name", MANUAL)
def test_manual_regions(name):
    function = jax.jit(MANUAL[name])
    for program in function.lower(X).as_text(), through_hlo(function.lower(X)):
        check(program, function(X), X)


def gspmd(cut, joined="{devices=[2,2]0,1,2,3}", result="%whole"):
    return f"""
    !whole = tensor<4x4xf32>
    !shard = tensor<2x2xf32>
    func.func @main(%x: !whole) -> !{result[1:]} {{
      %c = stablehlo.constant dense<1.0> : !shard
      %0 = stablehlo.custom_call @Sharding(%x) {{mhlo.sharding = "{cut}"}} : (!whole) -> !whole
      %1 = stablehlo.custom_call @SPMDFullToShardShape(%0) : (!whole) -> !shard
      %shard = stablehlo.add %1, %c : !shard
      %whole = stablehlo.custom_call @SPMDShardToFullShape(%shard) {{mhlo.sharding = "{joined}"}}
        : (!shard) -> !whole
      return {result} : !{result[1:]}
    }}"""


def as_proto(text):
    encoded = xla_client.HloSharding.from_string(text).to_proto().SerializeToString()
    return "".join(f"\\{byte:02X}" for byte in encoded)


@pytest.mark.parametrize("spell", [str, as_proto])
@pytest.mark.parametrize("sharding", ["{devices=[2,2]0,2,1,3}", "{devices=[2,2]<=[2,2]T(1,0)}"])
def test_the_forms_of_a_sharding(sharding, spell):
    swapped = X.reshape(2, 2, 2, 2).transpose(2, 1, 0, 3).reshape(4, 4)
    check(gspmd(spell(sharding)), swapped + 1, X)


@pytest.mark.parametrize(
    "program, message",
    [
        (gspmd("{devices=[2,2]<=[3]}"), "not supported with the sharding"),
        (gspmd("{devices=[4]<=[4]}"), "not supported with the sharding"),
        (gspmd("{devices=[2,2]0,0,1,2}"), "device ids"),
        (gspmd("{devices=[4,1]<=[4]}"), "into shards of"),
        (gspmd("{devices=[2,2]<=[4]}", result="%shard"), "takes a shard"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_wrong_manual_regions(program, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.compile(program)


def test_both_names_of_the_count_of_replicas():
    program = """module attributes {stablehlo.num_replicas = 3} {
      func.func @main() -> tensor<ui32> {
        %id = stablehlo.replica_id : tensor<ui32>
        return %id : tensor<ui32>
      }
    }"""
    assert tenon.compile(program)().tolist() == [0, 1, 2]


def archive(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as file:
        for name in names:
            file.writestr(name, "")
    return content.getvalue()


@pytest.mark.parametrize(
    "content, message",
    [
        (b"\x08\x0a\x12\x07pytorch\x1a\x032.1:\x00", "an ONNX model.*torch-mlir-import-onnx"),
        (b"\x08\x01\x12\x04\x0a\x02\x12\x00", "SavedModel.*stablehlo"),
        (b"\x1c\x00\x00\x00TFL3" + bytes(24), "a TFLite model.*JAX or PyTorch"),
        (b"\x1c\x00\x00\x00ET12" + bytes(24), "ExecuTorch"),
        (b"GGUF\x03" + bytes(19), "GGUF.*JAX or PyTorch"),
        (b"\x40" + bytes(7) + b'{"w":{}}'.ljust(64), "safetensors.*--bind"),
        (archive("m/data/sample.pt", "m/archive_format"), r"\.pt2.*torch.export.load"),
        (archive("m/data.pkl"), "pickled PyTorch.*torch_mlir"),
        (archive("w.npy"), r"\.npz.*--bind"),
        (b"\x93NUMPY\x01\x00", "NumPy array.*--input"),
        (pickle.dumps({}, 2), "a pickle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(content, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.parse(content)


def test_a_saved_models_folder_is_named(tmp_path):
    (tmp_path / "saved_model.pb").touch()
    done = subprocess.run(["tenon", "run", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and "folder of a TensorFlow SavedModel" in done.stderr


def test_hlo_is_named():
    hlo = jax.jit(jnp.negative).lower(X).compiler_ir("hlo")
    for content in hlo.as_hlo_text(), hlo.as_serialized_hlo_module_proto():
        with pytest.raises(tenon.Error, match="HLO.*hlo-translate"):
            tenon.parse(content)


def test_a_module_prints_the_ops_that_it_was_given():
    module = tenon.parse("""func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %two = arith.constant dense<2.0> : tensor<2xf32>
      %0 = stablehlo.multiply %x, %two : tensor<2xf32>
      return %0 : tensor<2xf32>
    }""")
    assert "arith.constant" in str(module)
    for program in module, str(module):
        assert tenon.compile(program)(np.float32([1, 2])).tolist() == [2, 4]
