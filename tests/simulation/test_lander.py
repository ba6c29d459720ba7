import math

import numpy as np
import pytest

import lunco
from tests.helpers import LANDER, program, trace

LEGS = ("PX", "NX", "PZ", "NZ")


@pytest.fixture
def sim():
    with lunco.open(LANDER) as opened:
        yield opened


def test_it_opens_without_a_warning(sim):
    assert sim.diagnostics == () and sim.duration == 20


def test_at_rest_the_legs_carry_the_weight(sim):
    sim.run()
    forces = [sim.read(f"/Lander/Leg{leg}_Spring.outputs:force") for leg in LEGS]
    feet = sum(sim.read(f"/Lander/Leg{leg}_Foot.outputs:mass") for leg in LEGS)
    sprung = 2000 + sim.read("/Lander/Tank.outputs:propellant")
    assert sim.read("/Lander.outputs:mass") == sprung
    assert sum(forces) == pytest.approx(sprung * 1.62, rel=1e-6)
    assert sum(forces) == pytest.approx((sprung + feet) * 1.62, rel=1e-3)
    assert sim.read("/Site/Ground.outputs:contact_force") == pytest.approx((sprung + feet) * 1.62, rel=1e-6)
    assert sim.read("/Lander/LegPX_Spring.outputs:displacement") == pytest.approx(-forces[0] / 14000, rel=1e-5)


def test_propellant_used_is_the_integral_of_thrust_over_exhaust_speed(sim):
    times, thrust, used = trace(sim, ["/Lander/Engine.outputs:thrust", "/Lander/Tank.outputs:used"], None)
    assert used[-1] > 10 and used[-1] == pytest.approx(np.trapezoid(thrust, times) / 3000, rel=1e-9)


def test_a_burn_follows_the_rocket_equation(sim):
    sim.write("/Lander/Engine.inputs:throttle", 0.8)
    sim.run(5)
    dry = 2000 + 4 * 0.4
    gained = 3000 * math.log((dry + 60) / (dry + sim.read("/Lander/Tank.outputs:propellant")))
    assert sim.read("/Lander.outputs:velocity_y") + 4 + 1.62 * 5 == pytest.approx(gained, rel=1e-4)


def test_a_strut_shows_the_solvers_load_on_the_same_tick(sim):
    _, force, shown = trace(sim, ["/Lander/LegPX_Spring.outputs:force", "/Lander/LegPX_Strut.inputs:load_frac"], None)
    assert force.max() > 1000 and list(shown) == list(force * 0.001)


@pytest.mark.parametrize("thrust", [1800, 2300])
def test_the_loop_is_closed_so_other_engines_land_softly_too(thrust):
    with lunco.open(LANDER, values={"/Lander/Engine.inputs:rated_thrust": thrust}) as sim:
        _, speed, contact = trace(sim, ["/Lander.outputs:speed", "/Site/Ground.outputs:contact"], 30)
    assert speed[contact.argmax() - 1] < 1.2 and speed[-1] < 1e-3


def test_the_kernel_and_the_python_reference_agree_to_the_bit():
    runs = []
    for runner in ("c", "python"):
        with lunco.open(LANDER, runner=runner) as sim:
            sim.write("/Lander.inputs:torque", (1, 40, -0.7))  # so that it lands tilted and turning
            addresses = [port.address for port in sim.ports]
            runs.append(trace(sim, addresses, 14).tobytes())
            assert abs(sim.read("/Lander.outputs:yaw")) > 0.1 and sim.read("/Site/Ground.outputs:contact")
    assert runs[0] == runs[1]


def test_the_future_after_a_restore_is_the_same_with_or_without_pictures(sim):
    sim.run(11)
    saved = sim.snapshot()
    sim.run(2)
    expected = sim.read_ports()
    sim.write("/Lander/Engine.inputs:throttle", 1)
    sim.run(3)
    sim.restore(saved)
    for _ in range(4):
        sim.render((32, 18))
        sim.run(0.5)
    assert sim.time == 13 and sim.read_ports() == expected


def photometry(simulate, **inputs):
    source = "lunco://fmus/LunCo/Propulsion/PlumePhotometry.mo"
    sim = simulate(program("P", source), values={f"/P.inputs:{name}": value for name, value in inputs.items()})
    return {address.split(":")[1]: value for address, value in sim.read_ports().items() if "outputs" in address}


def test_photometry_divides_the_cluster_before_anything_else(simulate):
    one = photometry(simulate, thrust=1500, mass_flow=0.5)
    assert photometry(simulate, thrust=6000, mass_flow=2, engine_count=4) == one
    assert one["momentum_flux"] + one["exit_pressure"] * 0.1257 == pytest.approx(1500)
    density = 0.5 / (one["exit_speed"] * 0.1257)
    assert one["exit_speed"] / math.sqrt(1.25 * one["exit_pressure"] / density) == pytest.approx(4.5)
    assert one["intensity"] == pytest.approx(0.02 * 0.5 * one["exit_speed"] ** 2 / 2)

    # The flux that the jet length stands for, summed over a hemisphere at that distance, is the jet's.
    angle = np.linspace(0, math.pi / 2, 20001)
    along = 200 * np.cos(angle) ** (1.25 * 0.25 * 4.5**2 + 1)
    ring = math.tau * one["jet_length"] ** 2 * np.sin(angle)
    assert np.trapezoid(along * ring, angle) == pytest.approx(one["momentum_flux"], rel=1e-6)


def test_photometry_is_exactly_dark_with_no_thrust(simulate):
    idle = photometry(simulate, thrust=0, mass_flow=0.1)
    assert [idle[name] for name in ("render_throttle", "visual_length_fraction", "intensity")] == [0, 0, 0]
