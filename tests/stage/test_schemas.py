from lunco.stage.vocabulary import vocabulary
from tests.helpers import ROOT
from tests.processes import python


def test_usd_knows_every_schema_once_the_plugin_is_registered():
    script = """import sys
from pxr import Usd
registry = Usd.SchemaRegistry()
for kind in sys.argv[1:]:
    found = registry.FindConcretePrimDefinition(kind) or registry.FindAppliedAPIPrimDefinition(kind)
    print(kind, sorted(name for name in found.GetPropertyNames() if name.startswith("lunco:")))
"""
    own = {kind: names for kind, names in vocabulary().items() if kind.startswith("LunCo")}
    done = python("-c", script, *own, PXR_PLUGINPATH_NAME=ROOT / "lunco/stage/schema")
    assert (done.stderr, done.stdout) == ("", "".join(f"{kind} {sorted(names)}\n" for kind, names in own.items()))
