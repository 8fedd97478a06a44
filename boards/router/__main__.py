"""One routing in a process of its own, so that several can run at once.

If the wires run out it writes no netlist, and its last line says where.
"""

import json
import sys
from pathlib import Path

from . import route
from .negotiation import Crowded

placed, routed = sys.argv[1:]
design = json.loads(Path(placed).read_text())
try:
    route(design["modules"]["top"])
except Crowded as cause:
    print(cause)
else:
    Path(routed).write_text(json.dumps(design))
