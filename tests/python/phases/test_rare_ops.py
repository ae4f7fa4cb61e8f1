"""The ops and custom calls that simplification and the shipped handlers express by the core."""

import math
import operator

import jax
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.experimental import sparse

import tenon
from tests.support.one_op import Program, assert_export_agrees, integers, tensor

BOTH = (False, True)


def test_broadcasting_ops():
    x = np.array([[2, 3, 4], [5, 6, 7]], np.float32)
    y = x[0] - 1
    reals = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply, "divide": np.divide}
    reals |= {"maximum": np.maximum, "minimum": np.minimum, "power": np.power, "atan2": np.arctan2}
    reals |= {"remainder": np.fmod, "next_after": np.nextafter, "complex": lambda a, b: a + 1j * b}
    reals |= {"zeta": jax.scipy.special.zeta, "polygamma": lambda n, x: lax.polygamma(n, x + 0 * n)}
    bits = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
    bits |= {"shift_left": operator.lshift, "shift_right_arithmetic": operator.rshift}
    bits |= {"shift_right_logical": lambda a, b: (a.view("u4") >> b.view("u4")).view("i4")}
    program = Program()
    for functions, inputs in [(reals, [x, y]), (bits, [-x.astype("i4"), y.astype("i4")])]:
        for name, function in functions.items():
            program.add(f"chlo.broadcast_{name}", inputs, function(*inputs))
    column = np.array([3, 7], np.float32)
    less = "comparison_direction = #chlo<comparison_direction LT>"
    rest = f"{{broadcast_dimensions = array<i64: 0>, {less}}}"
    program.add("chlo.broadcast_compare", [x, column], x < column[:, None], rest=rest)
    rest = f"{{compare_type = #chlo<comparison_type TOTALORDER>, {less}}}"
    program.add("chlo.broadcast_compare", [-0.0 * y, np.float32(0)], y > 0, rest=rest)
    chosen = np.array([[True], [False]])
    program.add("chlo.broadcast_select", [chosen, y, x[0, 0]], np.where(chosen, y, x[0, 0]))
    program.add("chlo.constant", [], y, rest="{value = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>}")
    program.add("chlo.constant_like", [x], np.full((2, 3), 5, "i1"), rest="{value = 5 : i8}")
    program.check(rtol=1e-5)


def test_scan_runs_in_order():
    program = Program()
    for steps, reverse in [(5, False), (5, True), (1, False), (0, False)]:
        x, init = integers(3, steps), integers(3)
        carry, outputs = init, np.empty_like(x)
        for i in range(steps)[:: -1 if reverse else 1]:
            outputs[:, i], carry = carry, x[:, i] - carry
        rest = f"""({{ ^bb0(%x: tensor<3xi32>, %c: tensor<3xi32>):
            %d = stablehlo.subtract %x, %c : tensor<3xi32>
            stablehlo.return %c, %d : tensor<3xi32>, tensor<3xi32>
          }}) {{dimension = 1, is_reverse = {str(reverse).lower()},
            operandSegmentSizes = array<i32: 1, 1>, resultSegmentSizes = array<i32: 1, 1>}}"""
        program.add("chlo.scan", [x, init], outputs, carry, rest=rest)
    program.check(levels=BOTH)


def ragged(batch, contracting, dim, group=()):
    lists = {"lhs_batching": batch[0], "rhs_batching": batch[1], "lhs_ragged": [dim]}
    lists |= {"lhs_contracting": contracting[0], "rhs_contracting": contracting[1]}
    fields = [f"{name}_dimensions = {dims}" for name, dims in lists.items()]
    fields.append(f"rhs_group_dimensions = {list(group)}")
    return f"{{ragged_dot_dimension_numbers = #chlo.ragged_dot<{', '.join(fields)}>}}"


def test_ragged_dot():
    def members(sizes, rows):
        ends = np.cumsum(np.maximum(sizes, 0), -1)[..., None]
        return ((ends - sizes[..., None] <= np.arange(rows)) & (np.arange(rows) < ends)).astype(
            "i4"
        )

    program = Program()
    # Groups that are empty, negative, short of the last row and past it.
    sizes = np.array([[[0, 9, 1], [3, 3, 3]], [[-2, 4, 20], [11, 0, 0]]], np.int32)
    lhs, rhs, masks = integers(2, 2, 11, 3, 4), integers(4, 2, 5, 3), members(sizes, 11)
    rest = ragged(([0], [1]), ([4], [0]), 2, [3])
    for given, mask in [(sizes, masks), (sizes[0, 0], masks[:1, :1])]:
        product = np.einsum("bpmqk,kbng,bpgm->bpmqn", lhs, rhs, mask)
        program.add("chlo.ragged_dot", [lhs, rhs, given], product, rest=rest)
    rhs = integers(3, 5, 11, 2, 2)
    product = np.einsum("bpkqm,qnkpb,bpgk->gbmn", lhs, rhs, masks)
    rest = ragged(([0], [4]), ([1, 2, 3], [3, 2, 0]), 2)
    program.add("chlo.ragged_dot", [lhs, rhs, sizes], product, rest=rest)
    lhs, rhs = integers(4, 2, 3), integers(4, 3, 5)
    rest = ragged(([0], [0]), ([2], [1]), 0)
    program.add("chlo.ragged_dot", [lhs, rhs, np.array([1, 3])], lhs @ rhs, rest=rest)
    # An infinity stays in its own group.
    column = np.array([[1], [np.inf], [2], [3]], np.float32)
    sums = np.array([[[1]], [[np.inf]]], np.float32)
    rest = ragged(([], []), ([0], [0]), 0)
    program.add("chlo.ragged_dot", [column, column, np.array([1, 3])], sums, rest=rest)
    program.check(levels=BOTH)


def test_ragged_dot_of_an_export_needs_no_copy_for_each_group():
    inputs = integers(512, 16, dtype="f4"), integers(32, 16, 8, dtype="f4"), np.full(32, 15, "i4")
    assert_export_agrees(lax.ragged_dot, *inputs, platform="tpu")
    exported = jax.export.export(jax.jit(lax.ragged_dot), platforms=["tpu"])(*inputs)
    assert tenon.compile(exported.mlir_module_serialized).workspace_bytes < 4 * inputs[0].nbytes


def test_top_k_of_long_rows_keeps_ties_in_order():
    def select(x, distinct):
        return (
            lax.top_k(x, 5),
            lax.approx_max_k(distinct, 3, reduction_dimension=0),
            lax.approx_min_k(distinct.T, 2, aggregate_to_topk=False),
        )

    distinct = np.random.default_rng(0).permutation(6000).reshape(3000, 2).astype("f4")
    assert_export_agrees(select, integers(2, 3001), distinct)


def test_custom_calls_of_older_artifacts():
    def target(name, attributes=""):
        return f'{{call_target_name = "mhlo.{name}", mhlo.attributes = {{{attributes}}}}}'

    x, program = np.array([0.5, -0.25, 0.75], np.float32), Program()
    for name in ["acos", "acosh", "asin", "asinh", "atanh", "cosh", "erf", "sinh", "tan"]:
        y = x + 2 if name == "acosh" else x
        expected = np.array([getattr(math, name)(each) for each in y], "f4")
        program.add("stablehlo.custom_call", [y], expected, rest=target(name))
    program.add("stablehlo.custom_call", [], 0 * x, rest='{call_target_name = "AllocateBuffer"}')
    top = np.array([2, 0], np.int32)
    program.add("stablehlo.custom_call", [x], x[top], top, rest=target("topk", "k = 2"))
    program.check(rtol=1e-6)
    with pytest.raises(tenon.Error, match="chlo.top_k"):
        Program().add("stablehlo.custom_call", [x], x, top, rest=target("topk", "k = 9")).run()


def test_products_of_compressed_rows():
    def multiply(values, columns, starts, dense):
        matrix = sparse.BCSR((values, columns, starts), shape=(4, 5))
        return matrix @ dense, matrix @ dense[:, 0]

    # An empty row, and a last value that only pads the storage.
    columns, starts = np.array([0, 4, 1, 2, 3, 5], "i4"), np.array([0, 2, 2, 4, 5], "i4")
    inputs = np.arange(1, 7, dtype="f4"), columns, starts, integers(5, 3, dtype="f4")
    lowered = jax.jit(multiply).lower(*inputs)
    assert "cpu_csr_sparse_dense_ffi" in lowered.as_text()
    found = tenon.compile(lowered, cache=False)(*inputs)
    for got, want in zip(found, lowered.compile()(*inputs), strict=True):
        np.testing.assert_array_equal(got, np.asarray(want), strict=True)


def test_einsum_with_diagonals():
    program = Program()
    for config, shapes in {
        "iji->j": [(3, 2, 3)],
        "iabi->bai": [(3, 2, 4, 3)],
        "abij,bjkk->kabi": [(2, 3, 4, 5), (3, 5, 2, 2)],
    }.items():
        inputs = [integers(*shape) for shape in shapes]
        op = "stablehlo.einsum" if "," in config else "stablehlo.unary_einsum"
        program.add(op, inputs, np.einsum(config, *inputs), rest=f'{{einsum_config = "{config}"}}')
    program.check()


@pytest.fixture
def ops_on_data():
    x, seven, program = integers(6, 7), np.int32(7), Program()
    program.add("stablehlo.real_dynamic_slice", [x, [1, 0], [6, 7], [2, 3]], x[1::2, ::3])
    padded = lax.pad(x, seven, [(2, -1, 0), (-3, 1, 2)])
    program.add("stablehlo.dynamic_pad", [x, seven, [2, -3], [-1, 1], [0, 2]], padded)
    program.add("stablehlo.dynamic_pad", [x[0, :0], seven, [1], [2], [0]], np.full(3, seven))
    rest = """{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0],
      start_index_map = [0, 1], index_vector_dim = 1>}"""
    rows = np.stack([x[4, 1:4], x[0, 4:]])
    program.add("stablehlo.dynamic_gather", [x, [[4, 1], [0, 9]], [1, 3]], rows, rest=rest)
    lhs, rhs, padding = integers(2, 3, 9), integers(4, 3, 2), [(3, -1)]
    rest = """{dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>,
      window_strides = array<i64: 2>, lhs_dilation = array<i64: 2>, rhs_dilation = array<i64: 3>,
      feature_group_count = 1, batch_group_count = 1}"""
    product = lax.conv_general_dilated(lhs, rhs, (2,), padding, (2,), (3,))
    program.add("stablehlo.dynamic_conv", [lhs, rhs, padding], product, rest=rest)
    program.add("stablehlo.dynamic_reshape", [x, [7, 6]], x.reshape(7, 6))
    program.add("stablehlo.dynamic_iota", [[5]], np.arange(5), rest="{iota_dimension = 0}")
    rest = "{broadcast_dimensions = array<i64: 1>}"
    program.add("stablehlo.dynamic_broadcast_in_dim", [x[0], [2, 7]], x[[0, 0]], rest=rest)
    return program


def test_dynamic_ops_whose_operands_are_data(ops_on_data):
    ops_on_data.check(levels=BOTH)


def test_shape_operands_that_contradict_the_types_fail_the_call(ops_on_data):
    compiled = tenon.compile(str(ops_on_data))
    lists = {
        "real_dynamic_slice": [1, 2, 3],
        "dynamic_pad": [6, 7, 8, 11, 12],
        "dynamic_gather": [16],
        "dynamic_conv": [19],
        "dynamic_reshape": [21],
        "dynamic_iota": [22],
        "dynamic_broadcast_in_dim": [24],
    }
    for name, positions in lists.items():
        for position in positions:
            inputs = list(ops_on_data.inputs)
            inputs[position] = inputs[position] + 2
            with pytest.raises(tenon.Error, match=f"{name}' failed: .* contradict its types"):
                compiled(*inputs)


def test_a_contradicted_slice_ends_its_loop():
    text = """func.func @main(%x: tensor<8xf32>, %first: tensor<1xi32>) -> tensor<4xf32> {
      %one = stablehlo.constant dense<1> : tensor<1xi32>
      %limit = stablehlo.constant dense<6> : tensor<1xi32>
      %none = stablehlo.constant dense<0.0> : tensor<4xf32>
      %r:2 = stablehlo.while(%start = %first, %y = %none) : tensor<1xi32>, tensor<4xf32> cond {
        %true = stablehlo.constant dense<true> : tensor<i1>
        stablehlo.return %true : tensor<i1>
      } do {
        %part = stablehlo.real_dynamic_slice %x, %start, %limit, %one
          : (tensor<8xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<4xf32>
        %next = stablehlo.add %start, %one : tensor<1xi32>
        stablehlo.return %next, %part : tensor<1xi32>, tensor<4xf32>
      }
      return %r#1 : tensor<4xf32>
    }"""
    with pytest.raises(tenon.Error, match=r":9:\d+: 'stablehlo.real_dynamic_slice' failed"):
        tenon.compile(text)(np.ones(8, "f"), np.int32([2]))


ALONE = "replica_groups = dense<0> : tensor<1x1xi64>"


def test_collectives_of_one_device():
    def adds(t):
        return f"""({{ ^bb0(%x: tensor<{t}>, %y: tensor<{t}>):
          %s = stablehlo.add %x, %y : tensor<{t}>
          stablehlo.return %s : tensor<{t}> }})"""

    x, program = integers(2, 3), Program()
    for name, rest in {
        "all_gather": f"{{all_gather_dim = 1, {ALONE}}}",
        "all_to_all": f"{{split_dimension = 0, concat_dimension = 1, split_count = 1, {ALONE}}}",
        "collective_broadcast": f"{{{ALONE}}}",
        "collective_permute": "{source_target_pairs = dense<0> : tensor<1x2xi64>}",
        "collective_reduce": f"{adds('i32')} {{{ALONE}}}",
        "cross-replica-sum": f"{{{ALONE}}}",
        "reduce_scatter": f"{adds('i32')} {{scatter_dimension = 0, {ALONE}}}",
    }.items():
        program.add(f"stablehlo.{name}", [x], x, rest=rest)
    program.add("stablehlo.all_reduce", [x], x.astype("i8"), rest=f"{adds('i64')} {{{ALONE}}}")
    rest = "{source_target_pairs = dense<> : tensor<0x2xi64>}"
    program.add("stablehlo.collective_permute", [x], 0 * x, rest=rest)
    program.add("stablehlo.replica_id", [], np.uint32(0))
    program.add("stablehlo.partition_id", [], np.uint32(0)).check()


def test_shard_map_on_one_device():
    def body(x):
        total = lax.psum(x, "i") + lax.axis_index("i") + lax.ppermute(x, "i", [(0, 0)])
        return lax.all_gather(total, "i", tiled=True)

    mesh, spec = jax.sharding.Mesh(jax.devices()[:1], "i"), jax.P("i")
    assert_export_agrees(jax.shard_map(body, mesh=mesh, in_specs=spec, out_specs=spec), integers(4))


def algorithm(precision, total="f32", products=1):
    return f"""{{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1],
      rhs_contracting_dimensions = [0]>, algorithm = #stablehlo.dot_algorithm<
      lhs_precision_type = {precision}, rhs_precision_type = {precision},
      accumulation_type = {total}, lhs_component_count = 1, rhs_component_count = 1,
      num_primitive_operations = {products}, allow_imprecise_accumulation = false>}}"""


def test_a_product_follows_its_algorithm():
    x = np.array([[1 + 2**-9 + 2**-12 + 2**-22], [np.inf]], np.float32)
    one, program = np.ones((1, 1), np.float32), Program()
    for rest, kept in [
        (algorithm("f8E5M2"), 1),
        (algorithm("bf16"), 1),
        (algorithm("f16", "f16"), 1 + 2**-9),
        (algorithm("tf32"), 1 + 2**-9),
        (algorithm("bf16", products=3), 1 + 2**-9 + 2**-12),
        (algorithm("bf16", products=6), x[0, 0]),
        (algorithm("bf16", products=9), x[0, 0]),
        (algorithm("tf32", products=3), x[0, 0]),
    ]:
        expected = np.array([[kept], [np.inf]], np.float32)
        program.add("stablehlo.dot_general", [x, one], expected, rest=rest)
    cancelling = np.array([[2**30, 1, 1, -(2**30)]], np.float32)
    inputs = [cancelling, np.ones((4, 1), np.float32)]
    program.add("stablehlo.dot_general", inputs, 2 * one, rest=algorithm("f64", "f64"))
    program.check(levels=BOTH)


def test_result_accuracy_is_met_or_refused():
    def accuracy(mode, bounds=""):
        mode = f"mode = #stablehlo.result_accuracy_mode<{mode}>"
        return f"{{result_accuracy = #stablehlo.result_accuracy<{bounds}{mode}>}}"

    x, program = np.linspace(-3, 3, 1001, dtype=np.float32), Program()
    for rest in (accuracy("HIGHEST"), accuracy("TOLERANCE", "ulps = 1, ")):
        program.add("stablehlo.tanh", [x], np.tanh(x.astype("f8")).astype("f4"), rest=rest)
    program.check()
    for dtype, bounds in [("f8", "ulps = 2, "), (ml_dtypes.bfloat16, "rtol = 1.0e-6, ")]:
        y = x.astype(dtype)
        with pytest.raises(tenon.Error, match=f"cannot promise .* on '{tensor(y)[12:-1]}'"):
            Program().add("stablehlo.tanh", [y], y, rest=accuracy("TOLERANCE", bounds)).run()
