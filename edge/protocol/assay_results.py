"""The message for one graded assay row."""

from typing import Literal

from models.assay.grading import Grading


class AssayResult(Grading, frozen=True, kw_only=True):
    """On `assay`, at QoS 1. `id` is the sample's."""

    version: Literal[1] = 1
    model: str
    time: str
