"""The crew's screen, on which a phone takes a block from its ID to its verdict, and the card that goes with it."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

import flask
import segno
from flask import abort, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from edge.plant.crew import measuring
from edge.plant.crew.outcome import outcome_of
from edge.plant.crew.phone import Phone
from edge.plant.crew.places import SEEN
from edge.plant.crew.progress import progress_of
from edge.plant.store.awaiting import NEWEST, awaiting_test
from edge.plant.store.work_list import column_names, listing_for_test, waiting_listings
from edge.plant.web.context import current_store
from edge.plant.web.uploads import takes_upload
from edge.plant.work_list.density import densities_of
from edge.protocol.messages import check_station_name
from edge.protocol.specimen_ids import specimen_key
from edge.reports.language import _
from edge.reports.sides import SIDES
from models.errors import InputError
from models.impact.lengths import UNITS_MM
from models.physics.shape import SizeMm

SIDE_FIELDS = ("length", "width", "height")
UNIT_REMEMBERED_FOR = timedelta(days=400)  # the most that browsers allow
pages = flask.Blueprint("crew", __name__, url_prefix="/crew")


@pages.get("/<station>")
def screen(station: str) -> ResponseReturnValue:
    """The script asks for this again and again, so it never waits for news."""
    check_station_name(station)
    return render_template("crew/screen.html", station=station, **_view(station)), {"Cache-Control": "no-store"}


@pages.post("/<station>")
@takes_upload(measuring.MAX_UPLOAD_MB)
def act(station: str) -> ResponseReturnValue:
    phone, form = _phone(check_station_name(station)) or abort(409), request.form
    with phone.taking_turn(form.get("turn", type=int)) as may_act:
        match form["do"] if may_act else None:
            case "open":
                _open(phone)
            case "confirm":
                phone.confirm()
            case "cancel":
                phone.cancel(form["test"])
            case "strike":
                phone.strike(form["label"])
            case "again":
                phone.test = None
            case "next":
                phone.test, phone.typed = None, {}
    response = redirect(url_for(".screen", station=station), 303)
    if (unit := form.get("unit")) in UNITS_MM:
        response.set_cookie("unit", unit, UNIT_REMEMBERED_FOR, httponly=True, samesite="Lax")
    return response


@pages.get("/<station>/card")
def card(station: str) -> str:
    address = url_for(".screen", station=check_station_name(station), _external=True)
    return render_template(
        "crew/card.html",
        station=station,
        address=address,
        code=segno.make_qr(address, error="q").svg_data_uri(),  # at this level it survives some mud
        is_local=urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1"),
    )


def _phone(station: str) -> Phone | None:
    """This browser's state at a station. None without a broker or a sign-in."""
    link, phones = current_app.config["LINK"], current_app.config["PHONES"]
    if not (link and current_user.is_authenticated):
        return None
    for key in list(phones):
        if key[0] not in current_app.config["SIGN_INS"]:
            phones.pop(key, None)
    return phones.setdefault((current_user.id, station), Phone(link, station))


def _open(phone: Phone) -> None:
    form, status = request.form, phone.status()
    doubted, phone.doubted = phone.doubted, None
    phone.typed = {name: form.get(name, "") for name in ("specimen", *SIDE_FIELDS)}
    specimen = measuring.typed_id(phone.typed["specimen"])
    size_mm = measuring.taped_size([phone.typed[name] for name in SIDE_FIELDS], form.get("unit", ""))
    scan = request.files.get("scan")
    scanned = measuring.scanned_shape(scan.filename or "", scan.stream, size_mm) if scan else None
    if status and status.sensor_places and not (size_mm or scanned or (status.specimen == specimen and status.size_mm)):
        raise InputError(_("Give the block's size, or attach its scan."))
    if size_mm and not scanned and not (form.get("size_is_right") and doubted == (specimen, size_mm)):
        _check_by_weight(phone, specimen, size_mm)
    phone.open(specimen, size_mm, scanned)


def _check_by_weight(phone: Phone, specimen: str, size_mm: SizeMm) -> None:
    listing = listing_for_test(store := current_store(), specimen)
    if listing and (misfit := densities_of(store, listing.stone).misfit(listing.weight_kg, size_mm)):
        phone.doubted = specimen, size_mm
        raise InputError(f"{misfit} {_('Check the ID, the tape and the unit.')}")


def _view(station: str) -> dict[str, Any]:
    """The `step` to show, which names its template, and what that needs."""
    link = current_app.config["LINK"]
    if not (phone := _phone(station)):
        return {"step": "sign_in" if link else "no_broker"}
    # Read first, so that a form never bears a later turn than the state that it shows.
    turn, is_busy = phone.turn, phone.is_busy
    status, test, store = phone.status(), phone.test, current_store()
    view = {"phone": phone, "turn": turn, "is_busy": is_busy, "status": status, "test": test}
    if not test:
        unit, sought = request.cookies.get("unit"), request.args.get("q", "")
        return view | {
            "step": "choose",
            "awaiting": [each for each in awaiting_test(store) if specimen_key(sought) in specimen_key(each)],
            "listed": waiting_listings(store, sought, NEWEST),
            "has_list": bool(column_names(store)),
            "units_mm": UNITS_MM,
            "unit": unit if unit in UNITS_MM else "cm",
            "limit_mb": measuring.MAX_UPLOAD_MB,
        }
    if status and status.test == test.id:
        progress = progress_of(status, test.shape(status), store)
        return view | {"step": "testing", "progress": progress, "sides": SIDES, "seen": SEEN}
    if outcome := outcome_of(test, station, link, store):
        return view | {"step": "verdict", "outcome": outcome}
    return view | {"step": "waiting"}
