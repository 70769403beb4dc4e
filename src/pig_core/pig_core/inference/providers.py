"""Which onnxruntime provider runs a model, and with what options."""

import contextlib
import ctypes
import hashlib
import os
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime

from pig_core.config.schema import Provider
from pig_core.errors import InputError

TENSORRT, CPU = "TensorrtExecutionProvider", "CPUExecutionProvider"
_BEST_FIRST = {"tensorrt": TENSORRT, "cuda": "CUDAExecutionProvider", "cpu": CPU}


def provider_names(provider: Provider) -> list[str]:
    """The one asked for, then those after it for the layers that it cannot take."""
    available = onnxruntime.get_available_providers()
    names = [name for name in _BEST_FIRST.values() if name in available]
    if provider == "auto":
        return names
    if _BEST_FIRST[provider] not in names:
        raise InputError(
            f"models.provider: '{provider}' is missing; this onnxruntime has {', '.join(available)}"
        )
    return names[names.index(_BEST_FIRST[provider]) :]


@cache
def has_int8_instructions() -> bool:
    """x86's VNNI or Arm's dot product. Without them int8 is slower, and on x86 it overflows."""
    flags = Path("/proc/cpuinfo")
    return flags.exists() and any(name in flags.read_text() for name in ("vnni", "asimddp"))


def _tensorrt_version() -> int:
    for name in ("libnvinfer.so.10", "libnvinfer.so.8", "libnvinfer.so"):
        try:
            return int(ctypes.CDLL(name).getInferLibVersion())
        except OSError:
            continue
    return 0


def engine_cache(model: bytes, batch: int = 1) -> Path:
    """An engine is valid only for one model, batch, onnxruntime, TensorRT and board."""
    board = Path("/proc/device-tree/model")
    setting = (onnxruntime.__version__, _tensorrt_version(), board.exists() and board.read_bytes())
    key = hashlib.sha256(model + repr((*setting, batch)).encode()).hexdigest()[:16]
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pig_monitor" / key


def provider_options(name: str, model: bytes, batch: int = 1) -> dict[str, Any]:
    if name != TENSORRT:
        return {}
    folder = engine_cache(model, batch)
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):  # a read-only home: the engine is built at every start
        return {"trt_fp16_enable": True}
    return {
        "trt_fp16_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(folder),
    }
