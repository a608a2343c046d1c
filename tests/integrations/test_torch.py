import numpy as np
import pytest

import pidsl

torch = pytest.importorskip("torch")
from pidsl.integrations.torch import BuckiLayer  # noqa: E402

PENDULUM = pidsl.parse("param L [m]\nparam g [m/s^2]\nparam t [s]\nparam a [1]\ncollapse a")


def test_the_layer_is_a_product_of_powers_with_a_null_space_loss():
    layer = BuckiLayer(PENDULUM, null_weight=2, l1=0.1, l2=0.01)
    assert layer.inputs == ["L", "g", "t"]
    layer.weight.data = torch.tensor([[-1.0], [1], [1]])  # g t/L is in 1/s
    assert layer(torch.tensor([[2.0, 10, 3]])).item() == pytest.approx(15)
    assert layer.null_loss().item() == 1
    assert layer.penalty().item() == pytest.approx(2 + 0.3 + 0.03)


def test_a_hard_layer_gives_the_same_groups_in_any_units():
    layer = BuckiLayer([[1, 1, 0], [0, -2, 1]], hard=True, generator=torch.Generator())
    si = torch.tensor([[2.0, 10, 3], [1, 5, 2]])
    assert torch.allclose(layer(si), layer(si * torch.tensor([100, 100 / 60**2, 60])), rtol=1e-4)
    assert not torch.allclose(*layer(si))


def test_it_learns_in_front_of_a_network_and_is_restored_from_its_state():
    torch.manual_seed(0)
    values = torch.rand(300, 3).exp() * torch.tensor([1, 9, 0.01])
    angle = torch.cos(values[:, 2:] * (values[:, 1:2] / values[:, :1]).sqrt() * 30)
    layer = BuckiLayer(PENDULUM).adapt(values)
    network = torch.nn.Sequential(
        layer, torch.nn.Linear(1, 8), torch.nn.ELU(), torch.nn.Linear(8, 1)
    )
    optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
    for _ in range(400):
        optimizer.zero_grad()
        ((network(values) - angle).square().mean() + layer.penalty()).backward()
        optimizer.step()
    exponents = layer.exponents.detach().numpy()[:, 0]
    np.testing.assert_allclose(exponents / exponents[1], [-1, 1, 2], rtol=0.03)
    restored = BuckiLayer(PENDULUM)
    restored.load_state_dict(layer.state_dict())
    assert torch.equal(restored(values), layer(values))


def test_bad_input_is_named():
    with pytest.raises(pidsl.PidslError, match="must be positive"):
        BuckiLayer(PENDULUM)(torch.tensor([[1.0, 0, 1]]))
    with pytest.raises(pidsl.PidslError, match="allow 1 group"):
        BuckiLayer(PENDULUM, 2, hard=True)
    with pytest.raises(pidsl.PidslError, match="did you mean L"):
        BuckiLayer(PENDULUM, inputs=["l"])
