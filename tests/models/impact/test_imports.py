import subprocess
import sys

from models.documents import encode_document
from models.files.manifest import read_manifest
from models.training.dataset import survey
from models.training.recipes import train
from tests.support import toy

GRADE = """
import sys
from models.impact.grader import Grader

grader = Grader(sys.stdin.buffer.read())
assert grader.grade([grader.model.training.examples[0].hit]).posterior
print(*sys.modules)
"""


def test_grading_with_auto_loads_neither_scipy_nor_the_modal_fit(tmp_path):
    model = train(survey(read_manifest(toy.write_set(tmp_path / "toy", ["sound", "crack"] * 3))))
    run = subprocess.run([sys.executable, "-c", GRADE], input=encode_document(model), capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    assert not {"scipy", "models.modal.fit", "models.physics.box"} & set(run.stdout.decode().split())
