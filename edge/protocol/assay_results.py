"""Graded assay rows on their way out, as a table or over MQTT."""

from typing import Literal

import msgspec

from edge.mqtt.session import Session
from edge.mqtt.settings import parse_broker_url
from edge.protocol.messages import check_station_name, topic, utc_text
from models.assay.grading import Grading
from models.assay.samples import Samples
from models.errors import InputError


class AssayResult(Grading, frozen=True, kw_only=True):
    """On `assay`, at QoS 1. `id` is the sample's."""

    version: Literal[1] = 1
    model: str
    time: str


def as_table(grades: list[str], gradings: list[Grading]) -> tuple[list[str], list[list[object]]]:
    header = ["id", "grade", "nearest", *(f"membership {grade}" for grade in grades), "limited by", "remarks"]
    rows: list[list[object]] = []
    for each in gradings:
        remarks = [each.reason] if each.reason else []
        remarks += [
            f"{kind}: {', '.join(names)}"
            for kind, names in [("blank", each.missing), ("below limit", each.below_limit)]
            if names
        ]
        limiting = each.limiting.get(each.nearest or "")
        rows.append([each.id, each.grade, each.nearest, *each.memberships.values(), limiting, "; ".join(remarks)])
    return header, rows


def publish(broker_url: str, lab: str, model_name: str, samples: Samples, gradings: list[Grading]) -> None:
    if not samples.id_column or not all(samples.ids):
        raise InputError("Every row needs a sample ID to be published. Name the column with --id, and fill any blanks.")
    destination = topic(check_station_name(lab), "assay")
    with Session(parse_broker_url(broker_url)) as session:
        for grading in gradings:
            result = AssayResult(**msgspec.structs.asdict(grading), model=model_name, time=utc_text())
            session.publish(destination, msgspec.json.encode(result))
