"""`python -m saliency_ros.nodes.web`."""

import sys

from saliency_ros.nodes.web.node import main

sys.exit(main())
