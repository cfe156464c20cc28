"""Time and peak memory of whole commands, each on a small input and on one ten times as large."""

import resource
import time

import numpy as np
import soundfile

from tests.benchmarks.common import block_model, blocks_manifest, heading, row, temporary_site
from tests.benchmarks.inputs import modal_model, quarry_manifest, repeated
from tests.benchmarks.live import resident_bytes
from tests.support import toy
from tests.support.assays import synthetic_kaolin
from tests.support.processes import tapstone

COLUMNS = ["command", "input", "seconds", "CPU seconds", "peak MiB"]


def timed(name, size, *arguments):
    """Run a command and print its row. CPU time and memory include its workers."""
    with temporary_site() as site:
        used_s, start_s, peak_bytes = children_cpu_s(), time.monotonic(), 0
        command = site.service("command", *arguments)
        while command.process.poll() is None:
            peak_bytes = max(peak_bytes, resident_bytes(command.process.pid))
            time.sleep(0.02 + (time.monotonic() - start_s) / 100)  # each look costs CPU time too
        assert command.process.returncode == 0, command.log
        row(name, size, f"{time.monotonic() - start_s:.2f}", f"{children_cpu_s() - used_s:.2f}", peak_bytes >> 20)


def children_cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def reading(data):
    heading("Starting and reading", *COLUMNS)
    timed("--help", "", "--help")
    blow, rate_hz = soundfile.read(blocks_manifest(data, "300").with_name("s000_00.wav"))
    with temporary_site() as site:
        for blows in (20, 200):
            frames = np.tile(blow, (blows, 1))
            soundfile.write(wav := site.folder / "blows.wav", frames, rate_hz)
            timed("inspect", f"WAV, {len(frames):,} frames of 8 channels", "inspect", wav)
            columns = np.column_stack([np.arange(len(frames)) / rate_hz, frames[:, :2]])
            np.savetxt(text := site.folder / "blows.csv", columns, "%.6f", ",", header="time,a,b", comments="")
            timed("inspect", f"CSV, {len(frames):,} lines of 3 columns", "inspect", text)


def assays(_data):
    heading("Grading assays", *COLUMNS)
    with temporary_site() as site:
        table, model = site.folder / "assays.csv", site.folder / "model.json"

        def write(rows):
            values, grades = synthetic_kaolin(rows, seed=rows)
            toy.write_table(table, [[*"abcdefghij", "grade"], *np.column_stack([values, grades]).tolist()])

        write(150)
        tapstone("assay", "train", table, "--grade", "grade", "-o", model)
        for rows in (5000, 50_000):
            write(rows)
            timed("assay grade", f"{rows:,} rows of 10 assays", "assay", "grade", model, table)


def classifying(data):
    heading("Classifying", *COLUMNS)
    with temporary_site() as site:
        cases = {
            "auto": (block_model(data, "auto")[1], blocks_manifest(data, "300"), 5, 30),
            "modal": (modal_model(data, site.folder), quarry_manifest(data), 3, 10),
        }
        for recipe, (model, manifest, hits_each, few) in cases.items():
            header, *lines = manifest.read_text().splitlines()
            for count in (few, 10 * few):
                listed = [f"{manifest.parent}/{line}" for line in lines[: count * hits_each]]
                (some := site.folder / "manifest.csv").write_text("\n".join([header, *listed]))
                timed(f"classify, {recipe}", f"{count} blocks", "classify", model, some)


def training(data):
    heading("Training and evaluating", *COLUMNS)
    auto, modal = blocks_manifest(data, "300"), quarry_manifest(data)
    cases = {"auto": [auto, "--hammer-channel", 0], "modal": [modal, "--rig", modal.with_name("rig.yaml")]}
    with temporary_site() as site:
        output = ["-o", site.folder / "model.json"]
        for recipe, arguments in cases.items():
            timed(f"train, {recipe}", "300 blocks", "train", *arguments, *output)
            timed(f"evaluate, {recipe}", "300 blocks", "evaluate", *arguments)
        timed("train, auto", "3,000 blocks", "train", repeated(auto, site.folder, 10), "--hammer-channel", 0, *output)
