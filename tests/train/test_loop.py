import pytest
import torch
from torch import nn

from pig_train import loop
from pig_train.loop import Schedule, fit


def trained(checkpoint, steps=40, stop_after=None, **options):
    torch.manual_seed(0)
    network, losses = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.2)), []

    def batch_loss(rng):
        if len(losses) == stop_after:
            raise KeyboardInterrupt
        losses.append(network(loop.to_device(rng.normal(size=(8, 3)).astype("f"))).square().mean())
        return losses[-1]

    fit(network, batch_loss, Schedule(steps, 0.01), checkpoint, "", **options)
    return network.state_dict()


@pytest.mark.parametrize("stop_after", [2, 4, 25])  # within the warm-up, at its end, and after
def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(tmp_path, monkeypatch, stop_after):
    unbroken = trained(tmp_path / "unbroken.pt")
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", -1)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "broken.pt", stop_after=stop_after)
    resumed = trained(tmp_path / "broken.pt", stop_after=41 - stop_after)
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


def test_muon_trains_the_pointwise_layers_and_resumes_exactly(tmp_path, monkeypatch):
    def train(name, stop_after=None):
        torch.manual_seed(0)
        network, losses = nn.Sequential(nn.Conv2d(16, 16, 1, bias=False), nn.PReLU()), []

        def batch_loss(rng):
            if len(losses) == stop_after:
                raise KeyboardInterrupt
            batch = loop.to_device(rng.normal(size=(4, 16, 3, 3)).astype("f"))
            losses.append((network[0](batch) - batch).square().mean())
            return losses[-1]

        fit(network, batch_loss, Schedule(40, 0.1, muon=True), tmp_path / name, "")
        return network[0].weight.detach().cpu()

    unbroken = train("unbroken.pt")
    torch.testing.assert_close(unbroken[..., 0, 0], torch.eye(16), rtol=0, atol=0.2)
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", -1)
    with pytest.raises(KeyboardInterrupt):
        train("broken.pt", stop_after=20)
    assert torch.equal(train("broken.pt", stop_after=21), unbroken)


@pytest.mark.parametrize("steps", [1, 40])
def test_frozen_normalisation_keeps_its_statistics_and_still_learns(tmp_path, steps):
    frozen = trained(tmp_path / "frozen.pt", steps, freeze_norm=True)
    assert not frozen["1.running_mean"].any()
    assert (frozen["1.weight"] != 1).all()
    assert trained(tmp_path / "free.pt", steps)["1.running_mean"].all()


def test_the_learning_rate_warms_up_to_its_peak_and_decays_to_a_hundredth():
    optimiser = torch.optim.SGD([torch.zeros(1)], 0.5)
    scheduler, rates = Schedule(100, 0.5).scheduler(optimiser), []
    for _ in range(100):
        rates += scheduler.get_last_lr()
        optimiser.step()
        scheduler.step()
    assert [rates[0], rates[10], rates[-1]] == pytest.approx([0.05, 0.5, 0.005], rel=0.05)
    assert max(rates) == rates[10]
