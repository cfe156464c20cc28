"""tapstone run, lamps-off, check, open, cancel, strike and export"""

import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge.cli import options as opt
from edge.cli.console import say, start_logging, stop_signal
from edge.pretend.fault_names import Fault
from models.errors import InputError

if TYPE_CHECKING:
    from edge.protocol.messages import Ack
    from edge.station.config import Config
    from edge.station.self_test import SelfTest

app = typer.Typer()
ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The station's YAML file.")]
LocalConfig = Annotated[
    Path, typer.Option("--config", envvar="TAPSTONE_CONFIG", help="The YAML file of a station on this machine.")
]
RemoteBroker = Annotated[
    str | None,
    typer.Option(metavar="URL", help=f"Reach --station through this broker. The default is ${opt.BROKER_VARIABLE}."),
]
INSTALLED_CONFIG = Path("/etc/tapstone/station.yaml")


def read_config(path: Path) -> "Config":
    from edge.station.config import Config
    from models.settings import read_settings

    return read_settings(path, Config)


@app.command()
def run(config: ConfigFile) -> None:
    """Run a station."""
    start_logging()
    stop = stop_signal()
    from edge.runtime.memory import share_one_heap
    from edge.station.config import SimulatedSettings
    from edge.station.launch import run_station
    from hw.host import Host

    share_one_heap()
    sys.setswitchinterval(0.001)  # or capture waits 5 ms for the interpreter while a test is judged
    settings = read_config(config)
    if isinstance(settings.hardware, SimulatedSettings):
        from edge.pretend.station import PretendStation  # a live station never loads the simulation

        PretendStation(settings).run(stop)
    else:
        run_station(settings, Host(), stop)


@app.command()
def lamps_off(config: ConfigFile) -> None:
    """Lower a stopped station's lamp pins. systemd runs this whenever the station ends."""
    from edge.runtime.locking import locked
    from edge.station.lamps import Panel
    from hw.host import Host

    settings = read_config(config)
    with locked(settings.state_dir, "station"):
        Panel(Host(), settings).close()


@app.command()
def check(
    config: ConfigFile,
    strike: Annotated[bool, typer.Option("--strike", help="Wait for blows, and show each channel's level.")] = False,
    record_reference: Annotated[bool, typer.Option("--record-reference", help="Record a reference block.")] = False,
    compare: Annotated[bool, typer.Option("--compare", help="Compare the reference block with its record.")] = False,
) -> None:
    """Test a stopped station's wiring, broker, model and disk. It says what to fix."""
    from edge.runtime.locking import locked
    from edge.station.self_test import run_check

    settings = read_config(config)
    test = _self_test(settings)
    checks = [test.disk, test.broker, test.model, test.scanner, test.lamps, test.inputs]
    checks += [test.strike] * strike + [test.compare_reference] * compare
    checks += [test.record_reference] * record_reference
    problems = []
    with locked(settings.state_dir, "station"):
        for each in checks:
            for outcome in run_check(each):
                print(
                    f"{'ok ' if outcome.good else 'FIX'}  {each.__name__.split('_')[-1]:9}  {outcome.text}", flush=True
                )
                problems += [] if outcome.good else [outcome.text]
    if problems:
        raise InputError(f"{len(problems)} to fix, starting with this: {problems[0]}")


def _self_test(config: "Config") -> "SelfTest":
    from edge.station.config import SimulatedSettings
    from edge.station.self_test import SelfTest
    from hw.host import Host

    if not isinstance(config.hardware, SimulatedSettings):
        return SelfTest(config, Host(), say)
    from edge.pretend.rig import PretendRig

    rig = PretendRig(config)

    def strike_when_asked(_prompt: str) -> None:
        rig.strike(blows=config.hits_per_test)

    say("This is a pretend rig, so no converter or lamp is tested.")
    return SelfTest(rig.config, rig.host, strike_when_asked)


@app.command()
def strike(
    label: Annotated[
        str | None, typer.Option(help="What is inside the block, such as sound or crack. A new ID's block is sound.")
    ] = None,
    fault: Annotated[Fault | None, typer.Option(help="Strike badly.")] = None,
    place: Annotated[
        int | None, typer.Option(min=1, help="Strike at this hammer place, whichever the station asks for.")
    ] = None,
    blows: Annotated[
        int | None,
        typer.Option(min=1, max=200, help="The default finishes the test, or is one with --fault or --place."),
    ] = None,
    config: LocalConfig = INSTALLED_CONFIG,
) -> None:
    """Strike a simulated block of the open test's size, on a running pretend rig."""
    from edge.pretend.blow_requests import Blow, ask_for_blow

    settings = read_config(config)
    for struck in itertools.count(1):
        ack = ask_for_blow(settings, Blow(label, fault, place))
        print(f"Struck, but {ack.warning}." if ack.warning else "Struck.", flush=True)
        if struck == blows or (not blows and (fault or place or not ack.test)):
            return


@app.command("open")
def open_test(
    specimen: str,
    size: Annotated[
        str | None, typer.Option(metavar="LxWxH", help="Such as 2750x1480x1320 (in mm) or 275x148x132cm.")
    ] = None,
    scan: Annotated[Path | None, typer.Option(metavar="FILE", help="The block's scan: PLY, OBJ, STL or GLB.")] = None,
    config: LocalConfig = INSTALLED_CONFIG,
    broker: RemoteBroker = None,
    station: str | None = None,
) -> None:
    """Give a station the next block's ID, with its size or scan, or correct those of the open test."""
    if warning := _command("open", specimen, size, scan, config, broker, station).warning:
        print(f"Opened, but do not strike {specimen} yet: {warning}. Key the size, or open it again with --size.")
    else:
        print(f"Opened. Strike {specimen} now.")


@app.command()
def cancel(config: LocalConfig = INSTALLED_CONFIG, broker: RemoteBroker = None, station: str | None = None) -> None:
    """Close a station's open test as ungraded."""
    _command("cancel", None, None, None, config, broker, station)
    print("No test is open now.")


def _command(
    action: Literal["open", "cancel"],
    specimen: str | None,
    size: str | None,
    scan: Path | None,
    config: Path,
    broker: str | None,
    station: str | None,
) -> "Ack":
    from edge.mqtt.line_controller import send_command
    from edge.mqtt.settings import parse_broker_url
    from edge.station.inputs.local_socket import send_local_command
    from models.files.scans import read_scan
    from models.impact.sizes import parse_size

    if specimen == "":
        raise InputError("The ID is empty. Give the block's ID.")
    size_mm = None if size is None else parse_size(size)
    shape = read_scan(scan, size_mm) if scan else None
    if station:
        return send_command(
            parse_broker_url(opt.broker_for("--station", broker)), station, action, specimen, size_mm, shape
        )
    if broker:
        raise InputError("--broker and --station go together. Give both, or --config for a station on this machine.")
    return send_local_command(read_config(config).state_dir, action, specimen, size_mm, shape)


@app.command()
def export(config: ConfigFile, folder: Path, source: opt.Sources = None) -> None:
    """Write a station's own results and hits. No collector is needed."""
    from edge.reports import export
    from edge.station.journal.export import journal_records

    print(export.export(journal_records(read_config(config).state_dir), folder, source or ["live"]))
