"""Draw the manual's pictures from the examples."""

from pathlib import Path

import pidsl

HERE = Path(__file__).parent

for example, figure, picture in [("blasius", 0, "collapse"), ("cherry_trees", 1, "cherry_trees")]:
    [result] = pidsl.load(HERE / f"../../examples/{example}/{example}.pi").run()
    result.plot()[figure].savefig(HERE / f"{picture}.png", dpi=130)
