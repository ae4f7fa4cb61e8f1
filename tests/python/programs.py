"""Small programs for the tests of the front doors."""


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
