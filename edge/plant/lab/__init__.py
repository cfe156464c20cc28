"""The lab's record as the graders see it: its contract, samples and lots."""

from edge.plant.lab.contracts import lab_contract
from edge.plant.lab.lots import stored_lots
from edge.plant.lab.samples import lab_repeatabilities, stored_samples

__all__ = ["lab_contract", "lab_repeatabilities", "stored_lots", "stored_samples"]
