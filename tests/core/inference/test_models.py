import shutil

import onnx
import pytest

from pig_audio import vad
from pig_audio.classifier import SHIPPED_MODEL, Classifier
from pig_core.errors import InputError
from pig_core.inference import installed
from pig_core.inference.reloading import ModelReloader
from pig_core.inference.session import OnnxSession, open_session
from pig_core.measures import count_scale
from support.samples import barn
from support.tools import wait_for


def test_a_model_of_the_wrong_kind_or_no_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="expected a sound model, found a vad model"):
        Classifier(vad.SHIPPED_MODEL)
    (junk := tmp_path / "junk.onnx").write_text("hello")
    with pytest.raises(InputError, match="cannot load"):
        Classifier(junk)


def test_a_slot_follows_installs_and_keeps_its_model_when_the_new_one_is_broken(tmp_path):
    slot = ModelReloader(barn(data_dir=tmp_path), "sound", Classifier, print)
    shipped, mine = (
        slot.current.model.name,
        Classifier(shutil.copyfile(SHIPPED_MODEL, tmp_path / "mine.onnx")).model,
    )
    installed.install(tmp_path, "sound", mine)
    wait_for(lambda: slot.refresh() or slot.current.model.name == mine.name)
    installed.go_back(tmp_path, "sound")
    wait_for(lambda: slot.refresh() or slot.current.model.name == shipped)
    with pytest.raises(InputError, match="none to go back to"):
        installed.go_back(tmp_path, "sound")

    installed.install(tmp_path, "sound", OnnxSession(vad.SHIPPED_MODEL))
    wait_for(lambda: slot.refresh() or slot.problem)
    assert slot.current.model.name == shipped


def test_onnxruntimes_threads_do_not_spin_while_the_barn_is_quiet():
    options = open_session(SHIPPED_MODEL.read_bytes(), threads=2).get_session_options()
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"


def test_a_model_may_say_that_it_continues_the_counts_of_another(tmp_path):
    shipped, model = Classifier().model.name, onnx.load(SHIPPED_MODEL)
    model.metadata_props.add(key="continues", value=shipped)
    onnx.save(model, tmp_path / "next.onnx")
    name = Classifier(tmp_path / "next.onnx").model.name
    assert name.startswith("next-")
    assert count_scale(name) == count_scale(shipped) != name[5:13]
