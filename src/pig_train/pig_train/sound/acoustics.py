"""Rooms, microphones and machines, made up. Every class passes through the same ones."""

import numpy as np
import soxr
from scipy import fft, signal

from pig_audio.features import SAMPLE_RATE


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples)))) + 1e-9


def at_level(samples: np.ndarray, level_db: float = 0) -> np.ndarray:
    return (samples * (10 ** (level_db / 20) / rms(samples))).astype(np.float32)


def _seconds(count: int) -> np.ndarray:
    return np.arange(count, dtype=np.float32) / SAMPLE_RATE


def equalise(samples: np.ndarray, rng: np.random.Generator, spread_db: float = 4) -> np.ndarray:
    """A random tilt and random bumps, and now and then no bass or no treble."""
    knots = np.array([0, 120, 250, 450, 750, 1100, 1600, 2200, 3000, 4000])
    gains = rng.normal(0, spread_db, 10) + rng.normal(0, 1.5 * spread_db) * np.linspace(-1, 1, 10)
    if rng.random() < 0.2:
        gains[:3] -= rng.uniform(0, 1) * np.array([40, 25, 10])
    if rng.random() < 0.1:
        gains[-2:] -= rng.uniform(0, 1) * np.array([8, 30])
    size = fft.next_fast_len(len(samples) + 200, real=True)
    curve = 10 ** (np.interp(fft.rfftfreq(size, 1 / SAMPLE_RATE), knots, gains) / 20)
    return np.asarray(
        fft.irfft(fft.rfft(samples, size) * curve.astype(np.float32), size)[: len(samples)]
    )


def echo(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    decay_s = rng.uniform(0.15, 1.3)
    time = _seconds(int(0.6 * decay_s * SAMPLE_RATE))
    response = rng.standard_normal(len(time), np.float32) * 10 ** (-3 * time / decay_s)
    response *= 10 ** (rng.uniform(-12, 8) / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(signal.fftconvolve(samples, response), np.float32)


def dry_out(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sharpen the envelope, which shortens the echo that a recording came with."""
    level = np.sqrt(np.maximum(signal.fftconvolve(samples**2, np.hanning(320), "same"), 1e-12))
    return np.asarray(samples * (level / level.max()) ** rng.uniform(0.3, 1.5), np.float32)


def change_speed(samples: np.ndarray, factor: float) -> np.ndarray:
    """Pitch and tempo together. The rough resampler leaves no telltale empty band at the top."""
    return np.asarray(soxr.resample(samples.astype(np.float32), factor, 1, "QQ"))


def change_tempo(samples: np.ndarray, factor: float) -> np.ndarray:
    """Tempo alone, by overlapping grains of 40 ms."""
    grain = 320
    starts = np.arange(0, len(samples) + grain // 2, factor * grain / 2).astype(int)
    padded = np.pad(samples, (grain // 2, grain + 1))
    grains = padded[starts[:, None] + np.arange(grain)] * np.sin(np.linspace(0, np.pi, grain))
    return np.asarray(grains[:-1, grain // 2 :] + grains[1:, : grain // 2], np.float32).ravel()


def fan(count: int, rng: np.random.Generator) -> np.ndarray:
    """Coloured noise, often with a hum and a flutter."""
    noise = rng.standard_normal(count, np.float32)
    if rng.random() < 0.2:
        return noise
    noise = at_level(equalise(signal.lfilter([1], [1, -rng.uniform(0, 0.97)], noise), rng, 3))
    time = _seconds(count)
    if rng.random() < 0.5:
        pitch = rng.uniform(45, 300)
        for harmonic in range(1, rng.integers(2, 5)):
            noise += rng.uniform(0, 0.8) * np.sin(np.float32(2 * np.pi * pitch * harmonic) * time)
    return np.asarray(noise * (1 + rng.uniform(0, 0.2) * np.sin(rng.uniform(1, 60) * time)))


def machine(rng: np.random.Generator) -> np.ndarray:
    """A clang, a chord, a siren or beeper, or a hiss of air: loud things that are no pig."""
    time = _seconds(int(rng.uniform(0.15, 1.5) * SAMPLE_RATE))
    kind = rng.integers(5)
    if kind == 0:
        modes = rng.uniform(150, 3700, (rng.integers(2, 20), 1))
        ringing = np.sin(2 * np.pi * modes * time) * np.exp(-time * rng.uniform(3, 40, modes.shape))
        return at_level(ringing.sum(axis=0) + rng.normal(0, 2, len(time)) * np.exp(-time * 80))
    if kind == 1:
        hiss = fan(len(time), rng)
        return at_level(hiss * np.exp(-time * rng.choice([0, 60])))
    if kind == 2:
        pitches = 110 * 2 ** (rng.integers(0, 36, (rng.integers(1, 5), 1)) / 12) + 0 * time
    else:
        sweep = rng.uniform(0, 0.3) * np.sin(rng.uniform(0.5, 12) * time + rng.uniform(0, 6))
        pitches = np.exp(rng.uniform(np.log(150), np.log(2500)) + sweep * (rng.random() < 0.7))[
            None
        ]
    phase = 2 * np.pi * np.cumsum(pitches, axis=1) / SAMPLE_RATE
    dullness = rng.uniform(0.3, 2)
    tone = sum((np.sin(n * phase) * (n * pitches < 3900)).sum(0) / n**dullness for n in range(1, 9))
    return at_level(tone * np.exp(-time * rng.uniform(0, 3)))
