"""Sound from a card, a stream, a file or the simulator, as evenly stamped 16 kHz blocks."""

import itertools
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import soxr

from pig_audio.simulated_room import simulated_room
from pig_core.config import Microphone
from pig_core.errors import InputError
from pig_core.media import audio_blocks
from pig_core.sources import Pace, SourceKind

RATE = 16_000
BLOCK = RATE // 10
_CARD_TIMEOUT_S = 3.0
_MAX_DRIFT_S = 1.0

_cards = threading.Lock()  # PortAudio is not safe to set up from two threads
_open_cards: set[object] = set()


def _sounddevice() -> Any:
    try:
        import sounddevice  # importing it starts PortAudio, which files and streams do not need
    except OSError as error:
        raise InputError("PortAudio is missing: sudo apt install libportaudio2") from error
    return sounddevice


def sound_cards() -> list[dict[str, Any]]:
    return [card for card in _sounddevice().query_devices() if card["max_input_channels"]]


def _find_card(name: str) -> dict[str, Any]:
    """By name, since a card's number changes from boot to boot."""
    cards = sound_cards()
    exact = [card for card in cards if card["name"] == name]
    matching = exact or [card for card in cards if name.lower() in card["name"].lower()]
    if name == "first":
        matching = cards[:1]
    if len(matching) != 1:
        listed = ", ".join(f"'{card['name']}'" for card in cards) or "none"
        count = "several sound cards match" if matching else "no free sound card matches"
        raise InputError(f"{count} '{name}' (found: {listed})")
    return matching[0]


def _card_blocks(name: str) -> Iterator[tuple[np.ndarray, int]]:
    sounddevice = _sounddevice()
    blocks: queue.Queue[np.ndarray] = queue.Queue(600)

    def heard(samples: np.ndarray, *_: object) -> None:
        if not blocks.full():
            blocks.put(samples.mean(axis=1))

    stream = None
    try:
        with _cards:
            if not _open_cards:  # PortAudio lists the cards once; only a restart shows a new one
                sounddevice._terminate()
                sounddevice._initialize()
            card = _find_card(name)
            rate = int(card["default_samplerate"])
            channels = min(card["max_input_channels"], 2)
            stream = sounddevice.InputStream(
                rate, rate // 20, card["index"], channels, callback=heard
            )
            _open_cards.add(stream)
            stream.start()
        while True:
            yield blocks.get(timeout=_CARD_TIMEOUT_S), rate
    except sounddevice.PortAudioError as error:
        raise InputError(f"the sound card '{name}' failed: {error.args[0]}") from error
    except queue.Empty:
        raise InputError(f"the sound card '{name}' stopped delivering") from None
    finally:
        if stream is not None:
            with _cards:
                stream.close()
                _open_cards.discard(stream)


def _looped(path: str) -> Iterator[tuple[np.ndarray, int]]:
    while True:
        blocks = audio_blocks(path)
        if (first := next(blocks, None)) is None:
            raise InputError(f"{path}: holds no sound")
        yield first
        yield from blocks


def _source_blocks(microphone: Microphone, number: int) -> Iterator[tuple[np.ndarray, int]]:
    if microphone.kind is SourceKind.SIMULATED:
        return itertools.chain.from_iterable(
            simulated_room(loop, healthy=number > 0) for loop in itertools.count()
        )
    if microphone.kind is SourceKind.FILE:
        return _looped(microphone.source)
    if microphone.kind is SourceKind.STREAM:
        return audio_blocks(microphone.source)
    return _card_blocks(microphone.source)


def capture(
    microphone: Microphone, now: Callable[[], float], stopping: threading.Event, number: int = 0
) -> Iterator[tuple[float, np.ndarray]]:
    """Each block's capture time and its 16-bit samples.

    Stamps count samples, so that delivery jitter does not look like a gap. They rejoin the
    clock when the two part: after lost audio, a stepped clock or days of drift.
    """
    pace = Pace(stopping) if microphone.kind in (SourceKind.FILE, SourceKind.SIMULATED) else None
    resampler, rate_in, pending = None, 0, np.zeros(0, np.float32)
    stamp, played_s = -np.inf, 0.0
    for samples, rate in _source_blocks(microphone, number):
        if resampler is None or rate != rate_in:
            resampler, rate_in = soxr.ResampleStream(rate, RATE, 1), rate
        pending = np.concatenate([pending, resampler.resample_chunk(samples)])
        while len(pending) >= BLOCK:
            played_s += BLOCK / RATE
            if pace:
                pace.wait_until(played_s)
            if stopping.is_set():
                return
            by_clock = now() - (BLOCK if pace else len(pending)) / RATE
            stamp = by_clock if abs(by_clock - stamp) > _MAX_DRIFT_S else stamp
            yield stamp, np.clip(np.rint(pending[:BLOCK] * 32768), -32768, 32767).astype("<i2")
            stamp, pending = stamp + BLOCK / RATE, pending[BLOCK:]
