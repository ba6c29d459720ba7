"""Models against closed forms and SciPy. Each has a variable y, and runs for 2 s."""

import math
import random

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.optimize import brentq
from scipy.special import gammainc, lambertw

from tests.helpers import trace

PINS = """connector Pin Real v; flow Real i; end Pin;
partial model Two Pin p, n; Real v = p.v - n.v; equation p.i + n.i = 0; end Two;
model R extends Two; parameter Real r = 1; equation v = r*p.i; end R;
model C extends Two(v(start = 0, fixed = true)); parameter Real c = 1; equation c*der(v) = p.i; end C;
model L extends Two; parameter Real l = 1; equation l*der(p.i) = v; end L;
model V extends Two; input Real u; equation v = u; end V;
model Diode extends Two; Real s; Boolean off = s < 0;
  equation v = if off then s else 0; p.i = if off then 0 else s; end Diode;
model Ground Pin p; equation p.v = 0; end Ground;
Ground g;
"""
FLUID = """connector Port Real p; flow Real m; stream Real h; end Port;
model Feed Port a; input Real m, h; equation a.m = -m; a.h = h; end Feed;
model Pipe Port a, b; equation a.m + b.m = 0; a.p - b.p = 2*a.m; a.h = inStream(b.h); b.h = inStream(a.h); end Pipe;
model Wrapped Port a, b; Pipe pipe; equation connect(a, pipe.a); connect(pipe.b, b); end Wrapped;
model Drain Port a; Real h = actualStream(a.h); equation a.p = 1; a.h = 50; end Drain;
"""


def integrated(rates, start, pick=0):
    return lambda t: solve_ivp(rates, (0, t[-1]), start, "Radau", t, rtol=1e-11, atol=1e-14).y[pick]


def bouncing(times):
    def height(t):
        speed = math.sqrt(2 * 9.81)
        t += speed / 9.81
        while t > 2 * speed / 9.81:
            t, speed = t - 2 * speed / 9.81, 0.8 * speed
        return speed * t - 9.81 * t**2 / 2

    return np.array([height(t) for t in times])


def samples(t, period=0.1):
    return np.floor(t / period + 1e-9) + 1


def cascade(t):
    matrix = np.diag(-(10.0 ** np.arange(7))) + np.diag(10.0 ** np.arange(6), 1)
    return np.array([expm(matrix * each)[0] @ np.arange(1, 8) for each in t])


MODELS = {
    "decay": ("Real y(start = 3, fixed = true); equation 2*der(y) + y = 0;", lambda t: 3 * np.exp(-t / 2)),
    "faster than the tick": (
        "Real y(start = 1, fixed = true); Real v; equation der(y) = v; der(v) = -200^2*y;",
        lambda t: np.cos(200 * t),
    ),
    "logistic": ("Real y(start = 0.1); equation der(y) = 4*y*(1 - y);", lambda t: 1 / (1 + 9 * np.exp(-4 * t))),
    "tiny": ("Real y(start = 1e-12); equation der(y) = -200*y;", lambda t: 1e-12 * np.exp(-200 * t)),
    "tiny from zero": ("Real y; equation der(y) = 1e-13 - 100*y;", lambda t: 1e-15 * (1 - np.exp(-100 * t))),
    "beside a state of pure rounding": (
        "Real y(start = 1), z; equation der(y) = -y; der(z) = (1e4 + y)*3 - 3e4 - 3*y;",
        lambda t: np.exp(-t),
    ),
    "out of order": (
        "Real y, a, b; equation b - y/2 = a; 3*a = time; sin(time) = b;",
        lambda t: 2 * (np.sin(t) - t / 3),
    ),
    "derivative of an expression": ("Real y(start = 2); equation der(y^3) = 3;", lambda t: np.cbrt(8 + 3 * t)),
    # Loops
    "linear loop": (
        "Real y, a, b; equation y + a + b = time; 2*y - a = 1; time*a + 3*b = y;",
        lambda t: (2 * t + 3) / (10 - 2 * t),
    ),
    "implicit equation": ("Real y; equation y*exp(y) = 5*time;", lambda t: lambertw(5 * t).real),
    "nonlinear loop": (
        "Real y(start = -1), x(start = 1); equation x^2 + y^2 = 4 + time; x*x*x = -y;",
        lambda t: np.array([brentq(lambda y, e=e: np.cbrt(y) ** 2 + y**2 - 4 - e, -5, -0.1) for e in t]),
    ),
    "exponential diode": (
        "Real y, i; equation i = 1e-12*(exp(y/0.025) - 1); y + 1000*i = 20*time;",
        lambda t: np.array([brentq(lambda v, e=e: v + 1e-9 * math.expm1(v / 0.025) - 20 * e, -1, 1) for e in t]),
    ),
    "ideal diode that fades out in rounding": (
        """Real u(start = 59, fixed = true), s, v(start = 60), i = if s < 0 then 1e-5*s else s, y = u;
        equation 0.1*der(u) = i; v = u + (if s < 0 then s else 1e-5*s) + 1e-3*i;
        if i < 1e3 then v = 60 - 0.01*i; else v*i = 5e4; end if;""",
        lambda t: 60 - np.exp(-t / (0.1 * (0.01 + 1e-3 + 1e-5))),
    ),
    "implicit and tiny": (
        "Real h(start = 1e-7), y = h*10^(7 + 3*time); equation -log10(h) = 7 + 3*time;",
        np.ones_like,
    ),
    "orifice through zero flow": (
        "Real y(start = 0.5); equation y*abs(y) = time - 1;",
        lambda t: np.sign(t - 1) * abs(t - 1) ** 0.5,
    ),
    "valve that shuts": (
        "Real y(start = 1); equation y*abs(y) = if time < 0.5 or time > 1.505 then 100 else 0;",
        lambda t: 10.0 * ((t < 0.5) | (t > 1.505)),
    ),
    "double root at the start": ("Real y(start = -1); equation y*y = 4*time;", lambda t: -2 * np.sqrt(t)),
    "implicit derivative": (
        "Real y(start = 1); equation der(y)^3 + der(y) = -y;",
        integrated(lambda t, y: [brentq(lambda d: d**3 + d + y[0], -9, 9, xtol=1e-15)], [1]),
    ),
    # Initialization
    "steady start": ("Real y; initial equation der(y) = 0; equation der(y) = 6 - 2*y;", lambda t: 3 + 0 * t),
    "fixed output": ("Real x; Real y(start = 6, fixed = true) = 2*x; equation der(x) = -x;", lambda t: 6 * np.exp(-t)),
    "start on an alias": ("Real x; Real y(start = 6); equation x = -y; der(x) = -x;", lambda t: 6 * np.exp(-t)),
    "parameter found at time 0": (
        """parameter Real k(fixed = false, start = 1); Real y(start = 1, fixed = true);
        initial equation der(y) = -9; equation der(y) = -k^2*y;""",
        lambda t: np.exp(-9 * t),
    ),
    "the root nearest a start that is found at time 0": (
        """parameter Real p(fixed = false); Real y(start = p); Real z = 1 + time;
        initial equation p = -3*z; equation (y - 1)*(y + 2 + time) = 0;""",
        lambda t: -2 - t,
    ),
    "initial algorithm": (
        "Real y; initial algorithm y := 1; for i in 1:3 loop y := y*i; end for; equation der(y) = 1;",
        lambda t: 6 + t,
    ),
    # Events
    "pulse within a tick": (
        "Real y; equation der(y) = if time > 0.501 and time < 0.502 then 1000 else 0;",
        lambda t: 1.0 * (t > 0.502),
    ),
    "pulse in one relation": (
        "Real y; equation der(y) = if abs(time - 0.5035) < 0.0005 then 1000 else 0;",
        lambda t: 1.0 * (t > 0.504),
    ),
    "pulses faster than the tick": (
        "Real y; equation der(y) = if sin(2*3.141592653589793*300*time) > 0.9 then 1 else 0;",
        lambda t: t * math.acos(0.9) / math.pi,
    ),
    "draining": (
        "Real y(start = 1); equation der(y) = if y > 0 then -2*sqrt(y) else 0;",
        lambda t: np.maximum(1 - t, 0) ** 2,
    ),
    "without events": (
        "Real y; equation der(y) = noEvent(if time > 0.71 then 1 else -1);",
        lambda t: abs(t - 0.71) - 0.71,
    ),
    "if equation": (
        "Real y, z; Boolean late = time >= 1; equation if late then y = 2; z = 0; else z = time; 0 = y + z; end if;",
        lambda t: np.where(t >= 1, 2, -t),
    ),
    "sawtooth": ("Real y; equation der(y) = mod(time, 0.35);", lambda t: t // 0.35 * 0.35**2 / 2 + (t % 0.35) ** 2 / 2),
    "bouncing ball": (
        """Real y(start = 1, fixed = true), v;
        equation der(y) = v; der(v) = -9.81; when y < 0 then reinit(v, -0.8*pre(v)); end when;""",
        bouncing,
    ),
    "swapping states": (
        """Real y(start = 1), z(start = 5);
        equation der(y) = 0; der(z) = 0; when time > 0.51 then reinit(y, z); reinit(z, y); end when;""",
        lambda t: np.where(t > 0.51, 5, 1),
    ),
    "counting samples": ("Integer y(start = 0); equation when sample(0, 0.1) then y = pre(y) + 1; end when;", samples),
    "samples within a tick": (
        "Integer y(start = 0); algorithm when sample(0, 0.001) then y := y + 1; end when;",
        lambda t: samples(t, 0.001),
    ),
    "discrete filter": (
        "discrete Real y(start = 1, fixed = true); equation when sample(0, 0.1) then y = 0.9*pre(y); end when;",
        lambda t: 0.9 ** samples(t),
    ),
    "hysteresis": (
        """Real y; Boolean up(start = true);
        equation der(y) = if up then 1 else -1;
        when y > 0.31 then up = false; elsewhen y < 0 then up = true; end when;""",
        lambda t: 0.31 - abs(t % 0.62 - 0.31),
    ),
    "chained events": (
        """Boolean a = time > 0.51, b = pre(a); Integer y;
        equation when initial() then y = 7; elsewhen {edge(b), time > 1.01} then y = pre(y) + 1; end when;""",
        lambda t: 7 + (t > 0.51) + (t > 1.01),
    ),
    "enumeration": (
        """type Mode = enumeration(idle, burn, done); Mode mode(start = Mode.idle);
        parameter Real rate[Mode] = {0, 2, -1};
        Real y; equation der(y) = rate[mode];
        when time > 0.31 then mode = Mode.burn; elsewhen y > 1 then mode = Mode.done; end when;""",
        lambda t: np.interp(t, [0.31, 0.81, 2.81], [0, 1, -1]),
    ),
    # Stiffness
    "rates from 1 to 1e6": (
        """Real x[7](start = 1:7); Real y = x[1];
        equation for i in 1:6 loop der(x[i]) = 10^(i - 1)*(x[i + 1] - x[i]); end for; der(x[7]) = -1e6*x[7];""",
        cascade,
    ),
    "a long chain from rest": (
        """Real x[30]; Real y = x[30];
        equation der(x[1]) = 20*(1 - x[1]); der(x[2:end]) = 20*(x[1:end - 1] - x[2:end]);""",
        lambda t: gammainc(30, 20 * t),
    ),
    "Robertson": (
        """Real a(start = 1), y, c;
        equation der(a) = -0.04*a + 1e4*y*c; der(c) = 3e7*y^2; der(y) = -der(a) - der(c);""",
        integrated(
            lambda t, x: [(a := -0.04 * x[0] + 1e4 * x[1] * x[2]), -a - 3e7 * x[1] ** 2, 3e7 * x[1] ** 2], [1, 0, 0], 1
        ),
    ),
    "van der Pol": (
        "Real y(start = 2), v; equation der(y) = v; 1e-5*der(v) = (1 - y^2)*v - y;",
        integrated(lambda t, x: [x[1], ((1 - x[0] ** 2) * x[1] - x[0]) * 1e5], [2, 0]),
    ),
    "stiff with events": (
        "Real y, z; equation der(z) = 1e6*((if time > 0.51 then 1 else 0) - z); der(y) = z - y;",
        lambda t: np.where(t > 0.51, 1 - np.exp(0.51 - t) / (1 - 1e-6), 0),
    ),
    # Arrays, functions, algorithms and records
    "matrices": (
        """parameter Real A[:, size(A, 1)] = [0, 1; -4, 0]; Real x[2](start = {1, 0});
        Real y = x*(transpose(A)*identity(2))[:, 2] + cross({1, 0, 0}, cat(1, x[end:-1:1], {0}))[3];
        equation der(x) = A*x;""",
        lambda t: -4 * np.cos(2 * t) + np.cos(2 * t),
    ),
    "arrays of components": (
        """block Lag parameter Real k; parameter Real x0; input Real u; Real x(start = x0);
          equation der(x) = k*(u - x); end Lag;
        Lag lag[3](k = {1, 2, 3}, each x0 = 1, each u = 0); Real y = sum(lag.x);""",
        lambda t: np.exp(-t) + np.exp(-2 * t) + np.exp(-3 * t),
    ),
    "functions with loops": (
        """function root input Real a; input Real tolerance = 1e-14; output Real x = a; output Integer turns = 0;
          algorithm while true loop
            if abs(x*x - a) < tolerance then return; end if; x := (x + a/x)/2; turns := turns + 1; end while; end root;
        function power input Real x; input Integer n; output Real y;
          algorithm y := if n == 0 then 1 else x*power(x, n - 1); end power;
        Real r, y = power(n = 3, x = r); equation (r, ) = root(1 + time);""",
        lambda t: (1 + t) ** 1.5,
    ),
    "table and sort": (
        """function sorted input Real v[:]; output Real w[size(v, 1)] = v; protected Integer j;
          algorithm for i in 2:size(v, 1) loop j := i;
            while j > 1 loop if w[j - 1] <= w[j] then break; end if;
              w[{j - 1, j}] := w[{j, j - 1}]; j := j - 1; end while;
          end for; end sorted;
        function ramp input Integer n; output Real r[n]; algorithm for i in 1:n loop r[i] := i*i; end for; end ramp;
        Real s[:] = sorted({1, time, 0.5}); Real y = s[2] + (ramp(3))[1 + integer(time/0.71)] + sum(ramp(2));""",
        lambda t: np.clip(t, 0.5, 1) + (1 + t // 0.71) ** 2 + 5,
    ),
    "algorithm": (
        """Real x[3] = {1, time, 3}, y, z; algorithm y := 0;
        for i in 1:3 loop if x[i] < 0.51 then break; end if; y := 2*y + x[i]; end for;
        z := 100; while noEvent(z > 10) loop z := z/2; end while; y := y + z;""",
        lambda t: np.where(t < 0.51, 1, 7 + 2 * t) + 6.25,
    ),
    "loop of varying length": (
        """type E = enumeration(a, b, c); E e = E(1 + integer(time/0.71)); Real y;
        algorithm y := 0; for i in 1:Integer(e) loop y := y + i; end for;""",
        lambda t: np.array([1, 3, 6])[(t // 0.71).astype(int)],
    ),
    "records": (
        """record State Real p; Real q[2]; end State;
        function step input State s; output State o; algorithm o := s; o.p := s.p + s.q[2]; end step;
        model Holder parameter State s(p = 9, q = {9, 9}); end Holder; Holder h(s = State(0, q = {1, 2}));
        State a = State(time, h.s.q), b; Real y = b.p + h.s.p; equation b = step(a);""",
        lambda t: t + 2,
    ),
    "redeclare, inner and conditions": (
        """model World parameter Real g = 1; end World; inner World world(g = 3);
        model One parameter Real k = 1; outer World world; Real y = k*world.g; end One;
        model Other extends One(y = k*world.g*time); end Other;
        model Box replaceable One part(k = 2); One absent if false; end Box;
        Box box(redeclare Other part); Real y = box.part.y;""",
        lambda t: 6 * t,
    ),
    # Connectors
    "series RLC": (
        PINS
        + """V s(u = 1); R r(r = 2); L l; C c(c = 0.1); Real y = c.v;
        equation connect(s.p, r.p); connect(r.n, l.p); connect(l.n, c.p); connect(c.n, g.p); connect(s.n, g.p);""",
        lambda t: 1 - np.exp(-t) * (np.cos(3 * t) + np.sin(3 * t) / 3),
    ),
    "ladder of 60 rungs": (
        PINS
        + """V s(u = time); R along[60], across[60]; Real y = across[2].v;
        equation connect(s.p, along[1].p); connect(s.n, g.p); connect(along.n, across.p);
        connect(along[1:59].n, along[2:60].p); for i in 1:60 loop connect(across[i].n, g.p); end for;""",
        lambda t: t / ((1 + math.sqrt(5)) / 2) ** 4,
    ),
    "ideal diode": (
        PINS
        + """V s(u = sin(9*time)); Diode d; R r(r = 4); Real y;
        equation connect(s.p, d.p); connect(d.n, r.p); connect(r.n, g.p); connect(s.n, g.p); der(y) = 36*r.p.i;""",
        lambda t: 2 * (9 * t // math.tau) + 1 - np.cos(np.minimum(9 * t % math.tau, math.pi)),
    ),
    "mixing streams": (
        FLUID
        + """Feed a(m = 1, h = 10), b(m = time + 0.5, h = 40); Wrapped pipe; Drain d; Real y = d.h;
        equation connect(a.a, pipe.a); connect(b.a, pipe.a); connect(pipe.b, d.a);""",
        lambda t: (10 + 40 * (t + 0.5)) / (t + 1.5),
    ),
    "reversing stream": (
        FLUID
        + """Feed a(m = 1.01 - time, h = 10); Wrapped pipe; Drain d; Real y = actualStream(a.a.h);
        equation connect(a.a, pipe.a); connect(pipe.b, d.a);""",
        lambda t: np.where(t < 1.01, 10, 50),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_against_closed_forms_and_scipy(model, name):
    text, reference = MODELS[name]
    times, y = trace(model(text), ["/M.outputs:y"], 2)
    expected = reference(times)
    assert y == pytest.approx(expected, rel=1e-5, abs=1e-6 * abs(expected).max())


@pytest.mark.parametrize("seed", range(5))
def test_random_linear_networks_agree_with_nodal_analysis(model, seed):
    """Node 0 is the ground, a source holds node 1, and the next four have capacitors. Rates span 1 to 1e6."""
    chance, nodes = random.Random(seed), 11
    edges = [(n, chance.randrange(n)) for n in range(2, nodes)] + [chance.sample(range(nodes), 2) for _ in range(12)]
    resistances = [10 ** chance.uniform(-1, 1) for _ in edges]
    capacitances = np.array([10 ** chance.uniform(-6, 0) for _ in range(4)])
    parts = [f"R r{k}(r = {r});" for k, r in enumerate(resistances)] + [
        f"C c{k}(c = {c});" for k, c in enumerate(capacitances)
    ]
    ends = [(f"r{k}", *edge) for k, edge in enumerate(edges)] + [(f"c{k}", k + 2, 0) for k in range(4)] + [("s", 1, 0)]
    joints = [f"connect({name}.p, node[{a + 1}].p); connect({name}.n, node[{b + 1}].p);" for name, a, b in ends]
    chance.shuffle(joints)
    sim = model(f"""{PINS} model Node Pin p; equation p.i = 0; end Node; Node node[{nodes}];
        V s(u = 5); {"".join(parts)}
        Real y[:] = node.p.v; equation connect(g.p, node[1].p); {"".join(joints)}""")
    times, *voltages = trace(sim, ["/M.outputs:y"], 1)

    laplacian = np.zeros((nodes, nodes))
    for (a, b), resistance in zip(edges, resistances, strict=True):
        laplacian[np.ix_([a, b], [a, b])] += np.array([[1, -1], [-1, 1]]) / resistance
    follow = -np.linalg.solve(laplacian[6:, 6:], laplacian[6:, :6])
    rates = np.zeros((6, 6))
    rates[2:] = -(laplacian[2:6, :6] + laplacian[2:6, 6:] @ follow) / capacitances[:, np.newaxis]
    stored = np.array([expm(rates * time) @ [0, 5, 0, 0, 0, 0] for time in times]).T
    assert np.array(voltages) == pytest.approx(np.vstack([stored, follow @ stored]), rel=1e-5, abs=1e-7)
