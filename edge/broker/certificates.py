"""The plant's own certificate authority, and the certificates that it signs, in PEM form."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from ipaddress import ip_address
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from models.errors import InputError

# A Pi has no clock battery, so it may start far in the past; and an expiry would cut off every station at once.
VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
VALID_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)  # RFC 5280's way to say "no end"


class Identity(NamedTuple):
    certificate: bytes
    key: bytes


def make_authority() -> Identity:
    return _make("Tapstone plant CA", None, [])


def issue(authority: Identity, hosts: Sequence[str]) -> Identity:
    """A certificate for the machine that has these names and addresses."""
    return _make("Tapstone broker", authority, hosts)


def _host(text: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(text))
    except ValueError:
        if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*", text, re.ASCII):
            raise InputError(f"{text!r} is not a host. Give a name or an address, such as 192.168.1.10.") from None
        return x509.DNSName(text)


def _make(name: str, authority: Identity | None, hosts: Sequence[str]) -> Identity:
    """Make a certificate, self-signed with no authority. Python 3.13 requires the key usage and key identifiers."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    issuer = x509.load_pem_x509_certificate(authority.certificate).subject if authority else subject
    signer = load_pem_private_key(authority.key, None) if authority else key
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    is_authority = authority is None
    usage = x509.KeyUsage(
        digital_signature=not is_authority, key_cert_sign=is_authority, crl_sign=is_authority,
        content_commitment=False, key_encipherment=False, data_encipherment=False, key_agreement=False,
        encipher_only=False, decipher_only=False,
    )  # fmt: skip
    builder = (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), VALID_FROM, VALID_UNTIL)
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), critical=False)
    return Identity(
        builder.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM),
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
    )
