import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from unveil.errors import UsageError
from unveil.nn import AIDN, GCANet, GuidedGCANet, Plain, build
from unveil.nn.aidn import GCT
from unveil.nn.gcanet import edge_channel
from unveil.nn.network import each_picture

NETWORKS = [AIDN(2), AIDN(3, skip=True), AIDN(4, gct=False, ram=False), Plain(2), GCANet()]
NETWORKS += [GCANet("batch"), GuidedGCANet(16)]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.mark.parametrize(
    ("scale", "gct", "ram", "count"),
    [
        (2, False, False, 690_924),
        (2, True, False, 691_788),
        (2, False, True, 733_164),
        (2, True, True, 734_028),
        (3, True, True, 742_683),
        (4, True, True, 754_800),
    ],
)
def test_aidn_has_the_papers_parameter_counts(scale, gct, ram, count):
    assert sum(p.numel() for p in AIDN(scale=scale, gct=gct, ram=ram).parameters()) == count


@pytest.mark.parametrize("network", NETWORKS, ids=lambda network: type(network).__name__)
@settings(max_examples=8, deadline=None, derandomize=True)
@given(height=st.integers(1, 19), width=st.integers(1, 19))
def test_any_size_gives_the_size_that_is_due(network, height, width):
    result = network.eval()(torch.rand(2, 3, height, width))
    assert result.shape == (2, 3, height * network.scale, width * network.scale)
    assert result.min() >= 0 and result.max() <= 1


def test_gct_starts_as_the_identity_and_follows_the_papers_formula():
    layer, x = GCT(5), torch.randn(2, 5, 7, 9)
    assert torch.equal(layer(x, each_picture), x)
    for parameter in layer.parameters():
        parameter.normal_()
    size = layer.alpha * x.square().sum((2, 3)).sqrt()
    share = 5**0.5 * size / size.norm(dim=1, keepdim=True)
    expected = x * (1 + torch.tanh(layer.gamma * share + layer.beta))[..., None, None]
    torch.testing.assert_close(layer(x, each_picture), expected)


def test_a_missing_neighbour_adds_nothing_to_the_edge_channel():
    x = torch.zeros(1, 3, 2, 3)
    x[0, 0, 0, 0] = 12
    assert edge_channel(x)[0, 0].tolist() == [[2, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("network", [AIDN(2), GCANet()], ids=["AIDN", "GCANet"])
def test_measuring_and_then_restoring_equals_one_pass(network):
    for name, parameter in network.named_parameters():
        if "gamma" in name:
            parameter.normal_()
    x = torch.rand(1, 3, 21, 17)
    cells = network.restore(x, network.measure(x))[0, : 3 * network.scale**2]
    cells = cells.view(network.scale, network.scale, 3, 21, 17)
    torch.testing.assert_close(cells.permute(2, 3, 0, 4, 1).reshape_as(network(x)), network(x))


@pytest.mark.parametrize(
    "config", [{"name": "VDSR"}, {"name": "AIDN", "scale": 5}, {"name": "GCANet", "depth": 1}]
)
def test_a_wrong_configuration_is_refused(config):
    with pytest.raises(UsageError, match="network"):
        build(config)


def test_dehazing_does_not_smudge_a_clear_thing_in_front_of_haze(monkeypatch):
    torch.manual_seed(0)
    near = (torch.arange(64) // 8 % 2 == 0).expand(1, 3, 64, 64)
    picture = torch.where(near, 0.4, 0.8) + 0.05 * torch.rand(1, 3, 64, 64)
    network = GuidedGCANet(16).eval()
    monkeypatch.setattr(network, "predict", lambda small: -0.3 * (small > 0.6))
    before, after = (x.diff(dim=2).abs().mean() for x in (picture, network(picture)))
    assert after > 0.99 * before
