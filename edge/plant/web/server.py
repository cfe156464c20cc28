"""Serves the page, and decides who may see it."""

import ipaddress
import sys
from hmac import compare_digest
from pathlib import Path
from typing import Any

import waitress
from flask import Response, request

from edge.mqtt.settings import BrokerSettings
from edge.plant.crew.link import StationLink
from edge.plant.people import check_new_password
from edge.plant.store.store import Store
from edge.plant.web.export import FEED
from edge.plant.web.guessing import Guesses
from edge.plant.web.pages import make_app
from edge.plant.web.uploads import largest_request_bytes
from models.errors import InputError

# SQLite lets other threads run at each row. By default, a page would then wait 5 ms a row while a picture is drawn.
SWITCH_INTERVAL_S = 0.0002
POLICY = "default-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"


def make_server(folder: Path, host: str, port: int, password: str | None, broker: BrokerSettings | None = None) -> Any:
    """Make a server that is already listening, and serves once its `run` is called.

    The crew's screen reaches the stations through the `broker`.
    """
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise InputError(f"{host!r} is not an IP address. For every interface, give 0.0.0.0.") from None
    if password is None and not address.is_loopback:
        raise InputError(f"To listen on {host}, the page needs a password. Give --password-file.")
    if password is not None:
        check_new_password(password)
    Store.for_reading(folder).close()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    app, guesses = make_app(folder, StationLink(broker) if broker else None), Guesses()

    @app.before_request
    def admit() -> Response | None:
        if request.endpoint == FEED:
            return None  # it asks for a token instead
        if password is None:
            # Otherwise another site could point its own name at this address, and read the page through a browser.
            name = request.host.rsplit(":", 1)[0] if request.host[-1:] != "]" else request.host
            return None if name.strip("[]") in ("localhost", str(address)) else Response("Use localhost.", 403)
        given = (request.authorization.password or "").encode() if request.authorization else b""
        if given and guesses.check(request.remote_addr, given, lambda: compare_digest(given, password.encode())):
            return None
        return Response("The password is needed.", 401, {"WWW-Authenticate": 'Basic realm="Tapstone", charset="UTF-8"'})

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update({"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"})
        return response

    try:
        return waitress.create_server(
            app,
            host=str(address),
            port=port,
            threads=8,
            max_request_body_size=largest_request_bytes(),
        )
    except OSError as error:
        raise InputError(f"The page cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from None
