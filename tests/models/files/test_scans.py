import pickle
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from models.errors import InputError
from models.files.audio import write_hit
from models.files.manifest import read_manifest
from models.files.scans import read_scan, write_shape
from models.impact.checks.refusals import refusal_of
from models.impact.hit import Hit

SIZE_MM = (2400, 1500, 1100)
SIZE_M = np.array(SIZE_MM) / 1000


def block(underside=False):
    """A mesh with a bulging side and a corner knocked off along a plane."""
    mesh = trimesh.creation.box(bounds=[np.zeros(3), SIZE_M]).subdivide().subdivide().subdivide().subdivide()
    points = mesh.vertices.copy()
    points[:, 1] += 0.04 * np.sin(2 * np.pi * points[:, 0] / SIZE_M[0]) * points[:, 1] / SIZE_M[1]
    points -= np.maximum((mesh.vertices - SIZE_M).sum(axis=1, keepdims=True) + 0.35, 0) / 3
    return trimesh.Trimesh(points, mesh.faces[underside | (mesh.face_normals[:, 2] > -0.5)])


def box(low, high):
    return trimesh.creation.box(bounds=[low, high])


def yard(gap_m=0.15):
    """The block on two bearers, with a taller neighbour 25 cm away that the scan cuts off."""
    corners = [(x, y, -gap_m) for x in (-1.5, 4) for y in (-1.5, 3)]
    neighbour = box((0.3, 1.78, 0), (2.9, 2.8, 1.3))
    neighbour.update_faces(neighbour.face_normals @ [0, -1, 1] > 0.5)
    bearers = [box((x, -0.2, -gap_m), (x + 0.15, 1.7, 0)) for x in (0.4, 1.8)]
    return trimesh.util.concatenate([block(), trimesh.Trimesh(corners, [(0, 2, 1), (1, 2, 3)]), neighbour, *bearers])


def points_on(mesh, count=14_000):
    rng = np.random.default_rng(1)
    return trimesh.sample.sample_surface(mesh, count, seed=1)[0] + rng.normal(0, 0.005, (count, 3))


def as_a_phone_saves(points):
    """On a slope, with y up, and any heading and origin."""
    return Rotation.from_euler("yzx", [6, 127, -90], degrees=True).apply(points) + np.array([31, -2, 7])


def saved(path, geometry):
    (trimesh.PointCloud(geometry) if isinstance(geometry, np.ndarray) else geometry).export(path)
    return path


def error_mm(shape, turns=(0, 2)):
    """The rms distance of the true surface, underside included, from the fitted one."""
    truth, errors = trimesh.sample.sample_surface(block(underside=True), 2000, seed=2)[0], []
    for turned in map(shape.turned, turns):
        places = turned.places_of(truth - SIZE_M / 2 + turned.size_m / 2, 6)
        errors.append(np.sqrt((((abs(places) - 1) * turned.size_m * 500).max(axis=1) ** 2).mean()))
    return min(errors)


@pytest.mark.parametrize("size_mm", [SIZE_MM, None])
def test_the_block_is_found_among_ground_bearers_a_neighbour_and_stray_points(tmp_path, size_mm):
    strays = np.random.default_rng(0).uniform(-1, 3, (300, 3))
    shape = read_scan(saved(tmp_path / "a.ply", as_a_phone_saves(np.vstack([points_on(yard()), strays]))), size_mm)
    assert shape.size_mm == pytest.approx(SIZE_MM, abs=0 if size_mm else 25)
    assert error_mm(shape) < 10


@pytest.mark.parametrize(("suffix", "unit"), [("obj", 1000), ("stl", 1000), ("glb", 1)])
def test_meshes_are_read_in_either_unit(tmp_path, suffix, unit):
    mesh = yard() if suffix == "glb" else block(underside=True)
    mesh.vertices = unit * as_a_phone_saves(mesh.vertices)
    assert error_mm(read_scan(saved(tmp_path / f"a.{suffix}", mesh), SIZE_MM)) < 10


def test_a_scan_in_the_rigs_axes_stays_as_it_is(tmp_path):
    assert error_mm(read_scan(saved(tmp_path / "a.ply", points_on(block(), 3000)), SIZE_MM), turns=[0]) < 10


def test_the_tape_gives_the_underside_where_the_sides_run_into_the_ground(tmp_path):
    skirt = box((0, 0, -0.2), (2.4, 1.5, 0))
    skirt.update_faces(skirt.face_normals[:, 2] == 0)
    assert error_mm(read_scan(saved(tmp_path / "a.ply", points_on(yard(0.2) + skirt)), SIZE_MM)) < 15


def test_bad_scans_are_refused_with_their_cause(tmp_path):
    points = points_on(block(), 3000)
    cases = [
        (points, (2400, 1700, 1100), "the tape says 2400 x 1700 x 1100"),
        (points, (2400, 1500, 1300), "the tape says"),
        (points, (240, 150, 110), "the tape says"),
        (points[points[:, 0] > 0.03], SIZE_MM, "lacks all or much of one side"),
        (np.vstack([points, points + np.array([0, 2.2, 0])]), SIZE_MM, "more than one"),
        (points * [1, 1, 0], SIZE_MM, "no block"),
        (points_on(trimesh.creation.icosphere(), 3000), None, "no block"),
        (points[:50], None, "too few"),
    ]
    for cloud, size_mm, cause in cases:
        with pytest.raises(InputError, match=cause):
            read_scan(saved(tmp_path / "a.ply", cloud), size_mm)
    (tmp_path / "a.ply").write_bytes(saved(tmp_path / "a.ply", points).read_bytes()[:999])
    with pytest.raises(InputError, match="damaged"):
        read_scan(tmp_path / "a.ply")


def test_a_manifests_scan_is_read_once_and_a_bad_one_refuses_only_its_own_hits(tmp_path):
    shape = read_scan(saved(tmp_path / "a.ply", points_on(block(), 3000)))
    write_shape(tmp_path / "a.json", shape)
    for name in "ab":
        write_hit(tmp_path / f"{name}.wav", Hit(np.zeros((1, 500), "f4"), 8000))
    (tmp_path / "m.csv").write_text("file,specimen,scan,place\na.wav,A,a.json,2\nb.wav,B,gone.ply,\n")
    good, bad = read_manifest(tmp_path / "m.csv")
    assert good.block_shape == shape
    (tmp_path / "a.json").unlink()
    assert pickle.loads(pickle.dumps(replace(good, label="sound"))).block_shape == shape
    assert [(hit.place, hit.recorder_fault) for hit in good.hits()] == [(2, None)]
    assert bad.block_shape is None
    assert refusal_of(next(bad.hits())).code == "bad_scan"
