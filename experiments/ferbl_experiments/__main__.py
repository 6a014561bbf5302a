"""`python -m ferbl_experiments` is the `ferbl` command."""

import sys

from ferbl_experiments.cli.main import main

sys.exit(main())
