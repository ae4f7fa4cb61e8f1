"""Fourier transforms, of any length."""

import jax.numpy as jnp
from jax.scipy import fft, signal

from sweep.draw import WIDE, Call, Draw, family


@family("c64")
def complex_transform(d: Draw) -> Call:
    x = d.tensor(1, 2, 3, low=5e3, high=5e5)
    f, axis = d.function(jnp.fft, "fft ifft"), d.axis(x)
    return lambda x: f(x, axis=axis), x


@family(WIDE)
def real_transform(d: Draw) -> Call:
    rows, n = d.sizes(1e4, 1e6, rows=(1, 5e4), n=(4, 3e5))
    return jnp.fft.rfft, d.array(rows, n)


@family(WIDE)
def spectral_filter(d: Draw) -> Call:
    x = d.tensor(2, 3, low=5e3, high=3e5)
    gains = d.uniform(0, 1, *x.shape[:-1], x.shape[-1] // 2 + 1)
    return lambda x, gains: jnp.fft.irfftn(jnp.fft.rfftn(x) * gains, x.shape), x, gains


@family(WIDE)
def fft_convolve(d: Draw) -> Call:
    n, taps = d.size("n", 2000, 2e5), d.size("taps", 8, 2000)
    return lambda x, w: signal.fftconvolve(x, w, "same"), d.array(n), d.array(taps)


@family(WIDE)
def spectrogram(d: Draw) -> Call:
    n, segment = d.size("n", 8000, 3e5), d.size("segment", 32, 2048)
    return lambda x: jnp.abs(signal.stft(x, nperseg=segment)[2]), d.array(n)


@family(WIDE)
def cosine_transform(d: Draw) -> Call:
    x = d.tensor(2, 3, low=5e3, high=3e5)
    f, axis = d.function(fft, "dct idct"), d.axis(x)
    return lambda x: f(x, axis=axis, norm="ortho"), x
