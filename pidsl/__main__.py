"""`python -m pidsl`."""

import sys

from pidsl.cli import main

sys.exit(main())
