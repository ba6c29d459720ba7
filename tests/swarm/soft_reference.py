"""The GPU's method for cloth and soft blocks, in NumPy and float64, one scalar constraint at a time."""

import numpy as np


def parts_of_strain(size):
    """An orthonormal basis of symmetric matrices, in the solver's order. Only the last has a trace."""
    unit = np.eye(size)
    shears = [
        np.outer(unit[i], unit[j]) + np.outer(unit[j], unit[i]) for i, j in [(0, 1), (1, 2), (2, 0)][: 2 * size - 3]
    ]
    found = [shears[0], np.diag([1, -1, 0][:size]), *shears[1:], *[np.diag([1, 1, -2])] * (size == 3), unit]
    return [each / np.linalg.norm(each) for each in found]


class Reference:
    """`planes` are a normal, a height along it and a friction each."""

    def __init__(self, body, h, planes=()):
        self.body, self.h, self.planes, lattice = body, h, planes, body.lattice
        self.x = lattice.positions.copy()
        self.v, self.pull, self.hold = np.zeros((3, *self.x.shape))
        self.w = 1 / lattice.masses[:, None]
        for each in lattice.attachments:
            self.w[list(each.nodes)] = 0
        self.size = size = lattice.elements.shape[1] - 1
        self.volumes, self.slopes = [], []
        for corners in self.x[lattice.elements]:
            sides = np.linalg.cholesky((corners[1:] - corners[0]) @ (corners[1:] - corners[0]).T).T
            self.volumes.append(np.linalg.det(sides) * (1 / 6 if size == 3 else body.thickness / 2))
            self.slopes.append(np.vstack([-np.ones(size), np.eye(size)]) @ np.linalg.inv(sides))
        self.stress = np.zeros((len(self.volumes), size, size))
        self.forces = np.zeros((len(self.volumes), size + 1, 3))
        young, poisson = body.young, body.poisson
        self.mu = young / (2 + 2 * poisson)
        self.lame = young * poisson / (1 + poisson) / (1 - (size - 1) * poisson)

    def elastic(self, f):
        """The second Piola-Kirchhoff stress."""
        if self.size == 2:
            strain = (f.T @ f - np.eye(2)) / 2
            return 2 * self.mu * strain + self.lame * np.trace(strain) * np.eye(2)
        j = np.linalg.det(f)
        return self.mu * np.eye(3) + ((self.lame + self.mu) * (j - 1) - self.mu) * j * np.linalg.inv(f.T @ f)

    def stopped(self, free):
        """The velocities that the planes leave, and the way out for nodes that lie in one."""
        v, escape = free.copy(), np.zeros_like(free)
        for normal, height, friction in self.planes:
            gap = (self.x @ normal - height - self.body.clearance)[:, None]
            escape += normal * np.clip(-gap - (escape @ normal)[:, None], 0, 0.5 * self.h)
            outward = (v @ normal)[:, None]
            push, sliding = np.maximum(-outward - gap.clip(0) / self.h, 0), v - outward * normal
            speed = np.linalg.norm(sliding, axis=1, keepdims=True).clip(1e-20)
            v += push * normal - np.minimum(1, friction * push / speed) * sliding
        return v * (self.w > 0), escape * (self.w > 0)

    def predict(self):
        free = self.v * np.exp(-self.body.lattice.drag * self.h) + self.h * (self.body.gravity + self.w * self.pull)
        self.v = self.stopped(free)[0]
        self.hold, self.pull = (self.v - free) * (self.w > 0), np.zeros_like(free)

    def solve(self, colour):
        body = self.body
        for patch in np.flatnonzero(body.colours == colour):
            for element in range(*body.patches[patch : patch + 2]):
                self.solve_element(element, body.lattice.elements[element])

    def solve_element(self, n, at):
        h, w, slopes, volume, stress = self.h, self.w[at], self.slopes[n], self.volumes[n], self.stress[n]
        f = self.x[at].T @ slopes
        v = self.v[at] + h * w * (-volume * slopes @ (f @ stress).T - self.forces[n])
        elastic = self.elastic(f)
        for part in parts_of_strain(self.size):
            modulus, gradient = 2 * self.mu + self.lame * np.trace(part) ** 2, slopes @ (f @ part).T
            # Macklin, Müller and Chentanez (2016), equation 26.
            alpha, gamma = 1 / (modulus * volume * h**2), self.body.damping / h
            multiplier = -(h**2) * volume * np.vdot(stress, part)
            value = np.vdot(elastic, part) / modulus + h * np.vdot(gradient, v)
            above = -value - alpha * multiplier - gamma * h * np.vdot(gradient, v)
            change = above / ((1 + gamma) * np.vdot(w * gradient, gradient) + alpha)
            v += w * gradient * change / h
            stress -= part * change / (h**2 * volume)
        self.v[at], self.forces[n] = v, -volume * slopes @ (f @ stress).T
        self.pull[at] += self.forces[n]

    def finish(self):
        self.v, escape = self.stopped(free := self.v - self.hold)
        self.hold = self.v - free
        self.x += self.h * self.v + escape

    def run(self, substeps):
        for _ in range(substeps):
            self.predict()
            for colour in range(self.body.colours.max() + 1):
                self.solve(colour)
            self.finish()
