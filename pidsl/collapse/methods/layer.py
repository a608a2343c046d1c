"""BuckiNet's first layer, which turns dimensional inputs into learnt groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pidsl.model.errors import PidslError, suggest
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Collapse
from pidsl.symbolic.lattice import dimension_matrix

try:
    import torch
except ImportError:
    raise PidslError(
        "BuckiNet needs torch, which is not installed",
        hint='in your clone of pidsl, run: pip install ".[torch]"',
    ) from None


class BuckiLayer(torch.nn.Module):
    """log, linear, exp: maps positive (..., inputs) in SI to (..., groups).

    `source` is a pidsl model, or a dimension matrix with a column for each input. A model's
    `inputs` are by default those of its `collapse` line, or else its params and consts, by name.
    Add `penalty()` to the loss. With `hard`, the exponents never leave the null space. With
    `restarts`, so many independent layers map (rows, inputs) to (restarts, rows, groups).
    """

    dimensions: torch.Tensor
    basis: torch.Tensor
    centre: torch.Tensor

    def __init__(
        self,
        source: Any,
        groups: int = 1,
        *,
        inputs: Sequence[str] | None = None,
        hard: bool = False,
        null_weight: float = 0.1,
        l1: float = 1e-4,
        l2: float = 1e-4,
        restarts: int | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        model = getattr(source, "record", source)
        if isinstance(model, Model):
            inputs = _input_names(model, inputs)
            source = dimension_matrix([model.owners[name].dimension for name in inputs])
        matrix = np.atleast_2d(np.asarray(source, dtype=float))
        basis = np.eye(matrix.shape[1])
        if hard:
            basis = np.linalg.svd(matrix)[2][np.linalg.matrix_rank(matrix) :].T
        if not 1 <= groups <= basis.shape[1]:
            raise PidslError(f"these inputs allow {basis.shape[1]} group(s), not {groups}")
        self.inputs, self.null_weight, self.l1, self.l2 = inputs, null_weight, l1, l2
        buffers = {"dimensions": matrix, "basis": basis, "centre": np.zeros(len(basis))}
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.get_default_dtype()))
        shape = (*([restarts] if restarts else []), basis.shape[1], groups)
        draw = torch.randn(shape, generator=generator, device="cpu").to(self.basis)
        self.weight = torch.nn.Parameter(draw / (2 * basis.shape[1] ** 0.5))

    @property
    def exponents(self) -> torch.Tensor:
        """A column for each group."""
        return self.basis @ self.weight

    @torch.no_grad()
    def adapt(self, values: torch.Tensor) -> "BuckiLayer":
        """Scale the layer to its training rows, once, before training.

        The groups become 1 at the inputs' geometric mean, in any units, and the loss about equally
        steep in all directions of `weight`.
        """
        logs = _logarithms(values).reshape(-1, len(self.centre)).to(self.centre.device).double()
        self.centre.copy_(logs.mean(dim=0))
        logs, basis, matrix = logs - logs.mean(dim=0), self.basis.double(), self.dimensions.double()
        steepness = logs.T @ logs / len(logs) + self.null_weight * matrix.T @ matrix
        strengths, directions = torch.linalg.eigh(basis.T @ steepness @ basis)
        felt = strengths > 1e-7 * strengths[-1]  # any other direction changes no loss, and stays 0
        scales = torch.where(felt, strengths.rsqrt(), 0)
        self.basis.copy_(basis @ (directions * scales) @ directions.T)
        return self

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.from_logs(_logarithms(values))

    def from_logs(self, logs: torch.Tensor) -> torch.Tensor:
        return torch.exp((logs - self.centre) @ self.exponents)

    def null_loss(self) -> torch.Tensor:
        """The squared dimension of the groups, which is 0 when they have none."""
        return (self.dimensions @ self.exponents).square().sum(dim=(-2, -1))

    def penalty(self) -> torch.Tensor:
        """The weighted null-space loss, L1 and L2: one number, or one for each restart."""
        exponents = self.exponents
        sizes = (self.l1 * exponents.abs() + self.l2 * exponents.square()).sum(dim=(-2, -1))
        return self.null_weight * self.null_loss() + sizes


def _logarithms(values: torch.Tensor) -> torch.Tensor:
    if (values <= 0).any():
        raise PidslError("BuckiLayer takes logarithms, so its inputs must be positive")
    return torch.log(values)


def _input_names(model: Model, listed: Sequence[str] | None) -> list[str]:
    asked = (task.inputs for task in model.tasks if isinstance(task, Collapse))
    declared = [name for q in model.having(Role.PARAM, Role.CONST) for name in q.components]
    names = list(next(asked, declared) if listed is None else listed)
    for name in names:
        if name not in model.owners:
            raise PidslError(f"{name} is not a declared scalar", hint=suggest(name, model.owners))
    return names
