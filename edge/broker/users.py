"""The broker's users, and the ACL that follows from their roles."""

from collections.abc import Iterable

import msgspec

from edge.broker.roles import LEAVES, SHARED_LEAVES, UNDER_OWN_NAME, Role
from edge.protocol.messages import EVERY_STATION, StationName, topic


class User(msgspec.Struct, frozen=True):
    name: StationName
    role: Role
    stations: tuple[StationName, ...] = ()  # none means all
    password_hash: str = ""

    @property
    def topic_stations(self) -> tuple[str, ...]:
        """The station names, or the wildcard, in the topics that it may use."""
        return (self.name,) if self.role in UNDER_OWN_NAME else self.stations or ("+",)


def acl_text(users: Iterable[User]) -> str:
    """Mosquitto's ACL file. It has no `pattern` line, as that would apply to every user."""
    lines = ["# Written by `tapstone broker`, which overwrites any change."]
    for user in users:
        lines += ["", f"user {user.name}"]
        for access, leaves in zip(("write", "read"), LEAVES[user.role], strict=True):
            lines += [
                f"topic {access} {topic(station, leaf)}" for station in user.topic_stations for leaf in leaves.split()
            ]
        for access, leaves in zip(("write", "read"), SHARED_LEAVES.get(user.role, ("", "")), strict=True):
            lines += [f"topic {access} {topic(EVERY_STATION, leaf)}" for leaf in leaves.format(name=user.name).split()]
    return "\n".join(lines) + "\n"
