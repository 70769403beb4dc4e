"""The model in use: the one installed for this barn, else barn.yaml's, else the shipped one."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from pig_core.config import Barn
from pig_core.errors import InputError
from pig_core.installed_models import TunableKind, installed_model
from pig_core.model import Network
from pig_core.providers import TENSORRT, Provider, provider_names


class _UsesModel(Protocol):
    @property
    def model(self) -> Network: ...


User = TypeVar("User", bound=_UsesModel)


def wanted_model(barn: Barn, kind: TunableKind) -> Path | None:
    configured: Path | None = getattr(barn.models, kind)
    return installed_model(barn.folder, kind) or configured


class ModelSlot(Generic[User]):
    def __init__(
        self,
        barn: Barn,
        kind: TunableKind,
        load: Callable[[Path | None, Provider, int], User],
        announce: Callable[[str], object],
    ) -> None:
        self._barn, self._kind, self._load, self._announce = barn, kind, load, announce
        self.problem: str | None = None
        self._path = wanted_model(barn, kind)
        self._loader = ThreadPoolExecutor(1)
        self._loading: Future[User] | None = None
        self.current = self._open(self._path)

    def refresh(self) -> None:
        """Take up a newly installed model. The old one works on while it loads, and if it fails."""
        if self._loading is None and (wanted := wanted_model(self._barn, self._kind)) != self._path:
            self._path, self._loading = wanted, self._loader.submit(self._open, wanted)
        if self._loading and self._loading.done():
            try:
                self.current, self.problem = self._loading.result(), None
            except InputError as error:
                self.problem = str(error)
                self._announce(f"keeping {self.current.model.name}: {error}")
            self._loading = None

    def figures(self) -> dict[str, str]:
        return {"model": self.current.model.name, "provider": self.current.model.provider}

    def _open(self, path: Path | None) -> User:
        models = self._barn.models
        if provider_names(models.provider)[0] == TENSORRT:
            self._announce(
                f"warming up the {self._kind} model; a first TensorRT build can take ten minutes"
            )
        user = self._load(path, models.provider, models.threads if self._kind == "posture" else 1)
        self._announce(f"the {self._kind} model {user.model.name} runs on {user.model.provider}")
        return user
