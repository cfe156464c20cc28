"""What `tapstone inspect --modes` measures and prints."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from edge.cli.console import print_table, say
from models.documents import Floats
from models.errors import InputError
from models.impact.hit import Hit
from models.impact.sizes import parse_size, size_text
from models.impact.tones import Tone, find_tones
from models.physics.elastic_fit import ElasticFit, Estimate, fit_elastic

# From the lightest wood to the heaviest metal. Outside these, a unit has slipped.
MIN_DENSITY_KG_M3, MAX_DENSITY_KG_M3 = 50, 25_000


@dataclass(frozen=True)
class Piece:
    size_m: Floats
    mass_kg: float


@dataclass(frozen=True)
class Tap:
    """A recording's tones and, for a known piece, either the fit or why there is none."""

    tones: list[Tone]
    fit: ElasticFit | None = None
    fit_refusal: str | None = None

    @property
    def numbers(self) -> list[int | None]:
        return [number or None for number in self.fit.numbers.tolist()] if self.fit else [None] * len(self.tones)

    def record(self) -> dict[str, object]:
        fit = self.fit
        modes = [asdict(tone) | {"number": number} for tone, number in zip(self.tones, self.numbers, strict=True)]
        young, shear, poisson = (fit.young_pa, fit.shear_pa, fit.poisson) if fit else (None, None, None)
        return {
            "modes": modes,
            "young_gpa": young and young.value / 1e9,
            "young_uncertainty_gpa": young and young.uncertainty / 1e9,
            "shear_gpa": shear and shear.value / 1e9,
            "shear_uncertainty_gpa": shear and shear.uncertainty / 1e9,
            "poisson": poisson and poisson.value,
            "poisson_uncertainty": poisson and poisson.uncertainty,
            "misfit": fit and fit.misfit,
            "fitted_size_mm": fit and (1000 * fit.size_m).tolist(),
            "fit_refusal": self.fit_refusal,
        }

    def show(self) -> None:
        print()
        rows = [
            (f"{tone.frequency_hz:.1f}", f"{tone.damping_ratio:.2g}", round(tone.strength_db), tone.taps, number)
            for tone, number in zip(self.tones, self.numbers, strict=True)
        ]
        if rows:
            print_table(["frequency, Hz", "damping ratio", "strength, dB", "taps", "mode"], rows)
        else:
            print("No mode stands out from the noise.")
        if fit := self.fit:
            constants = [("Young's modulus, GPa", *_rounded(fit.young_pa, 1e9))]
            if fit.shear_pa and fit.poisson:
                constants.append(("shear modulus, GPa", *_rounded(fit.shear_pa, 1e9)))
                constants.append(("Poisson's ratio", *_rounded(fit.poisson, 1)))
            print()
            print_table(["constant", "value", "uncertainty (95 %)"], constants)
            print()
            if not fit.poisson:
                print("The shear modulus and Poisson's ratio need a twisting mode too, so tap nearer a corner.")
            size = size_text((1000 * fit.size_m).round(2).tolist())
            print(f"{np.count_nonzero(fit.numbers)} modes fit to {100 * fit.misfit:.2f} % rms, at a size of {size}.")


def _rounded(estimate: Estimate, unit: float) -> tuple[str, str]:
    """The value and its uncertainty, both written to the uncertainty's second digit."""
    value, uncertainty = estimate.value / unit, estimate.uncertainty / unit
    decimals = max(0, 1 - math.floor(math.log10(uncertainty)))
    return f"{value:.{decimals}f}", f"±{uncertainty:.{decimals}f}"


def read_piece(size: str | None, mass_kg: float | None) -> Piece | None:
    if size is None and mass_kg is None:
        return None
    if size is None or mass_kg is None:
        raise InputError("The elastic constants need both --size and --mass-kg. Give both, or neither.")
    size_m = np.array(parse_size(size)) / 1000
    density = mass_kg / math.prod(size_m)
    if not MIN_DENSITY_KG_M3 < density < MAX_DENSITY_KG_M3:
        raise InputError(f"That size and mass give {density:.3g} kg/m³. Give the size in mm and the mass in kg.")
    return Piece(size_m, mass_kg)


def measure_tap(whole: Hit, blows: Sequence[int], piece: Piece | None) -> Tap:
    tones = find_tones(whole, blows)
    if not piece:
        return Tap(tones)
    try:
        return Tap(tones, fit_elastic(np.array([tone.frequency_hz for tone in tones]), piece.size_m, piece.mass_kg))
    except InputError as refusal:
        say(str(refusal))
        return Tap(tones, fit_refusal=str(refusal))
