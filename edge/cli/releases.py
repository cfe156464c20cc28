"""tapstone model keygen, sign, rollback, push and install, and tapstone plant fleet"""

import hashlib
import re
import time
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options as opt
from edge.cli.console import check_output, print_table
from edge.cli.model import load_grader
from edge.cli.station import INSTALLED_CONFIG, LocalConfig, read_config
from models.errors import InputError

app, plant_app = typer.Typer(), typer.Typer()
Key = Annotated[Path, typer.Option(help="The .key file.")]
Number = Annotated[int, typer.Option("--version", min=1, max=2**53 - 1, help="Higher than any release before it.")]
Stations = Annotated[list[str] | None, typer.Option(help="Only for this station. Repeat it; the default is all.")]
PATIENCE_S = 15


@app.command()
def keygen(name: Path) -> None:
    """Make a pair of keys. NAME.key signs, and stations trust NAME.pub."""
    from edge.releases.keys import generate

    private, public = generate(name)
    print(f"Wrote {private}; keep it secret, and off the stations. Put {public} in each one's `trusted_keys`.")


@app.command()
def sign(model: Path, key: Key, number: Number, output: opt.Output, station: Stations = None) -> None:
    """Make a release of a model."""
    _write_release(model, key, number, output, station or [], [])


@app.command()
def rollback(
    bad: Annotated[str, typer.Argument(help="The model to revoke: its name, or a model or release file.")],
    to: Annotated[Path, typer.Option(help="The model, or an earlier release, to go back to.")],
    key: Key,
    number: Number,
    output: opt.Output,
) -> None:
    """Revoke a model for good, and bring back another. This makes a release, for you to push."""
    _write_release(
        to, key, number, output, [], [bad if re.fullmatch("[0-9a-f]{16}", bad) else load_grader(Path(bad)).name]
    )


def _write_release(model: Path, key: Path, number: int, output: Path, stations: list[str], revoke: list[str]) -> None:
    from edge.messages import check_station_name
    from edge.releases import keys, release, revocations
    from models.documents import write_durably

    check_output(output, model, key)
    grader, revokes = load_grader(model), sorted({*revocations.revoked_by(key), *revoke})
    contents = release.contents_for(grader, number, list(map(check_station_name, stations)), revokes)
    text = release.sign(contents, keys.load_private(key))
    if revoke:
        revocations.remember_revoked(key, revokes)
    write_durably(output, text)
    print(
        f"Wrote {output}: release {number} of model {grader.name}."
        + f" It revokes {', '.join(revokes)}." * bool(revokes)
    )


@app.command()
def push(
    release: Path,
    broker: opt.BrokerUrl,
    station: Stations = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take it off the broker instead.")] = False,
) -> None:
    """Leave a release on the broker. Stations that are offline fetch it when they return."""
    from edge.broker_settings import parse_broker_url
    from edge.messages import EVERY_STATION, check_station_name
    from edge.releases import board
    from edge.releases.release import open_release
    from edge.session import Session
    from models.documents import content_name, read_document

    key, contents = open_release(text := read_document(release), release, trusted=None)
    named = list(map(check_station_name, station or contents.stations))
    with Session(parse_broker_url(broker), board.TOPICS) as session:
        known = board.Board.read(session)
        if withdraw:
            own = [
                (to, offer) for (to, name), offer in known.offers.items() if name == hashlib.sha256(text).hexdigest()
            ]
            for destination, offer in own:
                board.withdraw(session, destination, offer)
            print(f"Withdrew {len(own)} offers. Stations that have installed it keep it.")
            return
        for destination in named or [EVERY_STATION]:
            offer = board.offer_release(
                session, destination, text, contents.number, content_name(bytes(contents.model)), key
            )
            board.withdraw_older(session, known, destination, offer)
        print(f"Release {contents.number} is on the broker.", flush=True)
        online = [name for name in named or known.statuses if name in known.statuses and known.statuses[name].online]
        for name, update in board.answers(session, online, offer, PATIENCE_S):
            print(
                f"{name}: {update.outcome}. {update.reason or ''}"
                if update
                else f"{name}: no answer yet; a test may be open."
            )
        for name in sorted({*(named or known.statuses)} - {*online}):
            print(
                f"{name}: offline."
                if name in known.statuses
                else f"{name}: never seen on this broker. Is that its name?"
            )


@app.command()
def install(release: Path, config: LocalConfig = INSTALLED_CONFIG) -> None:
    """Hand a release to the station on this machine. It may come from a USB stick, and is checked like any other."""
    from edge.messages import utc_text
    from edge.station.shelf import INCOMING, read_state
    from models.documents import read_document, write_durably

    state_dir, text, since = read_config(config).state_dir, read_document(release), utc_text()
    state_dir.mkdir(parents=True, exist_ok=True)
    write_durably(state_dir / INCOMING, text)
    give_up_s = time.monotonic() + PATIENCE_S
    while time.monotonic() < give_up_s:
        update = read_state(state_dir).last_update
        if update and update.time >= since and update.sha256 == hashlib.sha256(text).hexdigest():
            if update.outcome != "installed":
                raise InputError(f"The station refused {release}. {update.reason}")
            print(f"Installed. Model {update.model} is active.")
            return
        time.sleep(0.1)
    print("The station has not answered. It will check the release when it is running and no test is open.")


@plant_app.command()
def fleet(broker: opt.BrokerUrl) -> None:
    """Show each station's wanted and active model."""
    from edge.broker_settings import parse_broker_url
    from edge.releases import board
    from edge.session import Session

    with Session(parse_broker_url(broker), board.TOPICS) as session:
        known = board.Board.read(session)
    rows = []
    for name, status in sorted(known.statuses.items()):
        wanted, update = known.wanted(name), known.updates.get(name)
        outcome = update and f"release {update.number or ''} {update.outcome}. {update.reason or ''}"
        step = "" if not wanted else "yes" if wanted.model == status.model else "NO"
        rows.append(
            [
                name,
                "online" if status.online else "offline",
                wanted and f"{wanted.model} (release {wanted.number})",
                status.model,
                step,
                outcome,
            ]
        )
    print_table(["station", "link", "wanted", "active", "up to date", "last update"], rows)
