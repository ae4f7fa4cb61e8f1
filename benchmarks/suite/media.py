"""Graphics, images, sound and codes."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from suite.layers import normal
from suite.registry import Program, Rng, Tree, workload


@workload("fields")
def ray_tracer(rng: Rng) -> Program:
    def trace(centres: Array, colours: Array, direction: Array) -> Array:
        def bounce(_: object, ray: Tree) -> Tree:
            origin, direction, weight, seen = ray
            along = (centres - origin) @ direction
            depth = along**2 - jnp.sum((centres - origin) ** 2, -1) + 0.5
            distance = along - jnp.sqrt(jnp.abs(depth))
            distance = jnp.where((depth > 0) & (distance > 1e-2), distance, 1e3)
            nearest = distance.argmin()
            point = origin + distance[nearest] * direction
            outward = (point - centres[nearest]) / jnp.linalg.norm(point - centres[nearest])
            weight *= jnp.where(distance[nearest] < 1e3, 0.3, 0)
            seen += weight * colours[nearest] * jnp.maximum(-outward @ direction, 0)
            return point, direction - 2 * (direction @ outward) * outward, weight, seen

        start = jnp.zeros(3), direction / jnp.linalg.norm(direction), 1.0, jnp.zeros(3)
        return lax.fori_loop(0, 3, bounce, start)[3]

    def render(centres: Array, colours: Array) -> Array:
        x, y = jnp.meshgrid(jnp.linspace(-1, 1, 320), jnp.linspace(-0.75, 0.75, 240))
        rays = jnp.stack([x, y, jnp.ones_like(x)], -1)
        return jnp.vectorize(trace, excluded=(0, 1), signature="(d)->(d)")(centres, colours, rays)

    return render, (normal(rng, 11, 3, scale=2) + np.array([0, 0, 6], "f"), abs(normal(rng, 11, 3)))


@workload("fields")
def camera_pipeline(rng: Rng) -> Program:
    """From a Bayer mosaic to colours, through a bilateral filter and a tone curve."""

    def develop(raw: Array, matrix: Array) -> Array:
        x = raw.astype(jnp.float32) / 4095
        x = jnp.stack([x[::2, ::2], (x[::2, 1::2] + x[1::2, ::2]) / 2, x[1::2, 1::2]], -1)
        padded = jnp.pad(x, ((2, 2), (2, 2), (0, 0)), "edge")
        total, weights = jnp.zeros_like(x), jnp.zeros_like(x[..., :1])
        for i, j in np.ndindex(5, 5):
            other = padded[i : i + x.shape[0], j : j + x.shape[1]]
            unlike = jnp.sum((other - x) ** 2, -1, keepdims=True)
            weight = jnp.exp(-8 * unlike - ((i - 2) ** 2 + (j - 2) ** 2) / 4)
            total, weights = total + weight * other, weights + weight
        return jnp.clip(total / weights @ matrix, 0, 1) ** (1 / 2.2)

    matrix = np.eye(3, dtype=np.float32) + normal(rng, 3, 3, scale=0.1)
    return develop, (rng.integers(0, 4096, (720, 1080), dtype=np.uint16), matrix)


@workload("fields")
def equalizer(rng: Rng) -> Program:
    """A cascade of biquad filters on each channel."""

    def section(x: Array, c: Array) -> Tree:
        def sample(state: Array, x: Array) -> Tree:
            y = c[0] * x + state[0]
            return jnp.array([c[1] * x - c[3] * y + state[1], c[2] * x - c[4] * y]), y

        return lax.scan(sample, jnp.zeros(2), x)[1], None

    def cascade(sections: Array, x: Array) -> Array:
        return lax.scan(section, x, sections)[0]

    sections = rng.uniform(0.1, 0.6, (6, 5)).astype(np.float32)
    return jax.vmap(cascade, (None, 0)), (sections, normal(rng, 6, 44100))


@workload("fields")
def tomography(rng: Rng) -> Program:
    """Filtered back projection."""

    def reconstruct(views: Array, angles: Array) -> Array:
        bins = views.shape[1]
        views = jnp.fft.irfft(jnp.fft.rfft(views) * jnp.fft.rfftfreq(bins), bins)
        x, y = jnp.mgrid[-100:100, -100:100]

        def smear(view: Array, angle: Array) -> Array:
            at = x * jnp.cos(angle) + y * jnp.sin(angle) + bins / 2
            return jax.scipy.ndimage.map_coordinates(view, [at], 1)

        return jax.vmap(smear)(views, angles).sum(0)

    return reconstruct, (normal(rng, 90, 290), np.linspace(0, np.pi, 90, dtype=np.float32))


@workload("fields")
def parity_check_decoder(rng: Rng) -> Program:
    """Min-sum belief propagation for a low-density code."""
    bits, checks, degree = 1944, 972, 6

    def decode(edges: Array, received: Array) -> Array:
        def beliefs(messages: Array) -> Array:
            return received.at[edges].add(messages)

        def step(_: object, messages: Array) -> Array:
            incoming = beliefs(messages)[edges] - messages
            size, sign = jnp.abs(incoming), jnp.where(incoming < 0, -1, 1)
            least = jnp.sort(size, -1)
            others = jnp.where(size == least[:, :1], least[:, 1:2], least[:, :1])
            return sign.prod(-1, keepdims=True) * sign * jnp.maximum(others - 1, 0)

        return beliefs(lax.fori_loop(0, 10, step, jnp.zeros(edges.shape, received.dtype))) < 0

    edges = rng.permutation(checks * degree).astype(np.int32).reshape(checks, degree) % bits
    received = np.round(8 + normal(rng, 12, bits, scale=6)).astype(np.int32)
    return jax.vmap(decode, (None, 0)), (edges, received)


@workload("fields")
def object_detection(rng: Rng) -> Program:
    """Decodes boxes, keeps the best, and suppresses those that overlap a better one."""

    def detect(anchors: Array, offsets: Array, logits: Array) -> Tree:
        scores, best = lax.top_k(logits.max(-1), 400)
        centre = anchors[best, :2] + offsets[best, :2] * anchors[best, 2:]
        size = anchors[best, 2:] * jnp.exp(offsets[best, 2:])
        low, high, area = centre - size / 2, centre + size / 2, size.prod(-1)
        sides = jnp.minimum(high[:, None], high) - jnp.maximum(low[:, None], low)
        common = jnp.maximum(sides, 0).prod(-1)
        clash = jnp.triu(common > 0.4 * (area[:, None] + area - common), 1)
        keep = lax.fori_loop(0, 400, lambda i, keep: keep & ~(clash[i] & keep[i]), scores > 0)
        return jnp.hstack([low, high]), logits[best].argmax(-1), keep

    anchors = rng.uniform(0.1, 0.9, (8400, 4)).astype(np.float32)
    found = normal(rng, 4, 8400, 4, scale=0.1), normal(rng, 4, 8400, 80)
    return jax.vmap(detect, (None, 0, 0)), (anchors, *found)
