"""Publishes graded assay rows."""

import msgspec

from edge.mqtt.session import Session
from edge.mqtt.settings import parse_broker_url
from edge.protocol.assay_results import AssayResult
from edge.protocol.messages import check_station_name, topic, utc_text
from models.assay.grading import Grading
from models.assay.samples import Samples
from models.errors import InputError


def publish(broker_url: str, lab: str, model_name: str, samples: Samples, gradings: list[Grading]) -> None:
    if not samples.id_column or not all(samples.ids):
        raise InputError("Every row needs a sample ID to be published. Name the column with --id, and fill any blanks.")
    destination = topic(check_station_name(lab), "assay")
    with Session(parse_broker_url(broker_url)) as session:
        for grading in gradings:
            result = AssayResult(**msgspec.structs.asdict(grading), model=model_name, time=utc_text())
            session.publish(destination, msgspec.json.encode(result))
