import subprocess
import sys


def test_a_station_with_a_spectral_model_loads_no_large_library(toy_model):
    program = f"""
import pathlib, sys, edge.cli, edge.station.launch
from models.impact.grader import Grader
grader = Grader.load(pathlib.Path({str(toy_model)!r}))
assert grader.grade([example.hit for example in grader.model.training.examples]).verdict != "ungraded"
print(*sys.modules)"""
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {"scipy", "rich", "bs4", "amqtt"} & set(loaded) == set()
