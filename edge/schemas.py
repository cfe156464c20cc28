"""JSON Schemas, made from the same types that validate the messages and files.

python -m edge.schemas docs/schemas
"""

import sys
from pathlib import Path

import msgspec

from edge.protocol import messages
from edge.protocol.assay_results import AssayResult
from edge.protocol.standing import StandingReport
from edge.releases.release import Contents, Release
from edge.station.config import Config
from models.assay.limits import Limits
from models.assay.model import AssayModel
from models.impact.model import Model
from models.physics.rig import Rig
from models.sawing.saws import Saws

TYPES = {
    "result": messages.Result,
    "status": messages.Status,
    "hit": messages.HitReport,
    "command": messages.Command,
    "ack": messages.Ack,
    "receipt": messages.Receipt,
    "standing": StandingReport,
    "holds": messages.HoldsPage,
    "offer": messages.Offer,
    "update": messages.Update,
    "assay": AssayResult,
    "configuration": Config,
    "rig": Rig,
    "saws": Saws,
    "model": Model,
    "assay-model": AssayModel,
    "limits": Limits,
    "release": Release,
    "release-contents": Contents,
}


def schema_text(kind: type) -> bytes:
    schema = msgspec.json.schema(kind, schema_hook=lambda _path: {"type": "string"})
    return (
        msgspec.json.format(
            msgspec.json.encode({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}), indent=1
        )
        + b"\n"
    )


if __name__ == "__main__":
    for name, kind in TYPES.items():
        Path(sys.argv[1], f"{name}.json").write_bytes(schema_text(kind))
