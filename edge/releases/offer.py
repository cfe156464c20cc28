"""What `push` leaves on the broker to announce a release."""

from edge.messages import ModelName, Offer, StationName


class PushedOffer(Offer, frozen=True, kw_only=True):
    """The stations that it `spares` keep their own model, and take only the release's revocations.

    `revokes` is for later pushes to check themselves against. Stations believe only the signed release.
    """

    spares: list[StationName] = []
    revokes: list[ModelName] = []
