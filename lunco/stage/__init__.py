"""Opens a USD stage, converts its units to SI and says which layer and line authored what."""

from lunco.stage.assets import Assets
from lunco.stage.authored import AuthoredPort, connections_of, read_authored_ports
from lunco.stage.compose import compose
from lunco.stage.stage import Stage, applied_schemas, numbers

__all__ = [
    "Assets",
    "AuthoredPort",
    "Stage",
    "applied_schemas",
    "compose",
    "connections_of",
    "numbers",
    "read_authored_ports",
]
