import subprocess

import pytest

from edge.mqtt.session import Session
from edge.mqtt.settings import parse_broker_url
from models.errors import InputError
from tests.support.certificates import make_certificates


def echo(url):
    with Session(parse_broker_url(url), ["echo"]) as session:
        session.publish("echo", b"hello")
        return next(session.listen(20)).payload


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_both_protocols_work(site, protocol):
    broker = site.broker()
    assert echo(f"{broker.url}?protocol={protocol}") == b"hello"
    assert {"5": "(p5,", "3.1.1": "(p2,"}[protocol] in broker.log


def test_a_password_is_read_from_its_file(site):
    subprocess.run(["mosquitto_passwd", "-c", "-b", site.folder / "users", "gate-1", "s3 cret"], check=True)
    broker = site.broker(f"password_file {site.folder}/users")
    url = f"mqtt://gate-1@127.0.0.1:{broker.port}?password_file={site.folder}/password"
    (site.folder / "password").write_text("s3 cret\r\n")
    assert echo(url) == b"hello"
    (site.folder / "password").write_text("guess")
    with pytest.raises(InputError, match="Not authorized"):
        echo(url)


def test_tls_checks_both_certificates(site):
    folder = site.folder
    make_certificates(folder)
    broker = site.broker(
        f"cafile {folder}/ca.crt\ncertfile {folder}/server.crt\nkeyfile {folder}/server.key\n"
        "require_certificate true\nuse_identity_as_username true"
    )
    url, identity = (
        f"mqtts://127.0.0.1:{broker.port}?",
        f"cert_file={folder}/client.crt&key_file={folder}/client.key",
    )
    assert echo(f"{url}ca_file={folder}/ca.crt&{identity}") == b"hello"
    with pytest.raises(InputError, match="certificate verify failed"):
        echo(url + identity)
    with pytest.raises(InputError, match="No connection"):
        echo(f"{url}ca_file={folder}/ca.crt")


@pytest.mark.parametrize("url", ["host:1883", "mqtt://", "mqtt://h:x", "mqtt://u:secret@h", "mqtt://h?ca_file=a"])
def test_a_bad_address_is_explained(url):
    with pytest.raises(InputError, match="mqtt://HOST:PORT"):
        parse_broker_url(url)
