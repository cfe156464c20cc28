"""Drafts and issues a lot's certificate of analysis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from edge.plant.lab.contracts import lab_contract
from edge.plant.lab.lots import StoredLot, lot_named
from edge.plant.lab.wording import grade_limits, limit_text, result_text, unit_text, why
from edge.plant.store.lot_certificates import Basis, Certificate, add_certificate, latest_certificate, next_number
from edge.plant.store.store import Store
from edge.protocol.messages import utc_text
from edge.reports.language import LANGUAGES, _, speaking
from models.assay.contract import Contract
from models.assay.limits import Limit
from models.assay.unit_names import split_unit
from models.documents import content_name
from models.errors import InputError
from models.files.tables import label_key

MAX_NAME = 100


class Line(NamedTuple):
    name: str
    unit: str
    result: str
    limit: str = ""
    by: str = "mean"
    is_met: bool | None = None


@dataclass(frozen=True)
class Draft:
    """The lot is graded by the customer's `contract`, which `is_agreed` if they have limits of their own."""

    lot: StoredLot
    contract: Contract | None
    customer: str
    is_agreed: bool
    grade: str

    @property
    def limits(self) -> dict[str, Limit]:
        return grade_limits(self.contract, self.grade)

    @property
    def lines(self) -> list[Line]:
        """The properties with limits, and then the others that were measured."""
        if not (graded := self.lot.graded):
            return []
        lines = [
            Line(*self._cells(name, own), limit_text(own, in_signs=True), own.by, not graded.summary(name).breach(own))
            for name, own in self.limits.items()
        ]
        others = (Line(*self._cells(name)) for name in graded.summaries if name not in self.limits)
        return [*lines, *(each for each in others if each.result)]

    def _cells(self, name: str, limit: Limit | None = None) -> tuple[str, str, str]:
        """The name without its unit, which has a column of its own."""
        return split_unit(name)[0], unit_text(self.lot, self.contract, name), result_text(self.lot, name, limit)

    @property
    def refusal(self) -> str | None:
        """Why it cannot be issued."""
        reasons = " ".join(why(self.lot, self.contract))
        if not (self.lot.graded and (own := self.lot.graded.grade)):
            return _("The lot has no grade, so it gets no certificate.") + f" {reasons}"
        if not (self.limits and self.contract and self.contract.limits):
            return _("The grade {grade} has no limits to certify the lot against.", grade=self.grade) + f" {reasons}"
        if broken := [each.name for each in self.lines if each.is_met is False]:
            return _("The lot does not meet the limits of {grade}: {names}.", grade=self.grade, names=", ".join(broken))
        order = list(self.contract.limits.grades)
        if own not in order[: order.index(self.grade) + 1]:
            return _("The lot is {own}, so it cannot be certified as {grade}.", own=own, grade=self.grade)
        return None

    @property
    def basis(self) -> Basis:
        results = (each.result for each in self.lot.assays if each.result)
        samples = sorted(
            msgspec.json.encode([it.id, it.known_day, it.tonnes, it.cells()], order="sorted") for it in results
        )
        units = [unit_text(self.lot, self.contract, name) for name in self.limits]
        limits = [self.limits, units, self.contract and self.contract.model_name]
        digests = (content_name(msgspec.json.encode(each)) for each in (samples, limits))
        return Basis(self.lot.listed.name, self.customer, self.grade, *digests)

    @property
    def mark(self) -> str:
        """A hash of the basis, which shows whether anything has changed since the draft was shown."""
        return content_name(msgspec.json.encode(self.basis))


def draft(store: Store, lot_name: str, customer: str, grade: str | None = None) -> Draft:
    """A customer with no limits of their own gets the general ones. The grade is the lot's, unless one is asked for."""
    if len(customer := " ".join(customer.split())) > MAX_NAME:
        raise InputError(_("A name can have {most} letters at most.", most=MAX_NAME))
    general = lab_contract(store)
    known = general.limits.customers if general and general.limits else {}
    agreed = next((name for name in known if label_key(name) == label_key(customer)), None)
    contract = lab_contract(store, agreed)
    lot, grades = (
        lot_named(store, contract, lot_name),
        list(contract.limits.grades if contract and contract.limits else ()),
    )
    asked = grade or (lot.graded and lot.graded.grade) or next(iter(grades), "")
    spelt = next((name for name in grades if label_key(name) == label_key(asked)), asked)
    return Draft(lot, contract, agreed or customer, bool(agreed), spelt)


def issue(
    store: Store,
    lot_name: str,
    customer: str,
    grade: str | None,
    person: str,
    sheet_of: Callable[[Draft, Certificate], str],
    shown_mark: str | None = None,
) -> Certificate:
    """Issue a certificate, which replaces the lot's last for that customer. If that one says the same, it stands."""
    if not (customer.strip() and person.strip()):
        raise InputError(_("A certificate needs the names of its customer and of the person who releases the lot."))
    with store.database:
        drafted = draft(store, lot_name, customer, grade)
        if refusal := drafted.refusal:
            raise InputError(refusal)
        if shown_mark not in (None, drafted.mark):
            raise InputError(_("Nothing was issued, because the samples or limits have just changed. Look again."))
        last, basis = latest_certificate(store, drafted.lot.listed.key, customer), drafted.basis
        if last and msgspec.structs.replace(last.basis, customer=basis.customer) == basis:
            return last
        certificate = Certificate(next_number(store), last.number if last else None, None, person, utc_text(), basis)
        sheets = {}
        for language in LANGUAGES:
            with speaking(language):
                sheets[language] = sheet_of(drafted, certificate)
        add_certificate(store, drafted.lot.listed.key, certificate, sheets)
    return certificate


def changes_since(store: Store, certificate: Certificate) -> list[str]:
    """What no longer stands as it did when a certificate was issued."""
    then = certificate.basis
    now = draft(store, then.lot, then.customer, then.grade)
    changes = [_("The lot's samples have changed since it was issued.")] * (now.basis.samples != then.samples)
    changes += [_("The limits or the model have changed since it was issued.")] * (now.basis.limits != then.limits)
    return changes + ([_("It could not be issued today.") + f" {refusal}"] if (refusal := now.refusal) else [])
