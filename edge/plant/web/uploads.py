"""Files that people upload: how large one may be, and where it waits between its preview and its confirmation."""

import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import flask
from flask import abort, current_app, request
from flask_login import current_user
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.utils import secure_filename

from edge.reports.language import _
from models.errors import InputError

MAX_FORM_BYTES = 2**16  # far more than any comment
MAX_TABLE_MB = 20  # over 100,000 rows
KEPT_FOR_S, MOST_KEPT = 3600, 20

View = TypeVar("View", bound=Callable[..., object])
_LIMITS_MB: dict[Callable[..., object], int] = {}


class Upload(NamedTuple):
    """`key` goes in the preview's form. `name` is the file's own, and is only ever shown."""

    key: str
    name: str
    path: Path
    person: str
    kept_s: float

    def error_text(self, error: InputError) -> str:
        """A refusal that names the file as the person knows it, and not by its temporary path."""
        return str(error).replace(str(self.path), self.name)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self.error_text(error)) from error


def takes_upload(limit_mb: int = MAX_TABLE_MB) -> Callable[[View], View]:
    """Lets a signed-in person send a view a file. Put it straight below the route."""

    def mark(view: View) -> View:
        _LIMITS_MB[view] = limit_mb
        return view

    return mark


def largest_request_bytes() -> int:
    return max(_LIMITS_MB.values()) * 10**6 + MAX_FORM_BYTES


def limit_uploads(app: flask.Flask) -> None:
    """Call it before adding anything that reads a form."""
    app.config.update(MAX_CONTENT_LENGTH=MAX_FORM_BYTES, UPLOADS={}, UPLOAD_FOLDER=TemporaryDirectory())

    @app.before_request
    def make_room() -> None:
        limit_mb = _LIMITS_MB.get(app.view_functions.get(request.endpoint or "", abort), 0)
        if limit_mb and current_user.is_authenticated:
            request.max_content_length = limit_mb * 10**6 + MAX_FORM_BYTES
        if (request.content_length or 0) <= (request.max_content_length or 0):
            return
        request.form = ImmutableMultiDict()  # the page that refuses it must not try to read it
        if not limit_mb:
            abort(413)
        if not current_user.is_authenticated:
            abort(403, _("Nothing was changed. Sign in first."))
        abort(413, _("The file is over {limit} MB. Upload it in parts.", limit=limit_mb))


def current_upload() -> Upload:
    """The file in this request's field `file`, or else the earlier one whose key is in its field `upload`."""
    uploads: dict[str, Upload] = current_app.config["UPLOADS"]
    for place, old in enumerate(reversed(list(uploads.values()))):
        if place >= MOST_KEPT or time.monotonic() - old.kept_s > KEPT_FOR_S:
            shutil.rmtree(uploads.pop(old.key, old).path.parent, ignore_errors=True)
    if not (file := request.files.get("file")):
        if "upload" not in request.form:
            abort(400, _("Choose a file first."))
        if (kept := uploads.get(request.form["upload"])) and kept.person == current_user.name:
            return kept
        abort(400, _("Nothing was changed, because this preview has expired. Upload the file again."))
    key, name = secrets.token_hex(), PureWindowsPath(file.filename or "").name[-100:]
    path = Path(current_app.config["UPLOAD_FOLDER"].name, key, secure_filename(f"upload{Path(name).suffix}"))
    path.parent.mkdir()
    file.save(path)
    uploads[key] = Upload(key, name, path, current_user.name, time.monotonic())
    return uploads[key]
