"""tapstone demo"""

import tempfile
from pathlib import Path

import typer

from edge.cli.console import progress, say
from edge.cli.options import Seed

app = typer.Typer()


@app.command()
def demo(seed: Seed = 0) -> None:
    """Train on simulated blocks, then grade new ones through a real station on emulated hardware."""
    import numpy as np

    from edge.demo import tour
    from edge.demo.broker import start_broker

    rng = np.random.default_rng(seed)
    say(f"All of this is simulated. Only {tour.LABELLED_PER_CLASS} in {tour.BLOCKS_PER_CLASS} blocks keep a label.")
    with tempfile.TemporaryDirectory() as folder:
        config = tour.station_config("demo", tour.train_model(Path(folder), rng, progress), start_broker())
        print("specimen  truth  verdict   label  reason")
        right = 0
        for result, truth in tour.grade_new_blocks(config, rng):
            right += result.verdict == ("pass" if truth == "sound" else "reject")
            print(
                f"{result.specimen:9} {truth:6} {result.verdict:9} {result.label or '':6} {result.reason or ''}",
                flush=True,
            )
        print(f"{right} of {len(tour.NEW_BLOCKS)} new blocks were rightly passed or rejected.")
