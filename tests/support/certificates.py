from edge.broker.certificates import issue, make_authority


def make_certificates(folder):
    """ca.crt, and server and client certificates and keys signed by it."""
    ca = make_authority()
    for name, identity in {"ca": ca, "server": issue(ca, ["127.0.0.1"]), "client": issue(ca, ["client"])}.items():
        (folder / f"{name}.crt").write_bytes(identity.certificate)
        (folder / f"{name}.key").write_bytes(identity.key)
