"""Runs a twin and judges it: its requirements, a scenario's checks, its driven visuals and its plumes."""

from lunco.verify.run import judge, verify
from lunco.verify.verdicts import Levels, Report, Status, Verdict

__all__ = ["Levels", "Report", "Status", "Verdict", "judge", "verify"]
