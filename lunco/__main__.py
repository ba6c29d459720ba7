import sys

from lunco.cli import main

sys.exit(main())
