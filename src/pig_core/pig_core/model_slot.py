"""The model in use: the one installed for this barn, else barn.yaml's, else the shipped one."""

from collections.abc import Callable
from pathlib import Path
from typing import Generic, Literal, Protocol, TypeVar

from pig_core.config import Barn
from pig_core.errors import InputError
from pig_core.model import Model, Provider

TunableKind = Literal["sound", "posture"]


class _UsesModel(Protocol):
    model: Model


User = TypeVar("User", bound=_UsesModel)


def installed_model(data_dir: Path | None, kind: TunableKind) -> Path | None:
    """models/KIND.txt lists the installed files, newest last."""
    if data_dir is None or not (history := data_dir / "models" / f"{kind}.txt").is_file():
        return None
    names = history.read_text().split()
    return history.with_name(names[-1]) if names else None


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
        self._path = self._wanted()
        self.current = self._open()

    def refresh(self) -> None:
        """Take up a newly installed model. If it does not load, the old one carries on."""
        if (wanted := self._wanted()) != self._path:
            self._path, self.problem = wanted, None
            try:
                self.current = self._open()
            except InputError as error:
                self.problem = str(error)
                self._announce(f"keeping {self.current.model.name}: {error}")

    def figures(self) -> dict[str, str]:
        return {"model": self.current.model.name, "provider": self.current.model.provider}

    def _wanted(self) -> Path | None:
        configured: Path | None = getattr(self._barn.models, self._kind)
        return installed_model(self._barn.data_dir, self._kind) or configured

    def _open(self) -> User:
        models = self._barn.models
        user = self._load(self._path, models.provider, models.threads if self._kind == "posture" else 1)
        self._announce(f"the {self._kind} model {user.model.name} runs on {user.model.provider}")
        return user
