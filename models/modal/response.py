"""The forward model: a block's transfer functions by modal superposition, and their derivatives in the unknowns.

Frequencies here are divided by the wave speed. Derivatives use reciprocity: a change ΔK of the stiffness matrix changes
a receptance by -uᵀ ΔK v, where u and v are the motions for unit forces at the hammer and at the sensor.
"""

import math
from functools import cached_property

import numpy as np
import scipy.linalg

from models.documents import Floats
from models.modal.crack import Section
from models.modal.initial_estimate import mount_attenuation
from models.modal.layout import BLOW_TERMS, FREE_MODES, MOUNTING, SMOOTH_POLES, Layout
from models.modal.stone import SUPPORT_DAMPING_RATIO
from models.modal.transfer import Complexes
from models.physics.box import RIGID_MODES

Motions = tuple[Complexes, Complexes]


class Modes:
    """The perturbed block's modes and damping ratios, solved in the basis of its unperturbed body's modes.

    The damping unknowns refer to the modes of an earlier step, whose mass-weighted vectors are the `basis`. Were they
    tied to the present modes, the cost would jump wherever two close modes trade places.
    """

    def __init__(self, layout: Layout, amounts: dict[str, Floats], section: Section | None, basis: Floats) -> None:
        block, changes, solved = layout.block, layout.block.variations, layout.block.body.eigenvalues
        elastic, springs = np.split(amounts["variations"].astype(np.float32), [len(changes.stiffness)])
        stiffness, supports = np.tensordot(elastic, changes.stiffness, 1), np.tensordot(springs, changes.supports, 1)
        stiffness[FREE_MODES, FREE_MODES] += np.diag(solved[FREE_MODES] * amounts["mode_stiffness"])
        mass, straining = (
            np.eye(len(solved)) + np.tensordot(elastic[changes.moving], changes.mass, 1),
            np.eye(len(solved)),
        )
        if section:  # of any displacement, a part strains the stone, and the rest opens the crack
            softening = section.flexibility[RIGID_MODES:, RIGID_MODES:] / solved[RIGID_MODES:, None]
            straining[RIGID_MODES:, RIGID_MODES:] = np.linalg.inv(np.eye(len(softening)) + softening)
            self._varied, self._straining = stiffness @ straining, straining
            stiffness = straining.T @ self._varied
        stiffness = stiffness + solved[:, None] * straining + supports
        self.eigenvalues, self.vectors = scipy.linalg.eigh(stiffness, mass, check_finite=False)
        self.strains = straining @ self.vectors if section else self.vectors
        self.basis = mass @ self.vectors[:, FREE_MODES]
        self.omegas = np.sqrt(np.abs(self.eigenvalues).clip(1e-6 * block.first**2))

        level, slope, support_loss = amounts["damping"]
        self.log_frequencies = np.log(self.omegas.clip(block.first) / block.top) + 0.5
        self.stone_damping = layout.stone.damping_ratio * np.exp(level + slope * self.log_frequencies)
        self.damping_roots = np.sqrt(2 * self.stone_damping * self.omegas)[FREE_MODES]
        self.rotation, couplings = basis.T @ self.vectors[:, FREE_MODES], np.diag(amounts["mode_coupling"], 1)
        self.damping_deviations = (
            self.rotation.T @ (np.diag(amounts["mode_damping"]) + couplings + couplings.T) @ self.rotation
        )
        self.stone_damping[FREE_MODES] *= 1 + self.damping_deviations.diagonal()
        self.support_damping = SUPPORT_DAMPING_RATIO * math.exp(support_loss) * self._shares(supports, self.vectors)
        self.crack_shares = self._shares(section.flexibility, self.strains) if section else 0 * self.omegas
        self.crack_damping = self.crack_shares * (section.crack.loss / 2 if section else 0)
        self.damping_ratios = self.stone_damping + self.support_damping + self.crack_damping

    def crack_changes(self, slopes: Floats, solved: Floats) -> Floats:
        """The stiffness matrix's derivatives, given those of the crack's flexibility."""
        straining = self._straining.astype(np.float32)
        opened = straining.T @ slopes @ straining
        # Opening the crack also takes strain off the stone's variations.
        relieved = (self._varied.T / solved.clip(solved[RIGID_MODES])).astype(np.float32) @ opened
        return -opened - relieved - relieved.mT

    def _shares(self, part: Floats, vectors: Floats) -> Floats:
        """The share of each mode's energy that a part of the stiffness holds."""
        return ((vectors * (part @ vectors)).sum(axis=0) / self.omegas**2).clip(0, 1)


class Response:
    """Predicted transfer functions at complex frequencies in rad/s. `values` is (places, sensors, frequencies)."""

    def __init__(
        self, layout: Layout, frequencies: Complexes, amounts: Floats, section: Section | None, basis: Floats
    ) -> None:
        self._layout, self._section, estimate, block = layout, section, layout.estimate, layout.block
        self.amounts = own = {group: amounts[places] for group, places in layout.groups.items()}
        self.modes = modes = Modes(layout, own, section, basis)
        self.speed_m_s = estimate.speed_m_s * math.exp(own["speed"][0])
        s = self._s = frequencies / self.speed_m_s
        self._hammers, self._sensors = (
            (points[:, 0] + np.einsum("pk,pkm->pm", own[group].reshape(-1, len(MOUNTING)), points[:, 1:]))
            @ modes.vectors
            for points, group in ((layout.hammers, "hammer_mounting"), (layout.sensors, "sensor_mounting"))
        )
        self._poles = 1 / (s**2 + (2 * modes.damping_ratios * modes.omegas)[:, None] * s + modes.eigenvalues[:, None])
        sums = (self._hammers[:, None] * self._sensors) @ (s**2 * self._poles)
        # Non-proportional damping couples the modes only weakly, so it is taken to first order.
        damped_poles = modes.damping_roots[:, None] * self._poles[FREE_MODES]
        self._damped_responses = [
            points[:, FREE_MODES, None] * damped_poles for points in (self._hammers, self._sensors)
        ]
        coupling = modes.damping_deviations - np.diag(modes.damping_deviations.diagonal())
        sums -= s**3 * np.einsum("pmf,smf->psf", coupling @ self._damped_responses[0], self._damped_responses[1])

        scaled = frequencies / (estimate.speed_m_s * block.top)
        self._smooth = scaled**2 / (scaled**2 + (SMOOTH_POLES[:, None] * block.last / block.top) ** 2)
        sums += own["smooth_terms"].reshape(*sums.shape[:2], -1) @ self._smooth
        self._powers = scaled ** np.arange(len(BLOW_TERMS))[:, None]
        by_hammer = (terms := own["hammer_terms"].reshape(len(sums), -1)) @ self._powers[: terms.shape[1]]
        gains, mounts = np.split(own["sensor_terms"].reshape(sums.shape[1], -1), [1], axis=1)
        self.mounts = (0 if estimate.mounts is None else estimate.mounts) - mounts / (
            estimate.speed_m_s * block.top
        ) ** np.r_[1, 2]
        self._mount_attenuation = mount_attenuation(self.mounts, frequencies)
        plain = estimate._replace(mounts=None).factors(frequencies)
        self._factors = plain * np.exp(own["level"] + gains + by_hammer[:, None]) / self._mount_attenuation
        self.values: Complexes = self._factors * sums

    def slopes(self) -> list[Complexes]:
        """The derivatives of `values` in the unknowns, in the order of the layout's groups, and then the crack's."""
        layout, modes, s, (places, sensors) = self._layout, self.modes, self._s, self.values.shape[:2]
        changes, to_values = layout.block.variations, self._to_values
        elastic = self.stiffness_slopes(changes.stiffness)
        elastic[changes.moving] += _bilinear_forms(changes.mass, *self._motions) * (to_values * s**2).astype(
            np.complex64
        )

        products = (self._hammers[:, None] * self._sensors).transpose(2, 0, 1)

        def by_modes(stiffnesses: Complexes) -> Complexes:
            """For changes of each mode's own dynamic stiffness, shaped (changes, modes, frequencies)."""
            return np.tensordot(stiffnesses * self._poles**2, products, (1, 0)).transpose(0, 2, 3, 1) * to_values

        ratios = [
            modes.damping_ratios,
            modes.stone_damping,
            modes.stone_damping * modes.log_frequencies,
            modes.support_damping,
        ]
        dampings = 2 * (np.array([*ratios, modes.crack_damping]) * modes.omegas)[..., None] * s
        dampings[0] += 2 * modes.eigenvalues[:, None]  # the first is the wave speed's
        speed_and_damping, crack_loss = np.split(by_modes(dampings), [len(ratios)])
        strained = self._strains[0][:, :, None, FREE_MODES] * self._strains[1][:, None, :, FREE_MODES]
        solved = layout.block.body.eigenvalues[FREE_MODES].astype(np.float32)
        at_hammers, at_sensors = (
            (modes.rotation @ each).astype(np.complex64).swapaxes(0, 1) for each in self._damped_responses
        )
        at_hammers, at_sensors = at_hammers[:, :, None] * (to_values * s).astype(np.complex64), at_sensors[:, None]

        weights = s**2 * self._poles
        by_sensor = np.tensordot(layout.sensors[:, 1:] @ modes.vectors, self._hammers[..., None] * weights, (2, 1))
        by_hammer = np.tensordot(layout.hammers[:, 1:] @ modes.vectors, self._sensors[..., None] * weights, (2, 1))
        each_sensor, each_place = np.eye(sensors)[:, None, None, :, None], np.eye(places)[:, None, :, None, None]
        each_pair = np.eye(places * sensors, dtype=np.float32).reshape(-1, 1, places, sensors, 1)
        hammer_terms = self._powers[: len(self.amounts["hammer_terms"]) // places, None, None] * self.values
        by_mount = self._powers[1:3, None, None] * self.values / self._mount_attenuation
        sensor_terms: Complexes = np.concatenate([self.values[None], by_mount])
        slopes = [
            elastic,
            _bilinear_forms(changes.supports, *self._motions) * to_values,
            speed_and_damping,
            (strained * solved).transpose(3, 1, 2, 0) * to_values,
            at_hammers * at_sensors,
            at_hammers[1:] * at_sensors[:-1] + at_hammers[:-1] * at_sensors[1:],
            each_sensor * by_sensor[:, :, :, None] * self._factors,
            each_place * by_hammer[:, :, None] * self._factors,
            each_sensor * sensor_terms,
            each_place * hammer_terms,
            self.values,
            each_pair * (self._smooth[:, None, None] * self._factors).astype(np.complex64),
        ]
        if self._section:
            moved = modes.crack_changes(self._section.slopes, layout.block.body.eigenvalues)
            slopes += [_bilinear_forms(moved, *self._motions) * to_values, crack_loss]
        return [each.reshape(-1, *self.values.shape) for each in slopes]

    def stiffness_slopes(self, changes: Floats) -> Complexes:
        """The derivatives of `values` along changes of the stone's stiffness, shaped (changes, modes, modes)."""
        return _bilinear_forms(changes, *self._strains) * self._to_values

    def stiffness_gradients(self, directions: Complexes) -> Floats:
        """The adjoint of `stiffness_slopes`: for each direction in the data, the gradient in the stiffness matrix."""
        hammers, sensors = self._strains
        (frequencies, places, modes), count = hammers.shape, len(directions)
        along = (directions.conj() * self._to_values).transpose(3, 0, 1, 2).reshape(frequencies, count * places, -1)
        blended = (
            (along @ sensors).reshape(frequencies, count, places, modes).transpose(1, 3, 0, 2).reshape(count, modes, -1)
        )
        flat = hammers.reshape(-1, modes)
        gradients = np.concatenate([blended.real, blended.imag], axis=2) @ np.vstack([flat.real, -flat.imag])
        return (gradients + gradients.mT) / 2

    @cached_property
    def _to_values(self) -> Complexes:
        """The factor that turns uᵀ ΔK v into a change of the measured accelerance."""
        return (-(self._s**2) * self._factors).astype(np.complex64)

    @cached_property
    def _motions(self) -> Motions:
        """The motion for a unit force at each hammer place, and at each sensor: (frequencies, points, modes)."""
        return self._driven(self.modes.vectors)

    @cached_property
    def _strains(self) -> Motions:
        """The part of `_motions` that strains the stone. The rest opens the crack."""
        return self._driven(self.modes.strains) if self._section else self._motions

    def _driven(self, vectors: Floats) -> Motions:
        points = np.vstack([self._hammers, self._sensors]).astype(np.float32)
        loads = np.multiply(points.T[:, None], self._poles[..., None], dtype=np.complex64, order="C").view(np.float32)
        motions = (vectors.astype(np.float32) @ loads.reshape(len(vectors), -1)).view(np.complex64)
        motions = np.ascontiguousarray(motions.reshape(len(vectors), -1, len(points)).transpose(1, 2, 0))
        return motions[:, : len(self._hammers)], motions[:, len(self._hammers) :]


def _bilinear_forms(changes: Floats, hammers: Complexes, sensors: Complexes) -> Complexes:
    """uᵀ ΔK v for each change and each pair of motions, shaped (changes, places, sensors, frequencies)."""
    if hammers.shape[1] > sensors.shape[1]:  # the costly product is made with the fewer
        return _bilinear_forms(changes, sensors, hammers).swapaxes(1, 2)
    frequencies, places, modes = hammers.shape
    forces = np.concatenate([hammers.real, hammers.imag], axis=1).reshape(-1, modes) @ changes.reshape(-1, modes).T
    read = forces.reshape(frequencies, -1, modes) @ np.ascontiguousarray(sensors.mT).view(np.float32)
    real, imaginary = read.view(np.complex64).reshape(frequencies, 2, places, len(changes), -1).transpose(1, 3, 2, 4, 0)
    return real + 1j * imaginary
