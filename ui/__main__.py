"""`python -m stackthreads.ui` is `stdb`."""

import sys

from .cli import main

sys.exit(main())
