"""Draw collapse.png, the Blasius example before and after its collapse."""

from pathlib import Path

import pidsl

HERE = Path(__file__).parent

[result] = pidsl.load(HERE / "../../examples/blasius/blasius.pi").run()
result.plot()[0].savefig(HERE / "collapse.png", dpi=130)
