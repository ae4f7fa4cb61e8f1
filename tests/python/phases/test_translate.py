"""The ops of arith, math, tensor and shape that torch-mlir leaves among StableHLO."""

import operator

import numpy as np
import pytest

import tenon
from tests.support.programs import for_every_size

INTS = np.int32([7, -7, 7, -7, 0, 6, -(2**31), 2**31 - 1])
DIVISORS = np.int32([2, 2, -2, -2, 5, -3, 3, 2**31 - 1])
FLOATS = np.float32([1.5, -2.5, np.nan, 3, np.nan, -0.5, np.inf, 2])
OTHERS = np.float32([2.5, -2.5, 1, np.nan, np.nan, -1, 1, -np.inf])
BITS, OTHER_BITS = np.bool_([0, 0, 1, 1] * 2), np.bool_([0, 1] * 4)
NAMES = {"int32": "i32", "float32": "f32", "bool": "i1", "int8": "i8", "float64": "f64"}


def ramp(*shape):
    return np.arange(1, 1 + np.prod(shape), dtype=np.float32).reshape(shape)


def main(arguments, result, body):
    return f"func.func @main({arguments}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


def unsigned(function):
    return lambda *values: function(*(value.view(np.uint32) for value in values))


def signed(function):
    return lambda x, y: function(-x.astype(int), -y.astype(int))


def check_elements(op, expected, *inputs, casts=False):
    """On tensors of any size, and on scalars."""
    source, target = NAMES[inputs[0].dtype.name], NAMES[expected.dtype.name]
    names = ["%x", "%y", "%z"][: len(inputs)]
    for shape, part in ("tensor<?x{}>", slice(None)), ("{}", 1):
        given, result = shape.format(source), shape.format(target)
        body = f"%r = {op} {', '.join(names)} : {given}" + f" to {result}" * casts
        program = main(", ".join(f"{name}: {given}" for name in names), result, body)
        found = for_every_size(program)(*(np.asarray(value[part]) for value in inputs))
        np.testing.assert_array_equal(found, expected[part], strict=True)


@pytest.mark.parametrize(
    "op, function",
    {
        "addi": np.add,
        "subi": np.subtract,
        "muli": np.multiply,
        "divsi": lambda x, y: np.trunc(x / y),
        "remsi": np.fmod,
        "floordivsi": np.floor_divide,
        "ceildivsi": lambda x, y: np.ceil(x / y),
        "divui": unsigned(np.floor_divide),
        "remui": unsigned(np.remainder),
        "ceildivui": unsigned(lambda x, y: np.ceil(x / y).astype(np.uint32)),
        "maxsi": np.maximum,
        "minui": unsigned(np.minimum),
        "xori": np.bitwise_xor,
    }.items(),
)
def test_integers(op, function):
    check_elements(f"arith.{op}", function(INTS, DIVISORS).astype(np.int32), INTS, DIVISORS)


@pytest.mark.parametrize("relation", ["lt", "le", "gt", "ge"])
def test_integer_comparisons(relation):
    holds = getattr(operator, relation)
    check_elements(f"arith.cmpi s{relation},", holds(INTS, DIVISORS), INTS, DIVISORS)
    check_elements(f"arith.cmpi u{relation},", unsigned(holds)(INTS, DIVISORS), INTS, DIVISORS)


@pytest.mark.parametrize("relation", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_float_comparisons(relation):
    holds, unordered = getattr(operator, relation)(FLOATS, OTHERS), np.isnan(FLOATS + OTHERS)
    check_elements(f"arith.cmpf o{relation},", holds & ~unordered, FLOATS, OTHERS)
    check_elements(f"arith.cmpf u{relation},", holds | unordered, FLOATS, OTHERS)


def test_a_bit_is_a_number_and_not_a_truth():
    check_elements("arith.addi", BITS ^ OTHER_BITS, BITS, OTHER_BITS)
    check_elements("arith.cmpi slt,", signed(np.less)(BITS, OTHER_BITS), BITS, OTHER_BITS)
    check_elements("arith.extsi", -OTHER_BITS.astype(np.int32), OTHER_BITS, casts=True)
    check_elements("arith.uitofp", OTHER_BITS.astype(np.float32), OTHER_BITS, casts=True)
    check_elements("arith.trunci", INTS % 2 == 1, INTS, casts=True)


def test_casts_and_floats():
    check_elements("arith.uitofp", INTS.view(np.uint32).astype(np.float64), INTS, casts=True)
    check_elements("arith.trunci", INTS.astype(np.int8), INTS, casts=True)
    check_elements("arith.bitcast", OTHERS.view(np.int32), OTHERS, casts=True)
    check_elements("arith.maxnumf", np.fmax(FLOATS, OTHERS), FLOATS, OTHERS)
    check_elements("arith.minimumf", np.minimum(FLOATS, OTHERS), FLOATS, OTHERS)
    check_elements("arith.cmpf uno,", np.isnan(FLOATS + OTHERS), FLOATS, OTHERS)
    check_elements("math.trunc", np.trunc(FLOATS), FLOATS)
    check_elements("math.roundeven", np.round(FLOATS), FLOATS)
    check_elements("math.isinf", np.isinf(FLOATS), FLOATS)
    check_elements("math.fma", FLOATS * OTHERS + FLOATS, FLOATS, OTHERS, FLOATS)


SIZES = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %f = arith.constant 0.5 : f32
  %n = tensor.dim %x, %c0 : !x
  %s = shape.shape_of %x : !x -> tensor<2xindex>
"""

# Each takes %x of type !x, which has 4 columns, and what SIZES defines.
ON_ROWS = {
    "reshape by a quotient of sizes": (
        "?x?xf32",
        """%all = shape.num_elements %s : tensor<2xindex> -> index
        %k = arith.divui %all, %n : index
        %to = tensor.from_elements %k, %n : tensor<2xindex>
        %r = stablehlo.dynamic_reshape %x, %to : (!x, tensor<2xindex>) -> !r""",
        lambda x: x.reshape(4, -1),
    ),
    "a range that is counted in floats": (
        "?xf32",
        """%i = arith.index_cast %n : index to i64
        %t = tensor.from_elements %i : tensor<i64>
        %real = stablehlo.convert %t : (tensor<i64>) -> tensor<f64>
        %step = stablehlo.constant dense<2.0> : tensor<f64>
        %q = stablehlo.divide %real, %step : tensor<f64>
        %up = stablehlo.ceil %q : tensor<f64>
        %count = stablehlo.convert %up : (tensor<f64>) -> tensor<i64>
        %to = stablehlo.reshape %count : (tensor<i64>) -> tensor<1xi64>
        %r = stablehlo.dynamic_iota %to, dim = 0 : (tensor<1xi64>) -> !r""",
        lambda x: np.arange(-(-len(x) // 2), dtype=np.float32),
    ),
    "collapse and expand": (
        "?x2xf32",
        """%flat = tensor.collapse_shape %x [[0, 1]] : !x into tensor<?xf32>
        %m = arith.muli %n, %c2 : index
        %r = tensor.expand_shape %flat [[0, 1]] output_shape [%m, 2] : tensor<?xf32> into !r""",
        lambda x: x.reshape(-1, 2),
    ),
    "a strided slice": (
        "?x2xf32",
        """%m = arith.subi %n, %c1 : index
        %r = tensor.extract_slice %x[1, 1] [%m, 2] [1, 2] : !x to !r""",
        lambda x: x[1:, 1::2],
    ),
    "a slice of lower rank": (
        "4xf32",
        """%m = arith.subi %n, %c1 : index
        %r = tensor.extract_slice %x[%m, 0] [1, 4] [1, 1] : !x to !r""",
        lambda x: x[-1],
    ),
    "extract, splat and concat": (
        "?x5xf32",
        """%m = arith.subi %n, %c1 : index
        %e = tensor.extract %x[%m, %c2] : !x
        %column = tensor.splat %e[%n] : tensor<?x1xf32>
        %r = tensor.concat dim(1) %x, %column : (!x, tensor<?x1xf32>) -> !r""",
        lambda x: np.pad(x, [(0, 0), (0, 1)], constant_values=x[-1, 2]),
    ),
    "empty and insert": (
        "?x4xf32",
        """%none = tensor.empty(%n) : !r
        %all = tensor.insert_slice %x into %none[0, 0] [%n, 4] [1, 1] : !x into !r
        %r = tensor.insert %f into %all[%c0, %c1] : !r""",
        lambda x: np.where(x == 2, 0.5, x),
    ),
    "pad": (
        "?x5xf32",
        """%r = tensor.pad %x low[%n, 0] high[0, 1] {
        ^bb0(%i: index, %j: index):
          tensor.yield %f : f32
        } : !x to !r""",
        lambda x: np.pad(x, [(len(x), 0), (0, 1)], constant_values=0.5),
    ),
    "shapes of no stated rank": (
        "2x?x4xf32",
        """%own = shape.shape_of %x : !x -> !shape.shape
        %two = shape.const_shape [2, 1, 1] : tensor<3xindex>
        %both = shape.broadcast %own, %two : !shape.shape, tensor<3xindex> -> !shape.shape
        %open = shape.to_extent_tensor %both : !shape.shape -> tensor<?xindex>
        %to = tensor.cast %open : tensor<?xindex> to tensor<3xindex>
        %r = stablehlo.dynamic_broadcast_in_dim %x, %to, dims = [1, 2]
          : (!x, tensor<3xindex>) -> !r""",
        lambda x: np.stack([x, x]),
    ),
    "a size as a number": (
        "f32",
        """%k = shape.get_extent %s, %c0 : tensor<2xindex>, index -> index
        %many = arith.cmpi ugt, %k, %c2 : index
        %chosen = arith.select %many, %k, %c0 : index
        %i = arith.index_cast %chosen : index to i32
        %real = arith.sitofp %i : i32 to f32
        %r = tensor.from_elements %real : !r""",
        lambda x: np.float32(len(x) * (len(x) > 2)),
    ),
    "CHLO without ranks": (
        "?x4xf32",
        """%any = tensor.cast %x : !x to tensor<*xf32>
        %row = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
        %sum = chlo.broadcast_add %any, %row : (tensor<*xf32>, tensor<4xf32>) -> tensor<*xf32>
        %r = tensor.cast %sum : tensor<*xf32> to !r""",
        lambda x: x + ramp(4),
    ),
}


def on_rows(result, body):
    aliases = f"!x = tensor<?x4xf32>\n!r = tensor<{result}>\n"
    return aliases + main("%x: !x", "!r", SIZES + body)


@pytest.mark.parametrize("build", [tenon.compile, for_every_size])
@pytest.mark.parametrize("name", ON_ROWS)
def test_shapes(name, build):
    result, body, expected = ON_ROWS[name]
    function = build(on_rows(result, body))
    for rows in 1, 2, 5:
        np.testing.assert_array_equal(function(ramp(rows, 4)), expected(ramp(rows, 4)), strict=True)


BROADCAST = "!t = tensor<?x2xf32>\n!s = tensor<2xindex>\n" + main(
    "%a: !t, %b: !t",
    "!t",
    """%of_a = shape.shape_of %a : !t -> !s
    %of_b = shape.shape_of %b : !t -> !s
    %fits = shape.cstr_broadcastable %of_a, %of_b : !s, !s
    %r = shape.assuming %fits -> (!t) {
      %both = shape.broadcast %of_a, %of_b : !s, !s -> !s
      %left = stablehlo.dynamic_broadcast_in_dim %a, %both, dims = [0, 1] : (!t, !s) -> !t
      %right = stablehlo.dynamic_broadcast_in_dim %b, %both, dims = [0, 1] : (!t, !s) -> !t
      %sum = stablehlo.add %left, %right : !t
      shape.assuming_yield %sum : !t
    }""",
)


def test_a_size_of_one_is_stretched():
    function = tenon.compile(BROADCAST)
    for m, n in (3, 3), (3, 1), (1, 4), (1, 0):
        np.testing.assert_array_equal(function(ramp(m, 2), ramp(n, 2)), ramp(m, 2) + ramp(n, 2))
    with pytest.raises(tenon.Error, match="the sizes 2 and 3 do not broadcast"):
        function(ramp(2, 2), ramp(3, 2))


def test_one_library_takes_only_equal_sizes():
    function = for_every_size(BROADCAST)
    np.testing.assert_array_equal(function(ramp(3, 2), ramp(3, 2)), 2 * ramp(3, 2))
    for m, n in (3, 1), (1, 3), (2, 3):
        with pytest.raises(tenon.Error):
            function(ramp(m, 2), ramp(n, 2))


@pytest.mark.parametrize("build", [tenon.compile, for_every_size])
@pytest.mark.parametrize(
    "constraint, message",
    [
        ('%ok = arith.cmpi ule, %n, %c2 : index\n cf.assert %ok, "too tall"', "too tall"),
        ('%ok = arith.cmpi sle, %n, %c2 : index\n shape.cstr_require %ok, "few rows"', "few rows"),
        (
            """%want = shape.const_shape [2, 4] : tensor<2xindex>
            %w = shape.cstr_eq %s, %want : tensor<2xindex>, tensor<2xindex>""",
            "3",
        ),
        ("%fixed = tensor.cast %x : !x to tensor<2x4xf32>", "3"),
        (
            """%e = tensor.extract %x[%c0, %c0] : !x
            %ok = arith.cmpf ogt, %e, %f : f32
            cf.assert %ok, "too small" """,
            "too small",
        ),
    ],
)
def test_constraints_are_checked(constraint, message, build):
    kept = "%fixed : (tensor<2x4xf32>)" if "%fixed" in constraint else "%x : (!x)"
    function = build(on_rows("?x4xf32", f"{constraint}\n%r = stablehlo.negate {kept} -> !r"))
    np.testing.assert_array_equal(function(ramp(2, 4)), -ramp(2, 4))
    with pytest.raises(tenon.Error, match=message):
        function(-ramp(3, 4))


@pytest.mark.parametrize("build", [tenon.compile, for_every_size])
def test_a_cast_is_checked_when_only_its_size_is_used(build):
    body = """%twice = tensor.concat dim(0) %x, %x : (!x, !x) -> !x
    %fixed = tensor.cast %twice : !x to tensor<4x4xf32>
    %m = tensor.dim %fixed, %c0 : tensor<4x4xf32>
    %r = tensor.splat %f[%m] : !r"""
    function = build(on_rows("?xf32", body))
    assert function(ramp(2, 4)).shape == (4,)
    with pytest.raises(tenon.Error, match="casts dimension 0 to a size of 4, and found 6"):
        function(ramp(3, 4))


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("op", ["remui", "remsi", "minsi"])
def test_one_library_refuses_sizes_that_wrap_around(op, width):
    factor = 2 ** (30 if width == 32 else 50)
    body = f"""%i = arith.index_cast %n : index to i{width}
    %factor = arith.constant {factor} : i{width}
    %seven = arith.constant 7 : i{width}
    %product = arith.muli %i, %factor : i{width}
    %small = arith.{op} %product, %seven : i{width}
    %m = arith.index_cast %small : i{width} to index
    %r = tensor.splat %f[%m] : !r"""
    function = for_every_size(on_rows("?xf32", body))
    assert len(function(ramp(1, 4))) == (7 if op == "minsi" else factor % 7)
    for rows in 5, 2**14:
        # The sizes of tensors are computed, and may be refused, ahead of any check.
        with pytest.raises(tenon.Error, match="overflow|would be -"):
            function(ramp(rows, 4))


def test_a_quotient_of_sizes_rounds_down():
    body = "%r = shape.div %a, %b : index, index -> index"
    function = tenon.compile(main("%a: index, %b: index", "index", body))
    for a, b in (7, 2), (-7, 2), (7, -2), (-7, -2), (-6, 2):
        assert function(np.int64(a), np.int64(b)) == a // b


def test_a_scalar_argument_without_any_op():
    assert tenon.compile(main("%r: i64", "i64", ""))(np.int64(3)) == 3


def test_a_rank_follows_from_a_callee():
    body = """%any = call @forget(%x) : (tensor<2xf32>) -> tensor<*xf32>
    %r = tensor.cast %any : tensor<*xf32> to tensor<2xf32>"""
    callee = """func.func private @forget(%x: tensor<2xf32>) -> tensor<*xf32> {
      %any = tensor.cast %x : tensor<2xf32> to tensor<*xf32>
      return %any : tensor<*xf32>
    }"""
    function = tenon.compile(main("%x: tensor<2xf32>", "tensor<2xf32>", body) + callee)
    assert function(ramp(2)).tolist() == [1, 2]


def test_weights_in_a_resource_and_scalars_across_calls():
    data = np.float32([2, 3]).tobytes().hex()
    program = f"""
    func.func private @twice(%n: index) -> index {{
      %m = arith.addi %n, %n : index
      return %m : index
    }}
    func.func @main(%n: index) -> (tensor<2xf32>, index) {{
      %w = arith.constant dense_resource<w> : tensor<2xf32>
      %m = call @twice(%n) : (index) -> index
      return %w, %m : tensor<2xf32>, index
    }}
    {{-# dialect_resources: {{builtin: {{w: "0x04000000{data}"}}}} #-}}"""
    weights, doubled = tenon.compile(program)(np.int64(21))
    assert (weights.tolist(), doubled) == ([2, 3], 42)


@pytest.mark.parametrize(
    "body, message",
    [
        (
            "%g = tensor.generate { ^bb0(%i: index): tensor.yield %f : f32 } : tensor<2xf32>",
            "generate",
        ),
        ("cf.br ^next\n^next:", "'cf.br' is not supported"),
        ("%a = affine.min #map()[%n]", "'affine.min' is not supported"),
        ("%l = tensor.from_elements %f : tensor<4611686018427387904xf32>", "for each element"),
        ("%l = tensor.from_elements %f : !x", "for each element"),
        ('%l = "tensor.from_elements"(%f) : (f32) -> !x', "for each element"),
        ("%l = shape.const_shape 1 : index", "without a list of integers"),
        ("%w = arith.constant 1 : i128", "i128"),
        ("%j = tensor.concat dim(-9) %x, %x : (!x, !x) -> !x", "negative dimension"),
        ("%j = tensor.collapse_shape %x [[], [7]] : !x into !x", "dimensions in order"),
        ("%c9 = arith.constant 9 : index\n%d = tensor.dim %x, %c9 : !x", "index 9"),
        ("%h = arith.truncf %f upward : f32 to f16", "rounding mode upward"),
        (
            """%long = arith.constant dense<1> : tensor<1000000000xindex>
            %all = shape.num_elements %long : tensor<1000000000xindex> -> index""",
            "up to 32",
        ),
    ],
)
def test_refusals(body, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.compile(on_rows("?x4xf32", f"{body}\n%r = stablehlo.negate %x : !x"))


def test_an_argument_without_a_rank_parses_and_does_not_compile():
    body = "%r = chlo.erf %x : tensor<*xf32> -> tensor<*xf32>"
    program = main("%x: tensor<*xf32>", "tensor<*xf32>", body)
    tenon.parse(program)
    with pytest.raises(tenon.Error, match="expected a ranked tensor"):
        tenon.compile(program)
