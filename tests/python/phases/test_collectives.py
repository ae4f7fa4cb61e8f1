"""Programs written for one of several devices, against the specification's definitions."""

import functools
import threading

import numpy as np
import pytest

import tenon

ADD = "%r = stablehlo.add %a, %b : tensor<E>"
# Associative, but it shows the order of the members: it appends b's decimal digits to a's.
APPEND = """
  %ten = stablehlo.constant dense<10> : tensor<E>
  %zero = stablehlo.constant dense<0> : tensor<E>
  %shifted:2 = stablehlo.while(%left = %a, %rest = %b) : tensor<E>, tensor<E>
  cond {
    %more = stablehlo.compare GT, %rest, %zero : (tensor<E>, tensor<E>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %l = stablehlo.multiply %left, %ten : tensor<E>
    %s = stablehlo.divide %rest, %ten : tensor<E>
    stablehlo.return %l, %s : tensor<E>, tensor<E>
  }
  %r = stablehlo.add %shifted#0, %b : tensor<E>"""
CHANNEL = "channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>"


def module(body, argument, result, replicas=1, partitions=1):
    return f"""module attributes {{mhlo.num_replicas = {replicas} : i32,
                                   mhlo.num_partitions = {partitions} : i32}} {{
  func.func @main(%x: tensor<{argument}>) -> tensor<{result}> {{
    {body}
    return %y : tensor<{result}>
  }}
}}"""


def table(rows, name="replica_groups"):
    return f"{name} = dense<{rows}> : tensor<{len(rows)}x{len(rows[0])}xi64>"


def collective(name, attributes, argument, result, reducer=None, **grid):
    region = ""
    if reducer:
        region = f"""({{ ^bb0(%a: tensor<E>, %b: tensor<E>): {reducer}
          stablehlo.return %r : tensor<E> }})""".replace("<E>", f"<{result.split('x')[-1]}>")
    body = f"""%y = "stablehlo.{name}"(%x) {region} {{{attributes}}}
      : (tensor<{argument}>) -> tensor<{result}>"""
    return module(body, argument, result, **grid)


def numbers(*shape):
    return np.arange(np.prod(shape), dtype=np.int32).reshape(shape) * 7 % 1009


def by_group(x, groups, compute):
    """What each device gets, where `compute` takes a group's operands and a position in it."""
    results = {d: compute(x[group], i) for group in groups for i, d in enumerate(group)}
    nothing = np.zeros_like(results[groups[0][0]])
    return np.stack([results.get(device, nothing) for device in range(len(x))])


def check(source, x, expected):
    for optimize in True, False:
        np.testing.assert_array_equal(tenon.compile(source, optimize=optimize)(x), expected)


def mesh_groups(axes, ids=""):
    return f"""replica_groups = #stablehlo.replica_group_mesh_axes<
      mesh = #stablehlo.mesh<axes=[#stablehlo.mesh_axis<name = "x", size = 2>,
                                   #stablehlo.mesh_axis<name = "y", size = 4>]{ids}>,
      axes = [{", ".join(f"#stablehlo.axis_ref<name = {axis}>" for axis in axes)}]>"""


GLOBAL = f"{CHANNEL}, use_global_device_ids"
# The attributes, and the devices that they group among 4 replicas of 2 partitions.
GROUPINGS = {
    "replicas": (table([[1, 0], [2, 3]]), [[2, 0], [3, 1], [4, 6], [5, 7]]),
    "both": (f"{table([[1, 0], [2, 3]])}, {CHANNEL}", [[2, 0, 3, 1], [4, 6, 5, 7]]),
    "flattened": (
        f"{table([[7, 1, 2, 3], [0, 4, 5, 6]])}, {GLOBAL}",
        [[7, 1, 2, 3], [0, 4, 5, 6]],
    ),
    "all": ("replica_groups = dense<> : tensor<0x0xi64>", [[0, 2, 4, 6], [1, 3, 5, 7]]),
    "alone": (table([[0], [1], [2], [3]]), [[device] for device in range(8)]),
    "axes": (mesh_groups(['"y"', '"x"']) + f", {GLOBAL}", [[0, 4, 1, 5, 2, 6, 3, 7]]),
    "factor": (
        mesh_groups(
            ['"y", sub_axis_info = (1)2'],
            ", device_ids=dense<[7, 6, 5, 4, 3, 2, 1, 0]> : tensor<8xi64>",
        )
        + f", {GLOBAL}",
        [[7, 5], [6, 4], [3, 1], [2, 0]],
    ),
}
GRID = {"replicas": 4, "partitions": 2}
every_grouping = pytest.mark.parametrize(("ids", "groups"), GROUPINGS.values(), ids=GROUPINGS)


@every_grouping
def test_all_gather(ids, groups):
    x, result = numbers(8, 2, 3), f"2x{3 * len(groups[0])}xi32"
    source = collective("all_gather", f"all_gather_dim = 1, {ids}", "2x3xi32", result, **GRID)
    check(source, x, by_group(x, groups, lambda members, _: np.concatenate(members, 1)))


@every_grouping
def test_reduce_scatter(ids, groups):
    x, size = numbers(8, 3, 8), len(groups[0])
    attributes = f"scatter_dimension = 1, {ids}"
    source = collective("reduce_scatter", attributes, "3x8xi32", f"3x{8 // size}xi64", ADD, **GRID)
    check(source, x, by_group(x, groups, lambda members, i: np.split(members.sum(0), size, 1)[i]))


@pytest.mark.parametrize("length", [0, 1, 5, 16387])
@pytest.mark.parametrize("groups", [[[4, 2, 0, 1, 3]], [[3, 0], [1, 4, 2]], [[2], [0, 1, 3, 4]]])
def test_all_reduce_keeps_the_order(groups, length):
    x = numbers(5, length) % 9 + 1
    rows = [group + [-1] * (max(map(len, groups)) - len(group)) for group in groups]
    shape = f"{length}xi32"
    source = collective("all_reduce", table(rows), shape, shape, APPEND, replicas=5)
    digits = lambda members, _: functools.reduce(lambda a, b: 10 * a + b, members)  # noqa: E731
    check(source, x, by_group(x, groups, digits))


@pytest.mark.parametrize("length", [8, 1 << 16])
@pytest.mark.parametrize(
    "reducer, terms, total",
    [(ADD, [2048, 1, 1, 0], 2050), (ADD.replace("add", "multiply"), [512, 512, 2**-9, 2**-9], 1)],
)
def test_narrow_floats_are_combined_in_f32(reducer, terms, total, length):
    x, groups = np.float16(terms).repeat(length).reshape(4, length), table([[0, 1, 2, 3]])
    for name, attributes, kept in [
        ("all_reduce", groups, length),
        ("reduce_scatter", f"{groups}, scatter_dimension = 0 : i64", length // 4),
    ]:
        source = collective(name, attributes, f"{length}xf16", f"{kept}xf16", reducer, replicas=4)
        check(source, x, np.full((4, kept), total))


def test_all_devices_get_the_same_bits():
    x = np.random.default_rng(0).standard_normal((3, 20003), np.float32)
    source = collective("all_reduce", table([[0, 1, 2]]), "20003xf32", "20003xf32", ADD, replicas=3)
    check(source, x, np.stack([(x[0] + x[1]) + x[2]] * 3))


@pytest.mark.parametrize(("split", "concat"), [(0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize(
    ("ids", "groups"),
    [GROUPINGS["replicas"], (f"{table([[1, 0]])}, {CHANNEL}", [[1, 0], [3, 2], [5, 4], [7, 6]])],
)
def test_all_to_all(ids, groups, split, concat):
    x = numbers(8, 4, 6)
    expected = by_group(
        x, groups, lambda members, i: np.concatenate(np.split(members, 2, split + 1)[i], concat)
    )
    attributes = f"split_dimension = {split}, concat_dimension = {concat}, split_count = 2, {ids}"
    result = "{}x{}xi32".format(*expected.shape[1:])
    check(collective("all_to_all", attributes, "4x6xi32", result, **GRID), x, expected)


@pytest.mark.parametrize(
    ("element", "dtype"), [("i1", "bool"), ("i4", "int4"), ("complex<f64>", "complex128")]
)
def test_permute(element, dtype):
    import ml_dtypes  # noqa: F401

    x = (numbers(4, 20) % 5).astype(dtype)
    pairs = table([[0, 2], [2, 1], [3, 3]], "source_target_pairs")
    source = collective("collective_permute", pairs, f"20x{element}", f"20x{element}", replicas=4)
    check(source, x, np.stack([np.zeros_like(x[0]), x[2], x[0], x[3]]))


def test_broadcast_and_reduce_to_a_root():
    x, groups = numbers(4, 3), [[3, 0, 1]]
    source = collective("collective_broadcast", table(groups), "3xi32", "3xi32", replicas=4)
    check(source, x, by_group(x, groups, lambda members, _: members[0]))
    source = collective("collective_reduce", table(groups), "3xi32", "3xi32", ADD, replicas=4)
    check(source, x, by_group(x, groups, lambda members, i: members.sum(0) * (i == 0)))


def test_dynamic_root():
    body = f"""%root = stablehlo.slice %x [0:1] : (tensor<3xi32>) -> tensor<1xi32>
    %y = "stablehlo.collective_broadcast"(%x, %root) {{{table([[2, 0, 1]])}, has_dynamic_root}}
      : (tensor<3xi32>, tensor<1xi32>) -> tensor<3xi32>"""
    x = numbers(3, 3)
    x[:, 0] = 2
    check(module(body, "3xi32", "3xi32", replicas=3), x, x[[1, 1, 1]])


@pytest.mark.parametrize(
    ("name", "expected"), [("replica", [0, 0, 1, 1, 2, 2]), ("partition", [0, 1] * 3)]
)
def test_ids(name, expected):
    source = module(f"%y = stablehlo.{name}_id : tensor<ui32>", "f32", "ui32", 3, 2)
    check(source, np.zeros(6, np.float32), expected)


def test_shapes_that_the_arguments_give():
    attributes = f"all_gather_dim = 0, {table([[0, 1]])}"
    source, x = collective("all_gather", attributes, "?xi32", "?xi32", replicas=2), numbers(2, 5)
    check(source, x, [x.ravel()] * 2)


def channel(op, handle, pairs, value):
    attributes = f"""channel_handle = #stablehlo.channel_handle<handle = {handle}, type = 1>,
      {table(pairs, "source_target_pairs")}"""
    if op == "send":
        return f""""stablehlo.send"({value}, %token) {{{attributes}}}
          : (tensor<2xi32>, !stablehlo.token) -> !stablehlo.token\n"""
    return f"""{value}, {value}_token = "stablehlo.recv"(%token) {{{attributes}}}
      : (!stablehlo.token) -> (tensor<2xi32>, !stablehlo.token)\n"""


def talk(*steps):
    body = "%token = stablehlo.after_all : !stablehlo.token\n" + "".join(steps)
    return module(body, "2xi32", "2xi32", partitions=3)


RING = [[0, 1], [1, 2], [2, 0]]


def test_channels_keep_their_order_and_stay_apart():
    source = talk(
        "%double = stablehlo.add %x, %x : tensor<2xi32>\n",
        channel("send", 1, RING, "%x"),
        channel("send", 1, RING, "%double"),
        channel("send", 9, [[0, 1]], "%double"),
        channel("recv", 9, [[0, 1]], "%other"),
        channel("recv", 1, RING, "%first"),
        channel("recv", 1, RING, "%second"),
        "%gap = stablehlo.subtract %second, %first : tensor<2xi32>\n",
        "%y = stablehlo.add %gap, %other : tensor<2xi32>",
    )
    x = numbers(3, 2) + 1
    check(source, x, np.roll(x, 1, 0) * [[1], [3], [1]])


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([channel("recv", 1, RING, "%y")], "'stablehlo.recv' failed: device . will never send"),
        (
            [channel("send", 1, [[0, 1]], "%x")] * 2 + [channel("recv", 1, [[0, 1]], "%y")],
            r"ended with 1 of the tensors that device 0 sent not received \(on device 1\)",
        ),
    ],
)
def test_unmatched_transfers_are_errors(steps, message):
    model = tenon.compile(talk(*steps))
    for _ in range(20):
        with pytest.raises(tenon.Error, match=message):
            model(numbers(3, 2))


# Each device permutes as many times as its argument says.
COUNTDOWN = module(
    f"""%zero = stablehlo.constant dense<0> : tensor<i32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %n, %y = stablehlo.while(%left = %x, %held = %x) : tensor<i32>, tensor<i32>
    cond {{
      %more = stablehlo.compare GT, %left, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    }} do {{
      %got = "stablehlo.collective_permute"(%held) {{{table(RING, "source_target_pairs")}}}
        : (tensor<i32>) -> tensor<i32>
      %next = stablehlo.add %got, %one : tensor<i32>
      %less = stablehlo.subtract %left, %one : tensor<i32>
      stablehlo.return %less, %next : tensor<i32>, tensor<i32>
    }}""",
    "i32",
    "i32",
    replicas=3,
)


def test_devices_that_part_ways_do_not_hang():
    model = tenon.compile(COUNTDOWN)
    with pytest.raises(tenon.Error, match="all devices are waiting or have ended"):
        model(np.int32([5, 5, 4]))
    np.testing.assert_array_equal(model(np.int32([5, 5, 5])), [10, 10, 10])


def test_a_transfer_that_only_the_source_makes_is_an_error():
    one_way = COUNTDOWN.replace(table(RING, ""), table([[0, 1]], ""))
    with pytest.raises(tenon.Error, match="1 of the tensors that device 0 sent not received"):
        tenon.compile(one_way)(np.int32([5, 4, 4]))


def test_many_devices():
    groups = "replica_groups = dense<> : tensor<0x0xi64>"
    source, x = (
        collective("all_reduce", groups, "3xi32", "3xi32", ADD, replicas=100),
        numbers(100, 3),
    )
    check(source, x, [x.sum(0)] * 100)


def test_calls_at_the_same_time():
    model, results = tenon.compile(COUNTDOWN), {}
    callers = [
        threading.Thread(target=lambda n=n: results.update({n: model(np.int32([n] * 3)).tolist()}))
        for n in (100, 200, 300)
    ]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert results == {n: [2 * n] * 3 for n in (100, 200, 300)}


def gather(ids, result="4xi32", **grid):
    return collective("all_gather", f"all_gather_dim = 0, {ids}", "2xi32", result, **grid)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (gather(table([[0, 1]]), partitions=2), "names replica 1, but the module has 1"),
        (gather(table([[0, 1]]), replicas=3), "each of the module's 3 replicas in just one group"),
        (gather(table([[0, 1]]), "6xi32", replicas=2), "cannot turn .* in groups of 2"),
        (gather(table([[0, 1]]), replicas=2**30), "1073741824 devices; the limit is 1024"),
        (gather(table([[0, 1]])), "needs mhlo.num_replicas or mhlo.num_partitions"),
        (gather(mesh_groups(['"z"']), replicas=8), 'names the axis "z", which its mesh lacks'),
        (gather(mesh_groups(['"x"', '"x"']), replicas=8), "names axes that overlap"),
        (gather(mesh_groups(['"y", sub_axis_info = (1)3']), replicas=8), "no factor of 4"),
        (
            talk(
                channel("send", 1, RING, "%x"),
                channel("recv", 1, RING, "%z").replace("xi32", "xf32"),
                "%y = stablehlo.convert %z : (tensor<2xf32>) -> tensor<2xi32>",
            ),
            "on channel 1, which elsewhere carries",
        ),
        (
            module(
                "%y = stablehlo.custom_call @SPMDFullToShardShape(%x)"
                " : (tensor<2xi32>) -> tensor<2xi32>",
                "2xi32",
                "2xi32",
                partitions=2,
            ),
            "takes a shard",
        ),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_refusals(source, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.compile(source)
