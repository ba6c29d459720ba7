"""OpenModelica, the second compiler.

tool      finds `omc`, runs a script in it offline, and reads its messages
flat      reads the variables of a flat model as `omc` prints it
wrapper   writes the model that is translated: the user's, with the stage's values and its inputs' defaults
export    translates that to an FMI 2 model-exchange FMU, and compiles it
"""

from lunco.modelica.omc.export import Export, export
from lunco.modelica.omc.tool import HOW_TO_GET, Omc, find_omc

__all__ = ["HOW_TO_GET", "Export", "Omc", "export", "find_omc"]
