"""The GPU's method for spheres on the ground, in float64, trying every pair. It remembers contacts in a dictionary."""

import itertools

import numpy as np

NORMAL, SHEAR, TURNING, SET, SETTING, SLOP, DENSEST = 0.5, 0.25, 0.06, 0.27, 20, 1e-3, 12


def limited(vector, limit, beyond=None):
    length = np.linalg.norm(vector)
    return vector * (limit if beyond is None else beyond) / length if length > limit else vector


class Spheres:
    def __init__(self, states, radius, mass, h, gravity=0.0, friction=0.5, restitution=0.0, rolling=0.0):
        self.x, self.v, self.w = states.position.copy(), states.velocity.copy(), states.angvel.copy()
        self.r, self.m, self.inertia, self.h = radius, mass, 0.4 * mass * radius**2, h
        self.gravity, self.friction, self.restitution, self.rolling = gravity, friction, restitution, rolling
        self.slowest_blow = max(4 * h * gravity, 1e-4 * radius.min() / h)
        self.counts, self.memory = np.ones((len(radius), 2)), {}

    def pairs(self):
        """The changes of velocity and of spin."""
        dv, dw, counts, memory = np.zeros_like(self.v), np.zeros_like(self.v), np.zeros_like(self.counts), {}
        for i, j in itertools.combinations(range(len(self.r)), 2):
            if np.linalg.norm(self.x[j] - self.x[i]) < 1.2 * (self.r[i] + self.r[j]):
                impulse, moment, counted, remembered = self._pair(i, j)
                dv[i] += impulse / self.m[i]
                dv[j] -= impulse / self.m[j]
                dw[i] += moment / self.inertia[i]
                dw[j] += (np.cross(self.x[j] - self.x[i], impulse) - moment) / self.inertia[j]
                counts[[i, j]] += counted
                memory |= {(i, j): remembered} if remembered else {}
        self.counts, self.memory = np.maximum(counts, 1), memory
        return dv, dw

    def _pair(self, i, j):
        h, apart, zero = self.h, self.x[j] - self.x[i], np.zeros(3)
        normal, gap = -apart / np.linalg.norm(apart), np.linalg.norm(apart) - self.r[i] - self.r[j]
        arm = -normal * (self.r[i] + gap / 2)
        motion = self.v[i] + np.cross(self.w[i], arm) - self.v[j] - np.cross(self.w[j], arm - apart)
        closing, new = -motion @ normal, (i, j) not in self.memory
        strain, turn = self.memory.get((i, j), (zero, zero))
        coming, fast = 2 * h * closing > gap, new and closing > self.slowest_blow
        counted = gap < SLOP * min(self.r[i], self.r[j]) or coming, fast and coming
        blow = bool(fast and closing * h > gap)
        mass = 1 / (1 / self.m[i] + 1 / self.m[j])
        parts = mass * (self.counts[i] / self.m[i] + self.counts[j] / self.m[j])[int(blow)]
        sprung, taken = 0 if blow else min(parts, DENSEST) / h, max(strain @ normal, 0)
        aim = -(gap + taken) * (1 / h if gap + taken > 0 else NORMAL * sprung)
        pressing = max(0, closing + (self.restitution * closing if blow and self.restitution else aim)) * mass / parts
        kept = normal * (taken + (-SET * gap - taken) / SETTING)
        if not pressing:
            return zero, zero, counted, (kept, zero) if gap < 0 else None

        def level(vector):
            return vector - normal * (vector @ normal)

        levers = arm @ arm / self.inertia[i] + (arm - apart) @ (arm - apart) / self.inertia[j]
        across, shear, most = 1 / (1 / mass + levers) / parts, level(strain + h * motion), self.friction * pressing
        friction = limited(-across * (SHEAR * sprung * shear + (1 if blow else 0.5) * level(motion)), most)
        radius = 1 / (1 / self.r[i] + 1 / self.r[j])
        inertia, rolling = 1 / (1 / self.inertia[i] + 1 / self.inertia[j]) / parts, self.rolling * radius * pressing
        spring, turn = inertia * TURNING * sprung / radius, turn + h * radius * (self.w[i] - self.w[j])

        def each_limited(vector, limit):
            return limited(level(vector), limit) + limited(vector - level(vector), limit)

        torque = each_limited(-spring * turn - inertia * (self.w[i] - self.w[j]) / 2, rolling)
        if not blow:
            kept, turn = kept + limited(shear, most / (across * SHEAR * sprung)), each_limited(turn, rolling / spring)
        impulse = normal * pressing + friction
        return impulse, np.cross(arm, impulse) + torque, counted, (kept, turn * (not blow)) if gap < 0 else None

    def substep(self, ground=False):
        """The ground takes no restitution and no rolling friction here."""
        dv, dw = self.pairs()
        v, self.w, pressed = self.v + dv - (0, self.gravity * self.h, 0), self.w + dw, dv.any(axis=1)
        for i in range(len(v)) if ground else ():
            gap, arm = self.x[i, 1] - self.r[i], np.array([0, -self.r[i], 0])
            aim = -gap / self.h if gap > 0 else min(-gap * SHEAR / self.h, 2 * self.r[i])
            if (lacking := aim - v[i, 1]) > 0:
                friction = limited(-(v[i] + np.cross(self.w[i], arm)) * (1, 0, 1) / 3.5, self.friction * lacking)
                v[i] += friction + np.array([0, lacking, 0])
                self.w[i] += np.cross(arm, friction) * self.m[i] / self.inertia[i]
                pressed[i] = True
        self.x += self.h * np.where(pressed[:, np.newaxis], v, (self.v + v) / 2)
        self.v = v
