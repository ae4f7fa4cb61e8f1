"""At least one case of every op, and of the custom calls whose names do not give their type.

A sample is made for every element type `t`, and the verifier says which of them are programs.
Dimension 0 keeps its meaning wherever an op allows it, because a per-axis type is along it.
"""

import json

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tests.support.cases import Case, Element, constant, joined
from tests.support.samples_elementwise import elementwise

I1, I32, I64, U32, U64, F32 = map(Element, ["i1", "i32", "i64", "ui32", "ui64", "f32"])


def dims(**lists):
    return joined(f"{name} = array<i64: {joined(values)}>" for name, values in lists.items())


def region(types, *lines, returns):
    arguments = joined(f"%x{i}: {x}" for i, x in enumerate(types))
    return f"{{ ^bb0({arguments}):\n" + "\n".join(lines) + f"\nstablehlo.return %y : {returns} }}"


def reducer(op, t):
    return region([t[()]] * 2, f"%y = stablehlo.{op} %x0, %x1 : {t[()]}", returns=t[()])


def comparator(direction, t, *others):
    compare = f"%y = stablehlo.compare {direction}, %x0, %x1 : ({t[()]}, {t[()]}) -> tensor<i1>"
    return region([x[()] for x in (t, t, *others, *others)], compare, returns=I1[()])


def lowest(t):
    """Below all that is drawn."""
    if t.kind in "bu":
        return t[()].of(0)
    return t[()].of(-(2 ** (t.bits - 1)) if t.kind == "i" else 0.25 if "E8M0" in t.name else -3)


def addends(t, *shape):
    """Few enough ones for a float of any width to sum them exactly, in any order."""
    ones = np.arange(np.prod(shape)).reshape(shape) % 7 == 0
    return t[shape] if t.kind in "biu" or t.bits >= 16 else t[shape].of(ones)


def updated(x, update, index):
    x = x.copy()
    x[index] = update
    return x


def movement(t):
    x, index = t[3, 12], I32[()].of(1)
    along = dims(broadcast_dimensions=[0, 2])
    yield Case("stablehlo.broadcast", x, t[2, 3, 12], lambda x: x, dims(broadcast_sizes=[2]))
    yield Case("stablehlo.broadcast_in_dim", x, t[3, 2, 12], lambda x: x[:, None], along)
    yield Case(
        "stablehlo.dynamic_broadcast_in_dim",
        [x, constant([3, 2, 12])],
        t[3, 2, 12],
        lambda x, _: x[:, None],
        along,
    )
    yield Case("stablehlo.reshape", x, t[3, 4, 3], lambda x: x.reshape(3, 4, 3))
    yield Case("stablehlo.dynamic_reshape", [x, constant([3, 4, 3])], t[3, 4, 3], np.reshape)
    yield Case(
        "stablehlo.transpose", t[3, 4, 9], t[3, 9, 4], lambda x: x.mT, dims(permutation=[0, 2, 1])
    )
    yield Case("stablehlo.reverse", x, x, np.fliplr, dims(dimensions=[1]))
    yield Case("stablehlo.concatenate", [x, x], t[3, 24], lambda *x: np.hstack(x), "dimension = 1")

    box = {"start_indices": [0, 1], "limit_indices": [3, 12], "strides": [1, 2]}
    yield Case("stablehlo.slice", x, t[3, 6], lambda x: x[:, 1::2], dims(**box))
    yield Case(
        "stablehlo.real_dynamic_slice",
        [x, *map(constant, box.values())],
        t[3, 6],
        lambda x, *_: x[:, 1::2],
    )
    yield Case(
        "stablehlo.dynamic_slice",
        [x, index, index],
        t[3, 9],
        lambda x, *_: x[:, 1:10],
        dims(slice_sizes=[3, 9]),
    )
    yield Case(
        "stablehlo.dynamic_update_slice",
        [x, t[3, 9], index, index],
        x,
        lambda x, y, *_: updated(x, y, np.s_[:, 1:10]),
    )

    def pad(x, value, *_):
        return updated(np.full((3, 24), value), x, np.s_[:, 1::2])

    edges = {"edge_padding_low": [0, 1], "edge_padding_high": [0, 0], "interior_padding": [0, 1]}
    yield Case("stablehlo.pad", [x, t[()]], t[3, 24], pad, dims(**edges))
    yield Case("stablehlo.dynamic_pad", [x, t[()], *map(constant, edges.values())], t[3, 24], pad)
    yield Case("stablehlo.get_dimension_size", x, I32[()], lambda x: 12, "dimension = 1")
    bounded = str(x).replace("3x12", "3x?")[:-1] + ", #stablehlo.bounds<?, 12>>"
    body = f"""%n = stablehlo.constant dense<5> : tensor<i32>
      %y = stablehlo.set_dimension_size %a0, %n, dim = 1 : ({x}, tensor<i32>) -> {bounded}
      %r0 = stablehlo.get_dimension_size %y, dim = 1 : ({bounded}) -> tensor<i32>"""
    yield Case("stablehlo.set_dimension_size", x, I32[()], lambda x: 5, body=body)


def sources(t):
    x, one = t[3, 12], {"b": "true", "f": "1.0", "c": "(1.0, 0.0)", "q": "8"}.get(t.kind, "1")
    stored = Element("i8")[3, 12] if t.kind == "q" else x
    for dialect in ("stablehlo", "chlo"):
        yield Case(f"{dialect}.constant", [], x, lambda: 1, f"value = dense<{one}> : {stored}")
    number = {"b": "true", "c": f"#complex.number<:{t.real.name} 1.0, 0.0>"}.get(t.kind)
    if t.kind != "q":
        yield Case(
            "chlo.constant_like", x, x, lambda x: 1, f"value = {number or f'{one} : {t.name}'}"
        )
    yield Case("stablehlo.iota", [], t[2, 300], lambda: np.arange(300), "iota_dimension = 1")
    yield Case(
        "stablehlo.dynamic_iota",
        constant([3, 12]),
        x,
        lambda _: np.arange(12),
        "iota_dimension = 1",
    )
    # test_random.py has the values of these.
    yield Case(
        "stablehlo.rng",
        [t[()].of(0), t[()].of(1), constant([3, 12])],
        x,
        None,
        "rng_distribution = #stablehlo<rng_distribution UNIFORM>",
    )
    yield Case(
        "stablehlo.rng_bit_generator",
        U64[2],
        [U64[2], x],
        None,
        "rng_algorithm = #stablehlo<rng_algorithm THREE_FRY>",
    )


def indexing(t):
    x, rows = t[5, 12], I32[3].of([4, 0, 4])
    numbers = "dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>"
    yield Case(
        "stablehlo.gather",
        [x, rows],
        t[3, 12],
        lambda x, i: x[i],
        f"{numbers}, {dims(slice_sizes=[1, 12])}",
    )
    yield Case(
        "stablehlo.dynamic_gather",
        [x, rows, constant([1, 12])],
        t[3, 12],
        lambda x, i, _: x[i],
        numbers,
    )
    yield Case(
        "stablehlo.torch_index_select",
        [x, rows],
        t[3, 12],
        lambda x, i: x[i],
        "dim = 0, batch_dims = 0",
    )

    def scatter(x, i, updates):
        np.maximum.at(x, i, updates)
        return x

    numbers = "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>"
    yield Case("stablehlo.scatter", [x, rows, t[3, 12]], x, scatter, numbers, reducer("maximum", t))
    if t.kind in "iu":
        numbers = "dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>"
        yield Case(
            "stablehlo.gather",
            [F32[200], t[20]],
            F32[20],
            lambda x, i: x[np.clip(i, 0, 199)],
            f"{numbers}, {dims(slice_sizes=[1])}",
        )


def reductions(t):
    x, greatest, add, zero = t[11, 20], reducer("maximum", t), reducer("add", t), t[()].of(0)
    for axis, result in enumerate([t[20], t[11]]):
        along = dims(dimensions=[axis])
        yield Case(
            "stablehlo.reduce",
            [x, lowest(t)],
            result,
            lambda x, _, d=axis: x.max(d),
            along,
            greatest,
        )
        yield Case(
            "stablehlo.reduce",
            [addends(t, 11, 20), zero],
            result,
            lambda x, z, d=axis: x.sum(d) + z,
            along,
            add,
        )

    def pool(x, init):
        return sliding_window_view(np.pad(x, [(0, 0), (1, 0)], constant_values=init), 3, 1)[
            :, ::2
        ].max(2)

    window = (
        dims(window_dimensions=[1, 3], window_strides=[1, 2])
        + ", padding = dense<[[0, 0], [1, 0]]> : tensor<2x2xi64>"
    )
    yield Case("stablehlo.reduce_window", [x, lowest(t)], t[11, 10], pool, window, greatest)
    window = (
        dims(window_dimensions=[1, 20]) + ", padding = dense<[[0, 0], [19, 0]]> : tensor<2x2xi64>"
    )
    yield Case(
        "stablehlo.reduce_window",
        [x, lowest(t)],
        x,
        lambda x, _: np.maximum.accumulate(x, 1),
        window,
        greatest,
    )

    def unpool(x, source, init):
        first = x[:, ::2] >= x[:, 1::2]
        return np.where(np.stack([first, ~first], 2), source[..., None], init).reshape(x.shape)

    window = dims(window_dimensions=[1, 2], window_strides=[1, 2])
    yield Case(
        "stablehlo.select_and_scatter",
        [x, t[11, 10], lowest(t)],
        x,
        unpool,
        window,
        f"{comparator('GE', t)}, {greatest}",
    )
    yield Case("stablehlo.map", [x, x], x, np.maximum, dims(dimensions=[0, 1]), greatest)
    step = f"""{{ ^bb0(%x: {t[20]}, %c: {t[20]}):
      %y = stablehlo.maximum %x, %c : {t[20]}
      stablehlo.return %y, %y : {t[20]}, {t[20]} }}"""
    sizes = "dimension = 0, operandSegmentSizes = array<i32: 1, 1>, resultSegmentSizes = array<i32: 1, 1>"
    yield Case(
        "chlo.scan",
        [x, t[20].of(lowest(t).values)],
        [x, t[20]],
        lambda x, _: (np.maximum.accumulate(x), x.max(0)),
        sizes,
        step,
    )


def ordering(t):
    x, tags = t[3, 40], I32[3, 40].of(np.arange(40))
    yield Case(
        "stablehlo.sort",
        [x, tags],
        [x, tags],
        lambda x, _: (np.sort(x), np.argsort(x, stable=True)),
        "dimension = 1, is_stable = true",
        comparator("LT", t, I32),
    )

    def top(x, *_):
        order = 39 - np.argsort(x[:, ::-1], stable=True)[:, :-6:-1]
        return np.take_along_axis(x, order, 1), order

    results = [t[3, 5], I32[3, 5]]
    yield Case("chlo.top_k", x, results, top, "k = 5")
    yield Case("@mhlo.topk", x, results, top, "mhlo.attributes = {k = 5}")
    greater = f"""func.func private @helper(%x: {t[()]}, %y: {t[()]}, %i: tensor<i32>, %j: tensor<i32>) -> tensor<i1> {{
      %p = stablehlo.compare GT, %x, %y : ({t[()]}, {t[()]}) -> tensor<i1>
      return %p : tensor<i1> }}"""
    config = "called_computations = [@helper], mhlo.backend_config = {reduction_dim = 1, top_k = 5}"
    yield Case(
        "@ApproxTopK", [x, tags, lowest(t), I32[()]], results, top, config, declarations=greater
    )


def convolve(x, w, *_):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    return np.einsum("bihwyx,oiyx->bohw", sliding_window_view(padded, (3, 3), (2, 3)), w)


def products(t):
    s = t.whole
    numbers = "dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>"
    for m, n in [(7, 19), (1, 19), (2, 2)]:
        yield Case("stablehlo.dot_general", [s[m, 3], t[n, 3]], s[m, n], np.inner, numbers)
    if t.kind in "iuf" and t.bits < 32:
        wide = {"i": I32, "u": U32, "f": F32}[t.kind]
        yield Case("stablehlo.dot_general", [t[7, 5], t[19, 5]], wide[7, 19], np.inner, numbers)
    factors = [t[7, 3], t[3, 19]]
    yield Case("stablehlo.dot", [s[7, 3], t[3, 19]], s[7, 19], np.matmul)
    diagonal = [t[3], I32[4].of([0, 1, 2, 3]), I32[3].of([0, 1, 2]), t[3, 19]]
    yield Case("@cpu_csr_sparse_dense_ffi", diagonal, t[3, 19], lambda d, i, j, x: d[:, None] * x)
    yield Case("stablehlo.einsum", factors, t[7, 19], np.matmul, 'einsum_config = "ab,bc->ac"')
    yield Case(
        "stablehlo.unary_einsum", t[19, 2], t[19], lambda x: x.sum(1), 'einsum_config = "ab->a"'
    )
    numbers = "ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>"
    yield Case(
        "chlo.ragged_dot",
        [t[7, 3], t[2, 3, 9], I32[2].of([3, 4])],
        t[7, 9],
        lambda x, w, _: np.vstack([x[:3] @ w[0], x[3:] @ w[1]]),
        numbers,
    )

    numbers = "dimension_numbers = #stablehlo.conv<[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]>, batch_group_count = 1, feature_group_count = "
    padding = ", padding = dense<1> : tensor<2x2xi64>"
    x, w, y = s[1, 2, 4, 5], t[9, 2, 3, 3], s[1, 9, 4, 5]
    yield Case("stablehlo.convolution", [x, w], y, convolve, f"{numbers}1{padding}")
    yield Case(
        "stablehlo.dynamic_conv", [x, w, constant([[1, 1], [1, 1]])], y, convolve, f"{numbers}1"
    )
    yield Case(
        "stablehlo.convolution",
        [y, t[9, 1, 3, 3]],
        y,
        lambda x, w: convolve(x, np.where(np.eye(9)[..., None, None], w, np.zeros_like(w))),
        f"{numbers}9{padding}",
    )


def batch_norms(t):
    x, features, config = t[40, 3], t[3], "epsilon = 0.25 : f32, feature_index = 1"
    variance = features.of([0.5, 1, 2])

    def normalize(x, scale, offset, mean, variance):
        return (x - mean) / np.sqrt(variance + 0.25) * scale + offset

    def train(x, scale, offset):
        return normalize(x, scale, offset, x.mean(0), x.var(0)), x.mean(0), x.var(0)

    def differentiate(x, scale, mean, variance, g):
        n = normalize(x, 1, 0, mean, variance)
        dx = normalize(g - n * (g * n).mean(0), scale, 0, g.mean(0), variance)
        return dx, (g * n).sum(0), g.sum(0)

    three = [x, features, features]
    yield Case(
        "stablehlo.batch_norm_inference",
        [*three, features, variance],
        x,
        normalize,
        config,
        steps=8,
    )
    yield Case("stablehlo.batch_norm_training", three, three, train, config, steps=8)
    yield Case(
        "stablehlo.batch_norm_grad", [*three, variance, x], three, differentiate, config, steps=8
    )


def matrices(t):
    a, b = t[3, 3].of([[4, 2, 1], [2, 2, 1], [1, 1, 4]]), t[3, 5]
    yield Case("stablehlo.cholesky", a, a, np.linalg.cholesky, "lower = true", steps=4)
    config = "left_side = true, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>"
    yield Case(
        "stablehlo.triangular_solve",
        [a, b],
        b,
        lambda a, b: np.linalg.solve(np.tril(a), b),
        config,
        steps=4,
    )
    config = f"fft_type = #stablehlo<fft_type {'FFT' if t.kind == 'c' else 'RFFT'}>, {dims(fft_length=[12])}"
    if t.kind == "c":
        yield Case("stablehlo.fft", t[3, 12], t[3, 12], np.fft.fft, config, steps=8)
    elif t.name in ("f32", "f64"):
        yield Case(
            "stablehlo.fft",
            t[3, 12],
            Element(f"complex<{t.name}>")[3, 7],
            np.fft.rfft,
            config,
            steps=8,
        )
    # test_factorizations.py and test_lapack.py have the values of these.
    yield Case("@Qr", a, [a, t[3]], None)
    yield Case("@ProductOfElementaryHouseholderReflectors", [a, t[3]], a, None)
    yield Case("@LuDecomposition", a, [a, I32[3], I32[3]], None)
    yield Case("@Eigh", a, [a, t.real[3]], None, 'backend_config = "1,1,100,1e-6"')

    def layouts(*orders):
        return joined(f"dense<{order}> : tensor<{len(order)}xindex>" for order in orders)

    config = f"api_version = 4 : i32, backend_config = {{}}, operand_layouts = [{layouts([0], [0], [0], [0, 1])}], result_layouts = [{layouts([0, 1])}]"
    yield Case("@tridiagonal_solve_perturbed_ffi", [t[3], t[3], t[3], b], b, None, config)


def bitcasts(t):
    if t.kind == "c":
        pieces, whole = Element("complex<f32>")[20, 2], Element("complex<f64>")[20]
        if t.bits == 64:
            yield Case(
                "stablehlo.bitcast_convert",
                pieces,
                whole,
                lambda x: x.astype("c8").view("c16")[:, 0],
            )
        else:
            yield Case(
                "stablehlo.bitcast_convert", whole, pieces, lambda x: x.view("c8").reshape(20, 2)
            )
        return
    for other in map(Element, ["i1", "ui2", "ui8", "ui64"]):
        if t.bits % other.bits == 0 or other.bits % t.bits == 0:
            yield bitcast(t, other)
            yield bitcast(other, t)


def bitcast(source, target):
    def shape(a, b):
        return (12, b.bits // a.bits) if a.bits < b.bits else (12,)

    def model(x):
        words = source.encode(x).view(f"u{source.dtype.itemsize}").astype(np.uint64)
        bits = words[..., None] >> np.arange(source.bits, dtype=np.uint64) & 1
        bits = bits.reshape(*shape(target, source), target.bits)
        words = (bits << np.arange(target.bits, dtype=np.uint64)).sum(-1)
        return target.decode(words.astype(f"u{target.dtype.itemsize}").view(target.dtype))

    return Case(
        "stablehlo.bitcast_convert",
        source[shape(source, target)],
        target[shape(target, source)],
        model,
    )


def same(x):
    return x


def control(t):
    x, token = t[3, 12], "!stablehlo.token"
    branches = joined(f"{{ stablehlo.return %a{i} : {x} }}" for i in (1, 2))
    for op, selector in [("if", I1[()].of(False)), ("case", I32[()].of(1))]:
        body = f'%r0 = "stablehlo.{op}"(%a0) ({branches}) : ({selector}) -> {x}'
        yield Case(f"stablehlo.{op}", [selector, x, x], x, lambda _, x, y: y, body=body)
    yield Case("stablehlo.return", [selector, x, x], x, lambda _, x, y: y, body=body)
    body = f"""%_, %r0, %r1 = stablehlo.while(%p = %a0, %x = %a1, %y = %a2) : tensor<i1>, {x}, {x}
      cond {{ stablehlo.return %p : tensor<i1> }}
      do {{ %q = stablehlo.not %p : tensor<i1>
            stablehlo.return %q, %y, %x : tensor<i1>, {x}, {x} }}"""
    yield Case(
        "stablehlo.while", [I1[()].of(True), x, x], [x, x], lambda _, x, y: (y, x), body=body
    )
    body = f"""%t = stablehlo.tuple %a0 : tuple<{x}>
      %r0 = stablehlo.get_tuple_element %t[0] : (tuple<{x}>) -> {x}"""
    for op in ("tuple", "get_tuple_element"):
        yield Case(f"stablehlo.{op}", x, x, same, body=body)
    for op in (
        "stablehlo.optimization_barrier",
        "@Sharding",
        "@LayoutConstraint",
        "@annotate_device_placement",
        "@SPMDFullToShardShape",
        "@SPMDShardToFullShape",
        "@xla.sdy.FuncResultSharding",
        "@xla.sdy.GlobalToLocalShape",
        "@xla.sdy.LocalToGlobalShape",
    ):
        yield Case(op, x, x, same)
    for op in ("@control_dep", "@dce_sink", "@xla.sdy.ShardingGroup"):
        yield Case(op, x, [], None, "has_side_effect = true")
    yield Case("@AllocateBuffer", [], x, None)
    yield Case("stablehlo.custom_call", x, x, same, 'call_target_name = "Sharding"')
    helper = f"func.func private @helper(%x: {x}) -> {x} {{ return %x : {x} }}"
    yield Case(
        "stablehlo.composite",
        x,
        x,
        same,
        'name = "my.op", decomposition = @helper',
        declarations=helper,
    )
    body = f"%t = stablehlo.create_token : {token}\n%u = stablehlo.after_all %t : {token}"
    for op in ("create_token", "after_all"):
        yield Case(f"stablehlo.{op}", [], [], None, body=body)


def communication(t):
    x, alone, token = t[3, 12], "replica_groups = dense<0> : tensor<1x1xi64>", "!stablehlo.token"
    for op, attributes in {
        "all_gather": f"{alone}, all_gather_dim = 1",
        "all_to_all": f"{alone}, split_dimension = 1, concat_dimension = 1, split_count = 1",
        "collective_broadcast": alone,
        "collective_permute": "source_target_pairs = dense<0> : tensor<1x2xi64>",
        "cross-replica-sum": alone,
    }.items():
        yield Case(f"stablehlo.{op}", x, x, same, attributes)
    for op, more in {
        "all_reduce": "",
        "collective_reduce": "",
        "reduce_scatter": ", scatter_dimension = 1",
    }.items():
        yield Case(f"stablehlo.{op}", x, x, same, alone + more, reducer("add", t))
    add = f"""func.func private @helper(%x: {t[()]}, %y: {t[()]}) -> {t[()]} {{
      %0 = stablehlo.add %x, %y : {t[()]}
      return %0 : {t[()]} }}"""
    groups = {"replica_groups": [[0]]}
    for op, config in {
        "all-gather": groups | {"all_gather_dimension": 1},
        "all-reduce": groups,
        "all-to-all": groups | {"split_dimension": 1, "concat_dimension": 1, "split_count": 1},
        "collective-permute": {"permutation": [[0, 0]]},
        "reduce-scatter": groups | {"scatter_dimension": 1},
    }.items():
        text = json.dumps(json.dumps(config))
        notes = f"mhlo.frontend_attributes = {{async_collective_config = {text}}}"
        if "reduce" in op:
            notes += ", called_computations = [@helper]"
        yield Case(f"@{op}-start", x, x, same, notes, declarations=add * ("reduce" in op))
        yield Case(f"@{op}-done", x, x, same)
    for op in ("replica_id", "partition_id"):
        yield Case(f"stablehlo.{op}", [], U32[()], lambda: 0)
    work = region([x], f"%y = stablehlo.slice %x0 [0:3, 0:6] : ({x}) -> {t[3, 6]}", returns=t[3, 6])
    body = f"""%f = "stablehlo.async_start"(%a0) ({work}) : ({x}) -> !stablehlo.future<{t[3, 6]}>
      %r0 = "stablehlo.async_done"(%f) : (!stablehlo.future<{t[3, 6]}>) -> {t[3, 6]}"""
    for op in ("async_start", "async_done"):
        yield Case(f"stablehlo.{op}", x, t[3, 6], lambda x: x[:, :6], body=body)
    start = f"%t = stablehlo.create_token : {token}\n"
    channel = "{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>}"
    for out, into, attributes in [("send", "recv", channel), ("outfeed", "infeed", "")]:
        body = f'%u = "stablehlo.{out}"(%a0, %t) {attributes} : ({x}, {token}) -> {token}'
        yield Case(f"stablehlo.{out}", x, [], None, body=start + body)
        body = f'%r0, %u = "stablehlo.{into}"(%t) {attributes} : ({token}) -> ({x}, {token})'
        yield Case(f"stablehlo.{into}", [], x, None, body=start + body)


FAMILIES = [
    elementwise,
    movement,
    sources,
    indexing,
    reductions,
    ordering,
    products,
    batch_norms,
    matrices,
    bitcasts,
    control,
    communication,
]


def get_cases(t):
    return [case for family in FAMILIES for case in family(t)]
