"""`python -m saliency_ros.cli`."""

import sys

from saliency_ros.cli.main import main

sys.exit(main())
