import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from pig_audio import classifier, vad
from pig_core.errors import InputError
from pig_core.inference.session import OnnxSession, open_session
from pig_train.export import load_weights, to_onnx
from pig_train.layers import count_parameters, depthwise
from pig_train.loop import Schedule, fit
from pig_train.posture.network import Layout as PostureLayout
from pig_train.posture.network import PostureNetwork
from pig_train.sound.acam import Acam
from pig_train.sound.mnasnet import Layout, MnasNet
from pig_train.sound.pruning import cluster_ids, prune, survivors
from pig_vision import detector

SHIPPED = {
    vad.SHIPPED_MODEL: lambda _: Acam(),
    classifier.SHIPPED_MODEL: lambda layout: MnasNet(Layout.from_dict(layout)),
    detector.SHIPPED_MODEL: lambda layout: PostureNetwork(PostureLayout(**layout)),
}


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_model_and_its_trainable_weights_agree(path):
    layout, weights = load_weights(path)
    network, model = SHIPPED[path](layout).eval(), OnnxSession(path, int8=False)
    network.load_state_dict(weights)
    batch = np.random.default_rng(0).random(model.input_shape, np.float32)
    with torch.no_grad():
        np.testing.assert_allclose(
            model(batch), network.predict(torch.from_numpy(batch)), rtol=1e-3, atol=2e-3
        )


def test_light_spd_is_exported_as_it_is_trained():
    torch.manual_seed(0)
    network, batch = PostureNetwork(PostureLayout("light-spd")), torch.rand(2, 3, 64, 96)
    for _ in range(30):  # untrained statistics would let the signal die away
        network(batch)
    session = open_session(to_onnx(network, (1, 3, 64, 96), True).SerializeToString(), batch=2)
    exported = session.run(None, {"input": batch.numpy()})[0]
    expected = network.eval().predict(batch).detach().numpy()
    np.testing.assert_allclose(exported, expected, rtol=1e-3, atol=1e-4)
    assert not np.allclose(*exported, rtol=1e-3, atol=1e-4)


def test_the_networks_have_the_papers_sizes():
    assert count_parameters(MnasNet(Layout.published(6))) == pytest.approx(2.73e6, rel=0.01)
    assert count_parameters(PostureNetwork(PostureLayout("light-spd"))) == pytest.approx(
        0.358e6, rel=0.05
    )
    assert (
        count_parameters(MnasNet(Layout.from_dict(load_weights(classifier.SHIPPED_MODEL)[0])))
        <= 650_000
    )


def test_the_papers_example_filter_is_cluster_214():
    assert (
        cluster_ids(np.array([[[6, 7, 1], [9, 5, 2], [8, 6, 3]]]), "8-bit").tolist()
        == [0b11010110]
        == [214]
    )


@given(st.integers(0, 999), st.integers(16, 400))
def test_pruning_keeps_the_strongest_of_each_cluster(seed, count):
    rng = np.random.default_rng(seed)
    clusters, norms = rng.integers(256, size=count), rng.random(count)
    kept = survivors(clusters, norms, step=1)
    assert sorted(clusters[kept]) == sorted(set(clusters))
    assert all(norms[index] == norms[clusters == clusters[index]].max() for index in kept)
    assert len(survivors(clusters, norms)) % 16 == 0


def test_pruning_takes_each_filters_own_1x1_partners_with_it():
    torch.manual_seed(0)
    network = MnasNet(Layout.published(4, 0.5, stacked=True)).eval()
    smaller = prune(network).eval()
    for whole, part in zip(network.blocks, smaller.blocks, strict=True):
        stays = [
            any(torch.equal(one, other) for other in part.filters[0].conv.weight)
            for one in whole.filters[0].conv.weight
        ]
        whole.project.conv.weight.data[:, ~torch.tensor(stays)] = 0
    batch = torch.rand(2, 1, 128, 128)
    torch.testing.assert_close(smaller.blocks(batch), network.blocks(batch), rtol=1e-3, atol=1e-12)
    assert count_parameters(smaller) < 0.6 * count_parameters(network)


@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (5, 1), (5, 2)])
def test_the_fast_depthwise_gradients_are_the_true_ones(kernel, stride):
    layer, image = (
        depthwise(4, kernel, stride, linear=True).double(),
        torch.rand(2, 4, 9, 8, dtype=torch.double, requires_grad=True),
    )
    ours, theirs = (
        torch.autograd.grad(out.pow(3).sum(), [image, layer.conv.weight])
        for out in (layer(image), layer.bn(layer.conv(image)))
    )
    torch.testing.assert_close(ours, theirs)


def test_a_resumed_training_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr("pig_train.loop._SECONDS_BETWEEN_CHECKPOINTS", -1)

    def trained(name, stop_after=99, settings=""):
        torch.manual_seed(0)
        network, steps = nn.Linear(3, 1), iter(range(stop_after))

        def batch_loss(rng):
            next(steps)
            return network(torch.tensor(rng.random((4, 3)), dtype=torch.float32)).square().mean()

        fit(network, batch_loss, Schedule(10, 0.1), tmp_path / name, settings)
        return network.weight

    with pytest.raises(StopIteration):
        trained("broken", stop_after=4)
    assert torch.equal(trained("broken", stop_after=6), trained("whole"))
    with pytest.raises(InputError, match="other data or settings"):
        trained("whole", settings="other")
