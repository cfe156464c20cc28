"""The smallest crack that a test would detect. It is computed from a sound block's fit, and not measured."""

import numpy as np

from models.documents import Floats
from models.modal.crack import Crack
from models.modal.crack_evidence import ProjectedResidual
from models.modal.fit import Fit

# A size counts as detectable if it is detected in this share of so many random places and angles.
TRUSTED_SHARE, TRIED_CRACKS = 0.9, 40
# A tight crack here is one whose faces give like this length of stone, in metres. For marble, that is about 1e11 Pa/m.
TIGHT_SPRING_M, OPEN_SPRING_M = 0.5, 1000.0
# Radii, as shares of the block's mean side. The first is that of the cracks that are tried.
RADII = np.r_[0.12, np.geomspace(0.02, 0.6, 60)]


def smallest_cracks(sound: Fit, max_evidence: float) -> tuple[float, float]:
    """The smallest open and tight cracks whose expected evidence reaches `max_evidence`, as in `SmallestCracks`.

    To first order, the root of a crack's evidence is proportional to its compliance times its area.
    """
    shape, rng = sound.layout.block.shape, np.random.default_rng(0)
    radii_m, normals = RADII * shape.size_m.mean(), rng.normal(size=(TRIED_CRACKS, 3))
    centres_m = shape.points_m(rng.uniform(-0.8, 0.8, normals.shape))
    normals = normals / np.linalg.norm(normals, axis=1)[:, None]
    tried = [
        Crack(centre_m, normal, radii_m[0], OPEN_SPRING_M) for centre_m, normal in zip(centres_m, normals, strict=True)
    ]
    _, information = ProjectedResidual(sound).scores_and_information(tried)
    needed = (max_evidence / np.quantile(information, 1 - TRUSTED_SHARE)) ** 0.5

    def volumes(spring_m: float) -> list[Floats]:
        rings = (np.arange(20) + 0.5) / 20
        discs = (Crack(centres_m[0], normals[0], radius_m, spring_m) for radius_m in radii_m)
        return [each.radius_m**2 * rings @ each.lengths_m(rings * each.radius_m, each.radius_m / 20) for each in discs]

    wanted, section_m2 = needed * volumes(OPEN_SPRING_M)[0], shape.size_m.prod() / np.median(shape.size_m)
    open_m, tight_m = (
        np.interp(wanted, volumes(spring_m)[1:], radii_m[1:]) for spring_m in (OPEN_SPRING_M, TIGHT_SPRING_M)
    )
    return float(np.pi * open_m**2 / section_m2), float(np.pi * tight_m**2 / section_m2)
