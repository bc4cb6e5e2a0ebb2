"""The part of the ACP SDK that Foundry uses.

The SDK's `__init__` builds hundreds of typed models, which would add most of a second to every run. So the package is
left empty while these modules load. Whoever imports `acp` later gets all of it.
"""

import sys
from importlib.util import find_spec, module_from_spec

if _left_empty := None if "acp" in sys.modules else find_spec("acp"):
    sys.modules["acp"] = module_from_spec(_left_empty)
try:
    from acp.connection import Connection
    from acp.exceptions import RequestError
    from acp.meta import PROTOCOL_VERSION
finally:
    if _left_empty:
        del sys.modules["acp"]

__all__ = ["PROTOCOL_VERSION", "Connection", "RequestError"]
