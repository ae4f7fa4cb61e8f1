"""Small programs for the tests of the front doors."""

import tempfile
from pathlib import Path

import tenon


def for_every_size(source, **options):
    """The one library that serves every size of a `?`. A plain call would compile for its own."""
    with tempfile.TemporaryDirectory() as folder:
        kernels = [kernel for kernel in options.get("kernels", {}).values() if type(kernel) is str]
        for file in {Path(kernel.rpartition(":")[0]) for kernel in kernels}:
            Path(folder, file.name).symlink_to(file.absolute())
        tenon.compile(source, **options).save(f"{folder}/model.so")
        return tenon.load(f"{folder}/model.so")


def binary(op="add", shape="4xf32", name="main"):
    t = f"tensor<{shape}>"
    return f"""func.func @{name}(%a: {t}, %b: {t}) -> {t} {{
  %0 = stablehlo.{op} %a, %b : {t}
  return %0 : {t}
}}
"""


def identity(*shapes):
    types = ", ".join(f"tensor<{shape}>" for shape in shapes)
    arguments = ", ".join(f"%a{i}: tensor<{shape}>" for i, shape in enumerate(shapes))
    values = ", ".join(f"%a{i}" for i in range(len(shapes)))
    returned = f"{values} : {types}" if shapes else ""
    return f"func.func @main({arguments}) -> ({types}) {{\n  return {returned}\n}}\n"


UNKNOWN_CALL = """func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.custom_call @nobody.knows(%a) : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
"""

# MLIR's name and NumPy's.
ELEMENTS = {
    "i1": "bool",
    **{f"i{n}": f"int{n}" for n in (2, 4, 8, 16, 32, 64)},
    **{f"ui{n}": f"uint{n}" for n in (2, 4, 8, 16, 32, 64)},
    **{f"f{n}": f"float{n}" for n in (16, 32, 64)},
    "bf16": "bfloat16",
    "f4E2M1FN": "float4_e2m1fn",
    **{f"f6{x}": f"float6_{x.lower()}" for x in ("E2M3FN", "E3M2FN")},
    **{
        f"f8{x}": f"float8_{x.lower()}"
        for x in "E3M4 E4M3 E4M3FN E4M3FNUZ E4M3B11FNUZ E5M2 E5M2FNUZ E8M0FNU".split()
    },
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}


def composite(body, shape="4xf32", name="my.op", attributes=""):
    """A program of one composite, whose decomposition computes %y from %x. `T` is their type."""
    return f"""func.func @main(%x: T) -> T {{
  %y = stablehlo.composite "{name}" %x {{decomposition = @plain{attributes}}} : (T) -> T
  return %y : T
}}
func.func private @plain(%x: T) -> T {{
  {body}
  return %y : T
}}
""".replace("T", f"tensor<{shape}>")


# A rectifier whose composite takes its dimension as an operand, as in a symbolic export.
SYMBOLIC_RELU = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %y = stablehlo.composite "my.op" %n, %x {decomposition = @plain} : (tensor<i32>, tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func private @plain(%n: tensor<i32> {jax.global_constant = "n"}, %x: tensor<?xf32>) -> tensor<?xf32> {
  %shape = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %zeros = stablehlo.dynamic_broadcast_in_dim %zero, %shape, dims = [] : (tensor<f32>, tensor<1xi32>) -> tensor<?xf32>
  %y = stablehlo.maximum %x, %zeros : tensor<?xf32>
  return %y : tensor<?xf32>
}
"""
