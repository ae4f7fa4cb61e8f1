"""Calls of LAPACK targets that JAX would not write."""

import jaxlib.lapack
import numpy as np
import pytest

import tenon
from tests.support.programs import for_every_size


def flags(**letters):
    return ", ".join(f"{name} = {ord(letter)} : ui8" for name, letter in letters.items())


def program(target, operands, results, attributes="", column_major=True, more=""):
    """A call with the layouts that JAX would give it. Types are written as `2x2xf32`."""

    def get_rank(name):
        return name.replace("complex", "").count("x")

    def layouts(names):
        orders = [list(reversed(range(get_rank(name)))) for name in names]
        for order in orders:
            if column_major and len(order) == max(2, *map(get_rank, operands)):
                order[:2] = order[1::-1]
        return ", ".join(f"dense<{order or ''}> : tensor<{len(order)}xindex>" for order in orders)

    def types(names):
        return ", ".join(f"tensor<{name}>" for name in names)

    operands, results = operands.split(), results.split()
    values = [f"%a{i}" for i in range(len(operands))]
    arguments = ", ".join(f"%a{i}: tensor<{name}>" for i, name in enumerate(operands))
    return f"""func.func @main({arguments}) -> ({types(results)}) {{
  %r:{len(results)} = stablehlo.custom_call @{target}({", ".join(values)}) {{
    mhlo.backend_config = {{{attributes}}}, {more}
    operand_layouts = [{layouts(operands)}], result_layouts = [{layouts(results)}]
  }} : ({types(operands)}) -> ({types(results)})
  return {", ".join(f"%r#{i}" for i in range(len(results)))} : {types(results)}
}}"""


def syevd(operands="3x3xf32", results="3x3xf32 3xf32 i32", attributes=None, **options):
    attributes = flags(mode="V", uplo="L") if attributes is None else attributes
    return program("lapack_ssyevd_ffi", operands, results, attributes, **options)


def gesdd(operand, results, mode):
    return program("lapack_sgesdd_ffi", operand, f"{operand} {results} i32", flags(mode=mode))


def gehrd(low, high, operand="3x3xf32"):
    bounds = f"low = {low} : i32, high = {high} : i32"
    return program("lapack_sgehrd_ffi", operand, "3x3xf32 2xf32 i32", bounds)


def alias(result, operand):
    fields = f"output_tuple_indices = [{result}], operand_index = {operand}"
    alias = f"#stablehlo.output_operand_alias<{fields}, operand_tuple_indices = []>"
    return f"output_operand_aliases = [{alias}],"


BANDS = "3xf32 3xf32 3xf32 3x1xf32"
REFUSALS = [
    (syevd("3x3xf32 3x3xf32"), r"1 operand\(s\), found 2"),
    (syevd(results="3x3xf32 3xf32"), r"3 result\(s\), found 2"),
    (syevd("3xf32"), "rank 2 or more, found rank 1"),
    (syevd("3x4xf32"), r"operand 0 \(a\) to be tensor<3x3xf32>, found tensor<3x4xf32>"),
    (syevd("3x3xf64"), r"operand 0 \(a\) to have elements of type f32"),
    (syevd(results="3x3xf32 2xf32 i32"), r"result 1 \(values\) to be tensor<3xf32>"),
    (syevd(results="3x3xf32 3xf32 i8"), r"result 2 \(info\) to have elements of type i32"),
    (syevd("2x3x3xf32", "2x3x3xf32 2x3xf32 i32"), r"\(info\) to be tensor<2xi32>"),
    (syevd(attributes=flags(mode="V")), "attribute 'uplo' of type ui8"),
    (syevd(attributes="mode = 86 : i32, uplo = 76 : ui8"), "attribute 'mode' of type ui8"),
    (syevd(attributes=flags(mode="V", uplo="\0")), "letter in 'LU', found 0"),
    (syevd(attributes=flags(mode="V", uplo="L", side="L")), "no attribute 'side'"),
    (syevd(column_major=False), r"operand 0 to have the layout dense<\[0, 1\]>"),
    (syevd(more="indices_of_shape_operands = dense<7> : tensor<3xi64>,"), "shape_operands"),
    (syevd("40000x40000xf32", "40000x40000xf32 40000xf32 i32"), "too large for LAPACK"),
    (gesdd("5x3xf32", "3xf32 5x3xf32 3x3xf32", "A"), r"\(u\) to be tensor<5x5xf32>"),
    (gesdd("5x3xf32", "3xf32 5x3xf32 3x3xf32", "O"), "letter in 'ASN'"),
    (gesdd("4294967297x0xf32", "0xf32 0xf32 0xf32", "N"), "too large for LAPACK"),
    (gehrd(0, 3), "1 <= low <= high"),
    (gehrd(1, 4), "1 <= low <= high"),
    (
        program(
            "lapack_sgees_ffi",
            "3x3xf32",
            "3x3xf32 3x3xf32 3xf32 3xf32 i32 i32",
            flags(mode="V", sort="S"),
        ),
        "'sort' to be the code of a letter in 'N'",
    ),
    (program("lapack_sgeqp3_ffi", "3x4xf32 3xi32", "3x4xf32 4xi32 3xf32"), r"operand 1 \(jpvt\)"),
    (program("lapack_sgtsv_ffi", f"2{BANDS[1:]}", f"{BANDS} i32"), r"operand 0 \(dl\)"),
    (
        program("lapack_sgtsv_ffi", BANDS, f"{BANDS} i32", more=alias(0, 1)),
        "result 0 in the place of operand 1",
    ),
    (program("tridiagonal_solve_perturbed_ffi", "3xi32", "3xi32"), "first operand of f32"),
    (program("Eigh", "3x3xf32", "3x3xf32"), "two results"),
    (program("Eigh", "3x3xf32", "3x3xf32 3xf32"), "starts with 1 or 0"),
]


@pytest.mark.parametrize("text, reason", REFUSALS, ids=[reason for _, reason in REFUSALS])
def test_a_malformed_call_is_refused_at_its_line(text, reason):
    with pytest.raises(tenon.Error, match=f"(?s):2:.*{reason}"):
        tenon.compile(text)


def test_extents_are_checked_again_at_run_time():
    call = for_every_size(syevd("?x?xf32"))
    assert call(np.eye(3, dtype=np.float32))[1].tolist() == [1, 1, 1]
    with pytest.raises(tenon.Error, match=r"to be tensor<4x4xf32>, found tensor<3x3xf32>"):
        call(np.eye(4, dtype=np.float32))


def test_eigenvalues_alone_and_the_info_of_a_nan():
    text = syevd("2x2x2xf32", "2x2x2xf32 2x2xf32 2xi32", flags(mode="N", uplo="U"))
    a = np.float32([[[2, 1], [7, 2]], [[2, np.nan], [7, 2]]])
    given = a.copy()
    _, values, info = tenon.compile(text)(given)
    np.testing.assert_allclose(values, [[1, 3], [np.nan, np.nan]], 1e-6)
    assert info.tolist() == [0, -4]
    np.testing.assert_array_equal(given, a)


def test_results_that_are_turned_off_are_zero():
    call = tenon.compile(gesdd("2x2xf32", "2xf32 1xf32 3x5xf32", "N"))
    _, s, u, vt, info = call(np.float32([[0, 2], [3, 0]]))
    assert s.tolist() == [3, 2] and not u.any() and not vt.any() and info == 0


def test_the_full_factors_of_an_empty_matrix_are_unitary():
    call = tenon.compile(gesdd("3x0xf32", "0xf32 3x3xf32 0x0xf32", "A"))
    _, _, u, _, info = call(np.zeros((3, 0), np.float32))
    assert (u == np.eye(3)).all() and info == 0


def test_hessenberg_reduction_of_a_range():
    a = np.float32([[1, 2, 3], [0, 4, 5], [0, 6, 7]])
    reduced, tau, info = tenon.compile(gehrd(2, 3))(a)
    assert (reduced == a).all() and not tau.any() and info == 0


def test_info_is_the_first_zero_pivot_of_a_tridiagonal_system():
    call = tenon.compile(program("lapack_sgtsv_ffi", BANDS, f"{BANDS} i32"))
    zeros = np.zeros(3, np.float32)
    assert call(zeros, np.float32([1, 0, 0]), zeros, np.ones((3, 1), np.float32))[-1] == 2


def test_every_target_of_jaxlib_has_a_handler():
    def get_complaint(target):
        with pytest.raises(tenon.Error) as error:
            tenon.compile(program(target, "i1", "i1"))
        return str(error.value)

    targets = [name for name, *_ in jaxlib.lapack.registrations()["cpu"]]
    assert len(targets) > 60
    assert "declined" not in get_complaint("lapack_sunknown_ffi")
    assert [target for target in targets if "declined" not in get_complaint(target)] == []
