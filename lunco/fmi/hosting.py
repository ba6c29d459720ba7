"""How a prim's FMU is to be run: its interface, its rate, and where it lives."""

from __future__ import annotations

import enum
import os
from dataclasses import dataclass

from pxr import Usd

from lunco.fmi.description import Description, Interface
from lunco.stage import Stage

PREFIX = "lunco:program:"
_TOLERANCE = 1e-10  # the loosest that model exchange gets unasked, since CVODE's errors add up tick by tick
_TIMEOUT = 30.0


class Feedthrough(enum.IntEnum):
    """How an output follows an input without time passing. Mirrors mailbox.h."""

    #: The FMU allows a get straight after a set. Those that lunco builds do.
    DIRECT = 0
    EVENT_MODE = 1
    MODEL_EXCHANGE = 2
    #: Save the state, take a negligible step, read, and restore.
    ROLLBACK = 3
    #: It does not: the output follows one step later.
    DELAYED = 4


@dataclass(frozen=True)
class Hosting:
    interface: Interface
    feedthrough: Feedthrough
    #: It takes `substeps` steps in every `period` ticks. One of the two is 1.
    period: int
    substeps: int
    isolated: bool
    #: Seconds that a worker may take over one exchange.
    timeout: float
    #: 0 leaves it to the FMU.
    tolerance: float
    #: The FMU's time at tick 0.
    start_time: float
    #: Whether its state is saved before each step, so that a discarded one can be taken again in parts.
    retry: bool
    can_snapshot: bool
    #: Whether its serialised state may be hashed.
    hash_state: bool
    #: Whether any thread may step it while other FMUs run.
    thread_safe: bool
    #: Further variables in its worker's environment.
    environment: tuple[tuple[str, str], ...] = ()


def read_rate(stage: Stage, prim: Usd.Prim) -> tuple[int, int]:
    """The period in ticks, and the steps in it."""
    name = PREFIX + "communicationPeriod"
    ticks = stage.number(prim, name, stage.nominal_dt, least=0) / stage.nominal_dt
    ratio = max(ticks, 1 / ticks) if ticks else 0
    if not 0 < ratio < 1e9 or abs(ratio - round(ratio)) > 1e-4 * ratio:
        remedy = f"Author a multiple or a whole fraction of the tick, {stage.dt:.6g} s, or choose another with --dt."
        raise stage.refusal(prim.GetAttribute(name), f"is {ticks:.4g} ticks", remedy)
    return (round(ratio), 1) if ticks > 1 else (1, round(ratio))


def read_hosting(stage: Stage, prim: Usd.Prim, description: Description, *, trusted: bool) -> Hosting:
    """`trusted` FMUs may run in this process. A stage can ask for a worker, but never for trust."""
    # OpenModelica's co-simulation solver is inaccurate, and restoring its state corrupts parameters.
    distrusted = description.tool.startswith("OpenModelica")
    rollback = stage.choice(
        prim, PREFIX + "rollback", "never" if distrusted else "settle", ("never", "settle", "always")
    )
    interface, feedthrough = _choose(stage, prim, description, rollback != "never", prefer_exchange=distrusted)
    period, substeps = read_rate(stage, prim)
    tolerance = stage.number(prim, PREFIX + "tolerance", 0, least=1e-14)
    if tolerance >= 1:
        raise stage.refusal(prim.GetAttribute(PREFIX + "tolerance"), f"is {tolerance:g}", "Author less than 1.")
    # A library that serves one instance only has a process to itself, whoever trusts it.
    isolated = bool(stage.number(prim, PREFIX + "isolated", 0)) or not trusted or interface.once_per_process
    if isolated and os.name != "posix":
        raise stage.refusal(prim, "needs a worker process, which Windows does not have", "Pass --trust-fmus.")
    hosting = Hosting(
        interface,
        feedthrough,
        period,
        substeps,
        isolated,
        stage.number(prim, PREFIX + "timeout", _TIMEOUT, least=0.1),
        tolerance or (feedthrough is Feedthrough.MODEL_EXCHANGE) * min(abs(description.tolerance) or 1, _TOLERANCE),
        stage.number(prim, PREFIX + "startTime", 0),
        retry=rollback == "always" and interface.can_roll_back,
        can_snapshot=interface.can_roll_back and interface.can_serialize and rollback != "never",
        hash_state=bool(stage.number(prim, PREFIX + "hashState", 1)),
        # FMI allows it, but two instances that share a global variable would give wrong numbers and no error.
        thread_safe=bool(stage.number(prim, PREFIX + "threadSafe", description.own or isolated)),
    )
    _report(stage, prim, description, hosting, rollback)
    return hosting


def _choose(
    stage: Stage, prim: Usd.Prim, description: Description, may_roll_back: bool, *, prefer_exchange: bool
) -> tuple[Interface, Feedthrough]:
    """Co-simulation, unless only model exchange delivers the outputs on the same tick."""
    asked = stage.choice(prim, PREFIX + "interface", "auto", ("auto", "coSimulation", "modelExchange"))
    stepped, exchange = description.cosimulation, description.exchange
    if asked != "auto" and not (stepped if asked == "coSimulation" else exchange):
        offered = "coSimulation" if stepped else "modelExchange"
        raise stage.refusal(prim.GetAttribute(PREFIX + "interface"), f"the FMU has only {offered}", "Remove this.")
    how = Feedthrough.DELAYED
    if description.own:
        how = Feedthrough.DIRECT
    elif stepped and stepped.has_event_mode and description.version == 3:
        how = Feedthrough.EVENT_MODE
    elif stepped and stepped.can_roll_back and stepped.variable_steps and may_roll_back:
        how = Feedthrough.ROLLBACK
    better = prefer_exchange or (how is Feedthrough.DELAYED and _direct_outputs(description))
    if exchange and (not stepped or asked == "modelExchange" or (asked == "auto" and better)):
        return exchange, Feedthrough.MODEL_EXCHANGE
    assert stepped
    return stepped, how


def _direct_outputs(description: Description) -> list[str]:
    variables = description.variables
    return [
        variables[n].name for n, inputs in description.needs.items() if inputs and variables[n].causality == "output"
    ]


def _report(stage: Stage, prim: Usd.Prim, description: Description, hosting: Hosting, rollback: str) -> None:
    def idle(name: str, reason: str) -> None:
        if (attribute := prim.GetAttribute(PREFIX + name)) and attribute.HasAuthoredValue():
            stage.warn(attribute, f"has no effect: {reason}", "Remove it.")

    if hosting.feedthrough is Feedthrough.DELAYED and (late := _direct_outputs(description)):
        cost = "one tick" if hosting.period == 1 else f"{hosting.period} ticks"
        stage.warn(
            prim,
            f"costs {cost} of delay on {', '.join(late)}: the FMU is run with neither Event Mode nor rollback",
            "Export it with FMI 3 Event Mode, model exchange or state saving, or use a shorter tick.",
        )
    if description.skipped:
        remedy = "Clocks and clocked variables are not supported."
        stage.warn(prim, f"has variables that are not ports: {', '.join(description.skipped)}", remedy)
    if description.start_time and stage.vector(prim, PREFIX + "startTime") is None:
        remedy = f"Author `double {PREFIX}startTime = {description.start_time:g}`, or 0."
        stage.warn(prim, f"starts at 0 s, but the FMU's own experiment starts at {description.start_time:g} s", remedy)
    step, fixed = stage.dt * hosting.period / hosting.substeps, hosting.interface.fixed_step
    if 0 < fixed < 1e30 and abs(step / fixed - round(step / fixed)) > 1e-6 * step / fixed:
        message = f"is stepped by {step:.6g} s, but its solver's step is {fixed:.6g} s, so outputs are up to that old"
        choices = f"a multiple of it as --dt or {PREFIX}communicationPeriod"
        stage.warn(prim, message, f"Give {choices}{', or ask for modelExchange' * bool(description.exchange)}.")
    if hosting.feedthrough is Feedthrough.DIRECT:
        idle("tolerance", "lunco's own solver has a fixed one")
    if not hosting.isolated:
        idle("timeout", "the FMU runs in this process")
    if rollback == "always" and not hosting.retry:
        idle("rollback", "the FMU cannot save its state")
