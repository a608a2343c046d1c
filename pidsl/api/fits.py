"""The result of `fit`, with what a user does with it."""

from collections.abc import Mapping
from typing import Any

from pidsl.api.display import Result
from pidsl.model.errors import PidslError
from pidsl.results.fit import FitRecord


class FitResult(Result, FitRecord):
    @property
    def notes(self) -> tuple[str, ...]:
        from pidsl.present.fits import fit_notes

        return fit_notes(self)

    @property
    def groups(self) -> dict[Any, Any]:
        return {}

    def predict(self, table: Any, run: str | None = None) -> Any:
        """What the algebraic lines explain, for new rows, in its declared unit.

        A row with a gap gives NaN, and several lines give a dict. An unknown that is `per run`
        takes its value in `run`, or else in each row's own run.
        """
        from pidsl.fit.tables.prediction import predict

        predicted = predict(self, table, self._run(run))
        return predicted if len(predicted) > 1 else predicted.popitem()[1]

    def simulate(
        self, times: Any, values: Mapping[str, Any] | None = None, /, run: Any = None, **named: Any
    ) -> Any:
        """Integrate the equations, as a DataFrame of the states and the readings.

        By default this is the fitted trajectory of a run. Name any initial value (`x=1`, a rate is
        `x_t=0`; it holds at the first time), param, const or unknown to change it. Give each
        measured input as a function of time or an array over `times`. All is in declared units.
        """
        import pandas as pd

        from pidsl.fit.trajectories.simulation import simulate

        return pd.DataFrame(simulate(self, times, {**(values or {}), **named}, self._run(run)))

    def to_pde(self, **options: Any) -> Any:
        """The equations as a py-pde `PDE` in SI. The options go to it, such as `bc`."""
        from pidsl.api.pde import to_pde

        return to_pde(self.model, self.written_out().equations, self.values(), **options)

    def _run(self, run: Any) -> str | None:
        from pidsl.data.store import run_key

        if self.functions:
            name = self.functions[0].name
            hint = f'call unknowns["{name}"], or state its formula and fit that'
            raise PidslError(f"a fit with the learnt function {name} cannot be run", hint=hint)
        if run is None:
            return None
        if (key := run_key(run)) not in self.runs:
            raise PidslError(
                f"there is no run {run}", hint=f"the runs are: {', '.join(self.runs[:9])}"
            )
        return key
