"""BuckiNet, after Dimensionally Consistent Learning with Buckingham Pi.

A BuckiLayer feeds a small ELU network. Adam trains all the restarts as one batch, rows that were
held out choose among them, and L-BFGS polishes the best on all the rows.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import minimize

from pidsl.collapse.methods.conditioning import known_features, scaled_outputs
from pidsl.collapse.methods.layer import BuckiLayer, torch  # which says how to install torch
from pidsl.model.progress import tracked

RESTARTS = 8
HIDDEN = (16, 16)
STEPS, BATCH, RATE = 600, 128, 0.02
ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
ADAM |= {"amsgrad": False, "maximize": False, "fused": True}
CHECK, PATIENCE = 50, 4  # steps between validations, and validations without gain before a stop
POLISH_ROUNDS, POLISH_STEPS = 4, 75
STIFFNESS = 1000


class Network(torch.nn.Module):
    """Independent networks side by side: every parameter's first axis counts the restarts."""

    def __init__(self, layer: BuckiLayer, sizes: list[int], generator: torch.Generator) -> None:
        super().__init__()
        draw = lambda *shape: torch.randn(RESTARTS, *shape, generator=generator, device="cpu")
        self.layer, self.ridge = layer, 1e-4
        self.weights = torch.nn.ParameterList(draw(a, b) / a**0.5 for a, b in pairwise(sizes))
        self.biases = torch.nn.ParameterList(draw(1, b) / 2 for b in sizes[1:])

    def hidden(self, logs: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
        groups = self.layer.from_logs(logs) - 1
        signal = torch.cat([groups, known.expand(len(groups), -1, -1)], dim=2)
        for weight, bias in list(zip(self.weights, self.biases))[:-1]:
            signal = torch.nn.functional.elu(torch.baddbmm(bias, signal, weight))
        return signal

    def forward(self, logs: torch.Tensor, known: torch.Tensor, outputs: torch.Tensor) -> Any:
        """The mean squared error of each restart."""
        predicted = torch.baddbmm(self.biases[-1], self.hidden(logs, known), self.weights[-1])
        return (predicted - outputs).square().sum(dim=(1, 2)) / len(outputs)

    def least_error(self, logs: torch.Tensor, known: torch.Tensor, outputs: torch.Tensor) -> Any:
        """The error of the only restart, with its last layer solved for by least squares."""
        signal = self.hidden(logs, known)[0]
        signal, outputs = signal - signal.mean(dim=0), outputs - outputs.mean(dim=0)
        with torch.no_grad():
            gram = signal.T @ signal
            gram.diagonal().add_(self.ridge)
            last = torch.linalg.solve(gram, signal.T @ outputs)
        return ((signal @ last - outputs).square().sum() + self.ridge * last.square().sum()) / len(
            signal
        )

    def keep(self, restart: int) -> None:
        for parameter in self.parameters():
            parameter.data = parameter.data[[restart]]


def find_exponents(
    logs: np.ndarray,
    outputs: np.ndarray,
    dimensions: np.ndarray,
    count: int,
    known: np.ndarray,
    constrained: bool | str,
) -> np.ndarray:
    """A column of exponents for each of `count` groups, beyond the known ones."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    generator = torch.Generator().manual_seed(0)
    order = np.random.default_rng(0).permutation(len(logs))
    arrays = (logs, known_features(logs, known), scaled_outputs(outputs))
    with _training():
        table = [torch.tensor(array[order], device=device) for array in arrays]
        layer = BuckiLayer(
            dimensions * bool(constrained),
            count,
            hard=constrained == "hard",
            restarts=RESTARTS,
            generator=generator,
        )
        sizes = [count + table[1].shape[1], *HIDDEN, outputs.shape[1]]
        network = Network(layer, sizes, generator).to(device, torch.float32)
        layer.adapt(table[0].exp())
        network.keep(_train(network, [part.float() for part in table]))
        _polish(network.double(), table)
    return layer.exponents[0].detach().cpu().numpy()


@contextmanager
def _training() -> Iterator[None]:
    """Gradients on, and one thread, as more only slow down tensors this small."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)


def _train(network: Network, table: list[torch.Tensor]) -> int:
    """Train every restart, and name the best on the fifth of the rows that is held out."""
    from torch.optim.adam import adam  # the optimizer classes spend a second importing a compiler

    held = max(1, len(table[0]) // 5)
    batches = list(zip(*(part[held:].tensor_split(1 + len(part) // BATCH) for part in table)))
    parameters: list[Any] = list(network.parameters())
    means, squares = ([torch.zeros_like(p) for p in parameters] for _ in range(2))
    counts = [p.new_zeros(()) for p in parameters]
    history: list[float] = []
    for step in tracked(range(1, STEPS + 1), "training steps"):
        loss = network(*batches[step % len(batches)]) + network.layer.penalty()
        slopes = list(torch.autograd.grad(loss.sum(), parameters))
        rate = RATE * min(1, 2 * (1 - step / STEPS) + 0.02)
        with torch.no_grad():
            adam(parameters, slopes, means, squares, [], counts, lr=rate, **ADAM)
        if step % CHECK == 0:
            errors = network(*(part[:held] for part in table)) + network.layer.penalty()
            errors = errors.detach().nan_to_num(nan=np.inf)
            history.append(float(errors.min()))
            if min(history[-PATIENCE:]) > 0.97 * min(history[:-PATIENCE], default=np.inf):
                break
    return int(errors.argmin())


def _polish(network: Network, table: list[torch.Tensor]) -> None:
    """The penalties have chosen among equal fits. Shrunk with the error, they no longer bias it."""
    layer, parameters = network.layer, list(network.parameters())
    scales = layer.weight.detach().norm(dim=1)
    flat = lambda tensors: torch.cat([t.detach().ravel() for t in tensors]).cpu().numpy()
    load = lambda vector: torch.nn.utils.vector_to_parameters(
        table[0].new_tensor(vector), parameters
    )

    def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
        load(vector)
        # Any power of a group fits as well, so a free scale would shrink to escape the penalties.
        drift = (layer.weight.norm(dim=1) - scales).square().sum()
        loss = (network.least_error(*table) + layer.penalty()[0]).log() + STIFFNESS * drift
        return loss.item(), flat(torch.autograd.grad(loss, parameters, materialize_grads=True))

    error, l1, l2 = np.inf, layer.l1, layer.l2
    options = {"maxiter": POLISH_STEPS, "maxcor": 20}
    for _ in tracked(range(POLISH_ROUNDS), "polishing rounds"):
        before, error = error, network.least_error(*table).item()
        if error > 0.97 * before:
            break
        layer.l1, layer.l2, network.ridge = l1 * error, l2 * error, error + 1e-7
        load(minimize(objective, flat(parameters), method="L-BFGS-B", jac=True, options=options).x)
