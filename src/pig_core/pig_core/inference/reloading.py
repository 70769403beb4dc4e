"""Switching a running node to a newly installed model."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from pig_core.config.schema import Barn, Provider
from pig_core.errors import InputError
from pig_core.inference.installed import TunableKind
from pig_core.inference.providers import TENSORRT, provider_names
from pig_core.inference.resolver import ModelResolver
from pig_core.inference.session import OnnxSession


class _UsesModel(Protocol):
    @property
    def model(self) -> OnnxSession: ...


User = TypeVar("User", bound=_UsesModel)


class ModelReloader(Generic[User]):
    def __init__(
        self,
        barn: Barn,
        kind: TunableKind,
        load: Callable[[Path | None, Provider, int], User],
        announce: Callable[[str], object],
    ) -> None:
        self._barn, self._kind, self._load, self._announce = barn, kind, load, announce
        self.problem: str | None = None
        self._resolver = ModelResolver.for_barn(barn)
        self._path = self._resolver.path(kind)
        self._loader = ThreadPoolExecutor(1)
        self._loading: Future[User] | None = None
        self.current = self._open(self._path)

    def refresh(self) -> None:
        """Switch to a newly installed model. The old one stays while it loads, or if it fails."""
        if self._loading is None and (wanted := self._resolver.path(self._kind)) != self._path:
            self._path, self._loading = wanted, self._loader.submit(self._open, wanted)
        if self._loading and self._loading.done():
            try:
                self.current, self.problem = self._loading.result(), None
            except InputError as error:
                self.problem = str(error)
                self._announce(f"keeping {self.current.model.name}: {error}")
            self._loading = None

    def figures(self) -> dict[str, str]:
        model = self.current.model
        return {"model": model.name, "provider": model.provider, "int8": str(model.is_int8).lower()}

    def _open(self, path: Path | None) -> User:
        models = self._barn.models
        if provider_names(models.provider)[0] == TENSORRT:
            self._announce(
                f"warming up the {self._kind} model; a first TensorRT build can take ten minutes"
            )
        user = self._load(path, models.provider, models.threads if self._kind == "posture" else 1)
        self._announce(f"the {self._kind} model {user.model.name} runs on {user.model.provider}")
        return user
