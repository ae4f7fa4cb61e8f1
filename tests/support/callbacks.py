import jax
import jax.numpy as jnp
import numpy as np

NARROW_TYPES = [jnp.int2, jnp.uint2, jnp.int4, jnp.uint4, jnp.float4_e2m1fn]


def check_narrow_callback(jit, dtype):
    """A callback gets every value of `dtype`, in an odd number of elements, and gives them back."""
    bits = (jnp.finfo if dtype == jnp.float4_e2m1fn else jnp.iinfo)(dtype).bits
    values = (np.arange(21, dtype=np.uint8) % 2**bits).view(dtype).reshape(3, 7)
    seen = []

    def turn(narrow, scalar):
        seen.append(np.asarray(narrow))
        return seen[-1].T, scalar

    def function(wide):
        narrow = wide.astype(dtype)
        turned, scalar = jax.pure_callback(turn, (narrow.T, narrow[0, 3]), narrow, narrow[0, 3])
        return turned, turned.astype(np.float32), scalar.astype(np.float32)

    wide = values.astype(np.float32)
    turned, widened, scalar = map(np.asarray, jit(function)(wide))
    assert [(array.dtype, array.tobytes()) for array in seen] == [(dtype, values.tobytes())]
    assert (turned.dtype, turned.tobytes()) == (dtype, values.T.tobytes())
    assert widened.tolist() == wide.T.tolist() and scalar == wide[0, 3]
