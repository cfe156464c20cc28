import json

import numpy as np
import pytest
import scipy.sparse.linalg
import skfem
from numpy.polynomial import legendre
from skfem.helpers import dot
from skfem.models.elasticity import linear_elasticity

from models.documents import Array
from models.physics.body import Body
from models.physics.box import Box
from models.physics.legendre import legendre_table
from models.physics.shape import Shape
from tests.support.toy import outside_data


def isotropic(lame, shear):
    return 2 * shear * np.eye(6) + lame * np.outer(*[[1, 1, 1, 0, 0, 0]] * 2)


def test_a_box_rings_alike_whichever_nominal_box_it_is_given_in():
    shape = Shape((2400, 1500, 1200))
    expected = Box(shape.size_m, isotropic(1.2, 1), 26, 9).eigenvalues[6:]
    for given in (shape, shape.in_box((2500, 1450, 1230))):
        assert Body(given, isotropic(1.2, 1), 26, 9).eigenvalues[6:] == pytest.approx(expected, rel=1e-3)


def test_a_warped_block_rings_as_finite_elements_say():
    faces_mm = np.random.default_rng(0).normal(0, 15, (3, 2, 3, 3))
    shape = Shape((2400, 1500, 1200), Array.of(faces_mm))
    cube = skfem.MeshHex2.from_mesh(skfem.MeshHex.init_tensor(*(np.linspace(-1, 1, count) for count in (6, 4, 4))))
    mesh = skfem.MeshHex2(shape.points_m(cube.doflocs.T).T, cube.t)
    basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementHex2()), intorder=4)
    stiffness = linear_elasticity(1.2, 1).assemble(basis)
    mass = skfem.BilinearForm(lambda u, v, _: dot(u, v)).assemble(basis)
    expected = np.sqrt(np.sort(scipy.sparse.linalg.eigsh(stiffness, 16, mass, sigma=-0.1)[0])[6:])
    found = np.sqrt(Body(shape, isotropic(1.2, 1), 16, 9).eigenvalues[6:])
    assert found == pytest.approx(expected, rel=0.006)
    plain = np.sqrt(Body(Shape(shape.size_mm), isotropic(1.2, 1), 16, 9).eigenvalues[6:])
    assert plain != pytest.approx(expected, rel=0.02)


def test_a_steel_cylinder_rings_as_measured():
    steel = json.loads(outside_data("steel-cylinder.json").read_text())
    diameter_mm, height_mm = steel["diameter_mm"], steel["height_mm"]
    # Four faces, each a quarter of the circle, bulge from the square inside it.
    nodes, weights = legendre.leggauss(20)
    side_mm = diameter_mm / np.sqrt(2)
    bulge_mm = np.sqrt(diameter_mm**2 - (side_mm * nodes) ** 2) / 2 - side_mm / 2
    faces_mm = np.zeros((3, 2, 9, 9))
    faces_mm[:2, :, :, 0] = np.outer((-1, 1), bulge_mm * weights / 2 @ legendre_table(nodes, 8)[0])
    density = steel["mass_g"] / (np.pi * diameter_mm**2 / 4 * height_mm) * 1e6
    stiffness = isotropic(steel["c11_gpa"] - 2 * steel["c44_gpa"], steel["c44_gpa"]) * 1e9 / density
    body = Body(Shape((side_mm, side_mm, height_mm), Array.of(faces_mm)), stiffness, 30, 10)
    errors = np.sqrt(body.eigenvalues[6:]) / (2 * np.pi) / np.array(steel["frequencies_hz"][:24], float) - 1
    assert np.sqrt(np.nanmean(errors**2)) < 0.003
