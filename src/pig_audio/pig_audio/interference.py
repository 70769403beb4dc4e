"""Removing a DC offset and mains hum, which would hide a quiet microphone's sounds."""

from collections import deque

import numpy as np

from pig_audio.features import HIGHEST_HZ

_BIN_HZ = 10  # a probe of 0.1 s holds whole cycles of 50 and 60 Hz, so each harmonic has one bin
_PROBES = 3  # in a row; a pig's call does not hold such a pitch for that long
_HUM_SHARE = 0.97  # of a probe's power; the models hear through weaker hum
_LEAST_REPETITION = 0.3  # of its autocorrelation after one cycle, where pure hum has 0.8
_ROUNDING = 2 / 32768  # silence in 16 bits is often not quite zero
_HIGH_PASS_HZ = 30.0
_NOTCH_WIDTH_HZ = 3.0
_MAINS_WANDER = 0.002  # of its frequency, which widens the higher notches


def _has_offset(samples: np.ndarray, times_the_sound: float) -> bool:
    offset = float(samples.sum()) / len(samples)
    variance = float(samples @ samples) / len(samples) - offset**2  # several times quicker than var
    return offset**2 > max(_ROUNDING**2, times_the_sound**2 * variance)


class InterferenceFilter:
    """For one unbroken stream. Sound passes untouched until an offset or hum outweighs the rest.

    From then on it goes through a high-pass, and through a notch at each line of the hum.
    """

    def __init__(self, rate: int) -> None:
        self._rate, self._probe_length = rate, round(rate / _BIN_HZ)
        self._unprobed = np.zeros(0, np.float32)
        self._spectra: deque[np.ndarray] = deque(maxlen=_PROBES)
        self._notches_hz: list[int] = []
        self._sections: np.ndarray | None = None
        self._state = np.zeros(0)
        self._offset_probes, self._is_first = 0, True

    def apply(self, samples: np.ndarray) -> np.ndarray:
        if not len(samples):
            return samples
        if self._is_first and len(samples) >= 64 and _has_offset(samples[: self._probe_length], 3):
            self._design(samples[: self._probe_length].mean())  # so large that it need not wait
        self._is_first = False
        if not self._notches_hz:
            self._probe(samples)
        if self._sections is None:
            return samples
        from scipy.signal import sosfilt  # slow to load, and most barns never need it

        filtered, self._state = sosfilt(self._sections, samples, zi=self._state)
        return np.asarray(filtered, np.float32)

    def _probe(self, samples: np.ndarray) -> None:
        self._unprobed = np.concatenate([self._unprobed, samples])
        while len(self._unprobed) >= self._probe_length and not self._notches_hz:
            probe = self._unprobed[: self._probe_length]
            self._unprobed = self._unprobed[self._probe_length :]
            if self._may_hum(probe):
                self._spectra.append(np.abs(np.fft.rfft(probe)[: int(HIGHEST_HZ) // _BIN_HZ]) ** 2)
                self._notches_hz = self._hum_lines(50) or self._hum_lines(60)
            else:
                self._spectra.clear()
            self._offset_probes = self._offset_probes + 1 if _has_offset(probe, 1) else 0
            if self._notches_hz or (self._offset_probes >= _PROBES and self._sections is None):
                self._design(probe.mean())

    def _may_hum(self, probe: np.ndarray) -> bool:
        """Whether it repeats at all with the mains. This spares nearly every probe its FFT."""
        centred = probe - probe.sum() / len(probe)
        lags = (round(self._rate / mains_hz) for mains_hz in (50, 60))
        least = _LEAST_REPETITION * (centred @ centred)
        return any(centred[lag:] @ centred[:-lag] > least for lag in lags)

    def _hum_lines(self, mains_hz: int) -> list[int]:
        """The harmonics that stand 10 dB above their neighbours, if hum is nearly all there is."""
        step = mains_hz // _BIN_HZ
        if len(self._spectra) < _PROBES or not all(
            power[step::step].sum() > _HUM_SHARE * power[1:].sum() for power in self._spectra
        ):
            return []
        power = np.sum(self._spectra, axis=0)
        if power[step::step].argmax() > 2:  # a beep or a scream, since hum is strongest low down
            return []
        lines = np.arange(step, len(power) - 2, step)
        stands_out = power[lines] > 10 * (power[lines - 2] + power[lines + 2]) / 2
        return list(map(int, _BIN_HZ * lines[stands_out]))

    def _design(self, offset: float) -> None:
        from scipy import signal

        sections = [signal.butter(2, _HIGH_PASS_HZ, "highpass", fs=self._rate, output="sos")]
        for hz in self._notches_hz[:3] + self._notches_hz:  # the strongest lines twice
            quality = hz / (_NOTCH_WIDTH_HZ + _MAINS_WANDER * hz)
            sections.append(np.concatenate(signal.iirnotch(hz, quality, fs=self._rate))[None])
        self._sections = np.vstack(sections)
        self._state = signal.sosfilt_zi(self._sections) * offset
