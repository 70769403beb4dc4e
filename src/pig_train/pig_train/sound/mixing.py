"""Training audio with known times: real calls, varied, over real and made-up backgrounds."""

from collections.abc import Sequence

import numpy as np
import soxr

from pig_audio import simulated_room
from pig_audio.features import FRAMES_PER_S, HOP, SAMPLE_RATE
from pig_audio.vad import LEAD, TAIL
from pig_core.labels import NOISE, sound_kind
from pig_train.sound import acoustics
from pig_train.sound.acoustics import at_level
from pig_train.sound.data import Clip, envelope_db

_LONGEST_CALL = int(1.6 * SAMPLE_RATE)
_GAP_BEFORE_ONSET = 9  # frames that the detector learns to leave empty, to part a bout


class Mixer:
    def __init__(self, clips: Sequence[Clip]) -> None:
        self.classes = tuple(sorted({clip.label for clip in clips}))
        self._clips = {name: [c for c in clips if c.label == name] for name in self.classes}
        self._odds = {}
        for name, members in self._clips.items():
            # A clip with many calls counts for more; a long drone does not.
            heard = np.array([sum(call.stop - call.start for call in c.calls) for c in members])
            odds = np.ones(len(members)) if name == NOISE else np.sqrt(heard)
            self._odds[name] = odds / odds.sum()
        self._noises = self._clips.get(NOISE, [])
        self._drones = [clip for clip in self._noises if clip.steady]
        # What lies before the first call is that room's own hum. Laid under every class, it
        # stops being a clue to the class that was recorded there.
        leads = (c.samples[: max(0, c.calls[0].start - 3 * HOP)] for c in clips if c.label != NOISE)
        self._hums = [lead for lead in leads if len(lead) > SAMPLE_RATE // 5 and lead.std() > 1e-5]

    def pick_label(self, rng: np.random.Generator, noise_share: float) -> str:
        """Noise is the most varied class by far, so it gets its own share."""
        pigs = [name for name in self.classes if name != NOISE]
        return (
            NOISE if self._noises and rng.random() < noise_share else pigs[rng.integers(len(pigs))]
        )

    def pick_clip(self, label: str, rng: np.random.Generator) -> Clip:
        return self._clips[label][rng.choice(len(self._odds[label]), p=self._odds[label])]

    def background(self, count: int, rng: np.random.Generator) -> np.ndarray:
        source = rng.random()
        if source < 0.2 and self._hums:
            picks = rng.integers(len(self._hums), size=1 + 5 * count // SAMPLE_RATE)
            return np.concatenate([at_level(self._hums[pick]) for pick in picks])[:count]
        if source < 0.45 and self._drones:
            return at_level(stretch_of(self._drones[rng.integers(len(self._drones))], count, rng))
        return at_level(acoustics.fan(count, rng))

    def call(self, label: str, rng: np.random.Generator) -> np.ndarray:
        """One sound of that class from another throat in another room, at 0 dB."""
        source = rng.random()
        if label == NOISE and source < 0.12:
            sound = acoustics.machine(rng)
        elif source < 0.02 and label in {name for _, name in simulated_room.SCRIPT}:
            sound = simulated_room.synthesise(label, rng)
            sound = soxr.resample(sound, simulated_room.SAMPLE_RATE, SAMPLE_RATE)
        else:
            clip = self.pick_clip(label, rng)
            lengths = np.sqrt([call.stop - call.start for call in clip.calls])
            sound = clip.samples[clip.calls[rng.choice(len(lengths), p=lengths / lengths.sum())]]
            if label == "scream" and len(clip.samples) <= _LONGEST_CALL and rng.random() < 0.6:
                sound = clip.samples  # a scream swells and fades, and is still one scream
            length = int(rng.uniform(0.25, 1) * _LONGEST_CALL)
            if len(sound) > length + SAMPLE_RATE // 2:
                start = rng.integers(len(sound) - length) * (sound_kind(label) != "cough")
                sound = sound[start : start + length]
        if rng.random() < 0.3:
            sound = acoustics.dry_out(sound, rng)
        if rng.random() < 0.85:
            sound = acoustics.change_speed(sound, float(np.exp(rng.uniform(-0.3, 0.25))))
        if rng.random() < 0.3:
            sound = acoustics.change_tempo(sound, float(np.exp(rng.uniform(-0.25, 0.4))))
        ramp = np.arange(len(sound), dtype=np.float32)
        sound = sound * np.minimum(1, np.minimum((ramp + 1) / 40, ramp[::-1] / 160))
        loudness = acoustics.rms(sound)
        if rng.random() < 0.55:
            wet = acoustics.echo(sound, rng)
            sound, loudness = wet, acoustics.rms(wet[: len(sound)])
        return (sound / loudness).astype(np.float32)

    def segment(self, label: str, rng: np.random.Generator, harsh: bool = False) -> np.ndarray:
        """What the detector would hand the classifier for a sound of that class.

        `harsh` is a louder barn, in which the detector may catch only a piece of a long sound.
        """
        if label == NOISE and rng.random() < 0.2:  # any stretch of any noise, or of a quiet room
            count = int(rng.uniform(0.2, 1.4) * SAMPLE_RATE)
            if rng.random() < 0.25:
                return _microphone(self.background(count, rng), rng)
            sound = at_level(stretch_of(self.pick_clip(NOISE, rng), count, rng))
            return _microphone(sound + self.background(count, rng) * 10 ** -rng.uniform(0, 2), rng)
        sound = self.call(label, rng)
        if rng.random() < 0.6:
            sound = at_level(acoustics.equalise(sound, rng, 3), 20 * np.log10(acoustics.rms(sound)))
        snr_db = rng.uniform(0, 18) if rng.random() < 0.7 else rng.uniform(18, 45)
        first, last = _audible(sound, min(snr_db + 4, rng.uniform(10, 26)))
        if harsh:
            snr_db -= rng.uniform(0, 4)
            if sound_kind(label) != "cough" and last - first > 50 and rng.random() < 0.25:
                loudest, length = int(envelope_db(sound).argmax()), int(rng.integers(20, 50))
                first = max(first, loudest - int(rng.integers(length)))
                last = min(last, first + length)
        lead, tail = LEAD + rng.integers(-3, 5), TAIL + rng.integers(-4, 8)
        if rng.random() < 0.12:  # a whole short file, or a detector that was slow to let go
            lead, tail = lead + rng.integers(40), tail + rng.integers(50)
        elif rng.random() < 0.08:  # at the first sample
            lead = 0
        margin = 60
        audio = np.pad(sound, margin * HOP)
        if rng.random() < 0.2:  # the echo of the call before
            before = self.call(label, rng)[int(rng.uniform(0.3, 0.6) * SAMPLE_RATE) :][: len(sound)]
            audio[(margin - LEAD - 5) * HOP :][: len(before)] += 0.6 * before
        audio = audio[(margin + first - lead) * HOP : (margin + max(last, first + 6) + tail) * HOP]
        audio = audio + self.background(len(audio), rng) * 10 ** (-snr_db / 20)
        if self._noises and rng.random() < (0.4 if harsh else 0.25):  # something else going on
            other = stretch_of(self.pick_clip(NOISE, rng), len(audio), rng)
            audio += at_level(other, -rng.uniform(3 if harsh else 6, 20))
        return _microphone(audio, rng)

    def scene(self, seconds: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A stretch of barn, and for each of its frames whether a sound is heard."""
        count, frames = int(seconds * SAMPLE_RATE), int(seconds * FRAMES_PER_S)
        audio = self.background(count, rng)
        gain: np.ndarray = np.ones(count, np.float32)
        if seconds > 3 and rng.random() < 0.4:  # the fan changes speed
            change = np.array([0, rng.uniform(100, 8000)]) + rng.integers(count)
            gain = np.interp(np.arange(count), change, [1, 10 ** rng.uniform(-0.5, 0.5)])
        audio = (audio * gain).astype(np.float32)
        active = np.zeros(frames, bool)
        frame = 0 if rng.random() < 0.3 else int(rng.integers(min(frames, 150)))
        while frame < frames - 5:
            label = self.pick_label(rng, 0.25)
            snr_db = rng.uniform(-2, 16) if rng.random() < 0.75 else rng.uniform(16, 45)
            is_cough = sound_kind(label) == "cough"
            for _ in range(rng.integers(2, 7) if rng.random() < (0.6 if is_cough else 0.3) else 1):
                if frame >= frames - 5:
                    break
                sound = self.call(label, rng)[: count - frame * HOP]
                level_db = snr_db + rng.normal(0, 2)
                audio[frame * HOP :][: len(sound)] += (
                    sound * gain[frame * HOP] * 10 ** (level_db / 20)
                )
                first, last = _audible(sound, np.clip(level_db + 6, 7, 16))
                active[max(0, frame + first - _GAP_BEFORE_ONSET) : frame + first] = False
                active[frame + first : frame + last] = True
                frame += int(rng.integers(35, 75) if is_cough else last + rng.integers(10, 40))
            frame += int(rng.integers(40, 250))
        return _microphone(audio, rng), active


def stretch_of(clip: Clip, count: int, rng: np.random.Generator) -> np.ndarray:
    return clip.samples.take(np.arange(count) + rng.integers(len(clip.samples)), mode="wrap")


def _audible(sound: np.ndarray, range_db: float) -> tuple[int, int]:
    """The first frame within `range_db` of the peak, and the one after the last."""
    levels = envelope_db(sound)
    frames = np.flatnonzero(levels >= levels.max() - range_db)
    return int(frames[0]), int(frames[-1]) + 1


def _microphone(audio: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.7:
        audio = acoustics.equalise(audio, rng, 3)
    if rng.random() < 0.1:  # overdriven
        audio = np.tanh(audio / (np.abs(audio).max() + 1e-9) * rng.uniform(1, 5))
    return at_level(audio, rng.uniform(-55, -20))
