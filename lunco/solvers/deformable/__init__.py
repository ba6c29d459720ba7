"""What ropes, cloth and soft blocks share: point masses that collide as a MuJoCo flex, and their attachments."""

from pxr import Usd

from lunco.stage import Stage, applied_schemas

KINDS = ("LunCoAttachment",)


def is_on_gpu(stage: Stage, prim: Usd.Prim) -> bool:
    """Whether it is cloth or a soft block that the GPU owns. `auto` keeps it here, since the methods differ."""
    if {"LunCoClothAPI", "LunCoSoftBlockAPI"}.isdisjoint(applied_schemas(prim)):
        return False
    return stage.choice(prim, "lunco:body:owner", "cpu", ("cpu", "gpu", "auto")) == "gpu"
