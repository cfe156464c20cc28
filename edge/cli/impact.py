"""tapstone classify and inspect"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, get_args

import typer

from edge.cli import options as opt
from edge.cli.console import check_output, print_json, print_table, rounded, say
from models.errors import InputError

app = typer.Typer()
SIZE_FORM = "LxWxH"


@app.command()
def classify(
    model: Path,
    inputs: Annotated[list[Path], typer.Argument(metavar="MANIFEST|FILE...")],
    output: opt.TableOutput = None,
    size: Annotated[str | None, typer.Option(metavar=SIZE_FORM, help="In mm, for specimens that state none.")] = None,
    saws: Annotated[Path | None, typer.Option(metavar="SAWS.yaml", help="Plan how to saw each block.")] = None,
    sample_rate: opt.SampleRate = None,
    variable: opt.Variables = None,
    channels: opt.Channels = None,
    as_json: opt.Json = False,
) -> None:
    """Grade the specimens of a manifest, or recordings. Each recording is one specimen, named after its file."""
    import msgspec

    from edge.cli.sawing import advice, crack_cell, plan_cell
    from models.files.manifest import read_specimens
    from models.files.table_writer import write_table
    from models.impact.grader import Grader
    from models.impact.sizes import parse_size
    from models.impact.verdict import Verdict
    from models.physics.shape import Shape
    from models.sawing.saws import Saws
    from models.settings import read_settings
    from models.training.grading import grade_specimens

    if output:
        check_output(output, model, *inputs, *filter(None, [saws]))
    plant_saws = read_settings(saws, Saws) if saws else None
    shape = Shape(parse_size(size)) if size is not None else None
    grader = Grader.load(model)
    if grader.model.is_starter:
        say("This starter model has seen no block. A station would review the blocks that pass here.")
    elif grader.model.simulated:
        say("This model was trained only on simulation. Its verdicts say nothing about real blocks.")
    usual_size = getattr(grader.model.recipe, "size_mm", None)  # only a modal model has one
    usual_shape = Shape(usual_size) if usual_size else None
    rows = []
    cautions: set[str] = set()
    specimens = read_specimens(inputs, opt.hints(None, sample_rate, variable, channels))
    for specimen, (judgement, own_cautions) in zip(specimens, grade_specimens(grader, specimens, shape), strict=True):
        for caution in own_cautions - cautions:
            say(caution)
        cautions |= own_cautions
        keep, plan = advice(judgement, specimen.block_shape or shape or usual_shape, plant_saws)
        if as_json:
            record = {"specimen": specimen.id, **msgspec.structs.asdict(judgement), "keep_mm": keep}
            del record["ring"]  # only for drawing
            print_json(record | ({"plan": plan} if saws else {}))
        label, probability = judgement.guess or (None, None)
        speed = judgement.wave_speed_ratio
        rows.append([specimen.id, judgement.verdict, label, probability, speed, judgement.reason])
        rows[-1] += [crack_cell(judgement.crack), *([plan_cell(plan)] if saws else [])]
    header = ["specimen", "verdict", "label", "probability", "wave speed", "reason", "crack"] + ["plan"] * bool(saws)
    if not as_json:
        print_table(header, rounded(rows))
        counts = Counter(row[1] for row in rows)
        print(f"\n{len(rows)} in all: {', '.join(f'{counts[verdict]} {verdict}' for verdict in get_args(Verdict))}.")
    if output:
        write_table(output, header, rows)


@app.command()
def inspect(
    file: Path,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw waveforms and spectra: png, svg or pdf.")
    ] = None,
    modes: Annotated[bool, typer.Option("--modes", help="List the frequencies at which the piece rings.")] = False,
    size: Annotated[str | None, typer.Option(metavar=SIZE_FORM, help="In mm, to fit the elastic constants.")] = None,
    mass_kg: Annotated[float | None, typer.Option(help="The piece's mass, to go with --size.")] = None,
    model: Annotated[Path | None, typer.Option(help="Pick the channels and check the hits as this model does.")] = None,
    hammer_channel: opt.HammerChannel = None,
    sample_rate: opt.SampleRate = None,
    variable: opt.Variables = None,
    channels: opt.Channels = None,
    as_json: opt.Json = False,
) -> None:
    """Say what a recording holds, and whether its hits are good. With --modes, measure the piece that was tapped."""
    from edge.cli.model import load_grader
    from models.files.recordings import read_recording
    from models.impact.checks.refusals import refusal_of
    from models.impact.reasons import text_of

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{plot} must end in .png, .svg or .pdf.")
    if measuring := (modes or size is not None or mass_kg is not None):
        from edge.cli.tap import measure_tap, read_piece  # its part of SciPy takes longer to load than all the rest

        piece = read_piece(size, mass_kg)
    hints = opt.hints(hammer_channel, sample_rate, variable, channels)
    if grader := load_grader(model) if model else None:
        hammer_channel = grader.model.hammer_channel if hammer_channel is None else hammer_channel
        hints = replace(hints, hammer_channel=hammer_channel, usual=grader.model.training.pick)
    recording = read_recording(file, hints)
    whole = recording.whole
    blows = [(start + hit.onset, hit) for start, hit in recording.blows()]
    hits = [
        (frame / whole.sample_rate_hz, text_of(grader.check(hit) if grader else refusal_of(hit)))
        for frame, hit in blows
    ]
    tap = measure_tap(whole, [frame for frame, _ in blows], piece) if measuring else None
    if as_json:
        found = {"sample_rate_hz": whole.sample_rate_hz, "channels": whole.channels, "frames": whole.frames}
        checks = [{"time_s": time_s, "refusal": refusal} for time_s, refusal in hits]
        print_json(found | {"channel_names": recording.channel_names, "hits": checks} | (tap.record() if tap else {}))
    else:
        rate = f"{whole.sample_rate_hz:.7g} Hz (from {recording.rate.source})"
        print(f"{whole.channels} channels, {whole.frames} frames at {rate}\n")
        names = recording.channel_names or [""] * whole.channels
        levels = (
            (place, names[place], f"{whole.offsets[place]:.3g}", f"{whole.peaks[place]:.3g}")
            for place in range(whole.channels)
        )
        print_table(["channel", "name", "offset", "peak"], levels)
        print()
        print_table(["blow at", "check"], [(f"{time_s:.4g} s", refusal or "good") for time_s, refusal in hits])
        if tap:
            tap.show()
    for advice in filter(None, (recording.caution(), recording.dead_channel_advice())):
        say(advice)
    if plot:
        from edge.reports.tones import tones_figure
        from edge.reports.waveforms import hit_figure

        check_output(plot, file)
        figure = tones_figure(whole, tap.tones) if tap else hit_figure(whole)
        figure.savefig(plot, dpi=130)
        say(f"Wrote {plot}.")
