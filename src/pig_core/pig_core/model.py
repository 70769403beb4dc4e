"""A model is one ONNX file; its metadata holds everything needed to use it."""

import hashlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime
from pydantic import BaseModel, ValidationError

from pig_core.errors import InputError

METADATA_KEY = "pig_monitor"
MODEL_FORMAT = 1

ModelKind = Literal["vad", "sound", "posture"]
Provider = Literal["auto", "tensorrt", "cuda", "cpu"]

_PROVIDERS = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}


class ModelInfo(BaseModel):
    format: int = MODEL_FORMAT
    kind: ModelKind
    classes: list[str]
    input: str
    thresholds: dict[str, float]
    provenance: dict[str, Any]


def open_session(
    model: bytes, provider: Provider = "cpu", threads: int = 1
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning threads hold every core at 100% while the barn is quiet.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    available = onnxruntime.get_available_providers()
    if provider == "auto":
        wanted = [name for name in _PROVIDERS.values() if name in available]
    elif _PROVIDERS[provider] in available:
        wanted = [_PROVIDERS[provider]]
    else:
        raise InputError(
            f"the provider '{provider}' is missing; this onnxruntime has {', '.join(available)}"
        )
    session = onnxruntime.InferenceSession(model, options, providers=wanted)
    if provider != "auto" and session.get_providers()[0] != wanted[0]:
        raise InputError(f"the provider '{provider}' is installed but did not start")
    return session


class Model:
    def __init__(
        self, path: Path, kind: ModelKind, provider: Provider = "cpu", threads: int = 1
    ) -> None:
        try:
            content = path.read_bytes()
            self._session = open_session(content, provider, threads)
        except InputError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base class
            raise InputError(f"{path}: cannot load the model: {error}") from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        try:
            self.info = ModelInfo.model_validate_json(metadata.get(METADATA_KEY, ""))
        except ValidationError as error:
            raise InputError(f"{path}: not a model made by `pig-monitor train`") from error
        if self.info.format > MODEL_FORMAT:
            raise InputError(f"{path}: made by a newer pig_monitor; upgrade to use it")
        if self.info.kind != kind:
            raise InputError(f"{path}: expected a {kind} model, found a {self.info.kind} model")
        self.name = f"{path.stem}-{hashlib.sha256(content).hexdigest()[:8]}"
        self.provider: str = self._session.get_providers()[0]
        self._input = self._session.get_inputs()[0]
        self.input_shape: tuple[int, ...] = tuple(self._input.shape)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        output: np.ndarray = self._session.run(None, {self._input.name: batch})[0]
        return output
