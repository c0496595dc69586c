"""Alerts reach mail and chat. Each service is a mock on loopback with its published rules."""

import email
import email.policy
import json
import socket
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from builders import cli, cli_json
from volcano import arrive, passes, position, watched

from imgret.options.receivers import shown

SECRET = "Zq8xSecretToken0123456789"
SLACK = f"https://hooks.slack.com/services/T0000000A/B0000000B/{SECRET}"
DISCORD = f"https://discord.com/api/webhooks/123456789012345678/{SECRET}"
TEAMS = (
    "https://prod-01.westeurope.logic.azure.com:443/workflows/0123456789abcdef0123456789abcdef"
    f"/triggers/manual/paths/invoke?api-version=2016-06-01&sv=1.0&sig={SECRET}"
)
ONSET = {"2024-01-01": 0, "2024-01-06": 5}
THREE_ONSETS = ONSET | {"2024-01-11": 0, "2024-01-16": 5, "2024-01-21": 0, "2024-01-26": 5}


def slack(document):
    """It answers 400, no_text, to a message without one of these."""
    has_text = any(map(document.get, ("text", "attachments", "blocks")))
    return (200, b"ok") if has_text else (400, b"no_text")


def discord(document):
    """A message needs content of up to 2,000 characters, an embed or a file."""
    is_valid = 0 < len(document.get("content") or "") <= 2000
    return (204, b"") if is_valid or document.get("embeds") or "file" in document else (400, b"")


def teams(document):
    """A workflow answers 202 to anything, and posts only an adaptive card."""
    return 202, b""


@pytest.fixture
def service(http_server, monkeypatch):
    """Every request goes to loopback, whatever its host. `rule` gives the status and the body."""
    service = SimpleNamespace(taken=[], rule=lambda _: (200, b""))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            is_form = self.headers["Content-Type"].startswith("multipart")
            document = {"file": body} if is_form else json.loads(body)
            status, answer = service.rule(document)
            if status < 300:
                service.taken.append(document)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    service.url = http_server(Handler)
    request = requests.Session.request

    def to_loopback(session, method, url, **options):
        session.trust_env = False
        return request(session, method, service.url + urlsplit(url).path, **options)

    monkeypatch.setattr(requests.Session, "request", to_loopback)
    return service


@pytest.fixture
def mail():
    """A real SMTP server, which wants a password."""
    box = SimpleNamespace(messages=[])

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            box.messages.append(
                email.message_from_bytes(envelope.content, policy=email.policy.SMTP)
            )
            return "250 OK"

    def check_password(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == SECRET.encode(), handled=False)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(
        Handler(), "127.0.0.1", port, authenticator=check_password, auth_require_tls=False
    )
    server.start()
    box.url = f"mailto://imgret:{SECRET}@127.0.0.1:{port}?from=a@example.org&to=duty@example.org"
    yield box
    server.stop()


@pytest.mark.parametrize(("url", "rule"), [(SLACK, slack), (DISCORD, discord), (TEAMS, teams)])
def test_a_chat_services_own_webhook_gets_the_words(tmp_path, service, url, rule):
    service.rule = rule
    result = arrive(watched(tmp_path, notify=url), ONSET)
    assert (result.alerts, result.undelivered, result.status) == (1, [], 0)
    message = service.taken[0]
    if url == TEAMS:
        (card,) = message["attachments"]
        assert card["contentType"] == "application/vnd.microsoft.card.adaptive"
    if url == DISCORD:
        assert b"\x89PNG" in service.taken[1]["file"]
    assert "Alder: heat after a quiet pass on 2024-01-01." in json.dumps(message).replace("\\", "")


def test_mail_has_the_words_and_the_picture(tmp_path, mail):
    assert arrive(watched(tmp_path, notify=mail.url), ONSET).status == 0
    (message,) = mail.messages
    assert (message["To"], message["Subject"]) == ("duty@example.org", "imgret: Alder")
    assert "heat after a quiet pass" in message.get_body(("plain", "html")).get_content()
    (picture,) = message.iter_attachments()
    assert picture.get_content().startswith(b"\x89PNG")


def test_a_bulletin_is_mailed_with_its_page(tmp_path, mail):
    archive = watched(tmp_path)
    arrive(archive, ONSET)
    cli("bulletin", "--archive", archive.folder, "--notify", mail.url)
    (page,) = mail.messages[0].iter_attachments()
    assert page.get_filename() == "bulletin-2024-01-06.html"


def test_a_plain_webhook_keeps_its_keys_and_gains_text(tmp_path, service):
    arrive(watched(tmp_path, notify=f"{service.url}/hook"), ONSET)
    (document,) = service.taken
    assert document.keys() >= {"id", "watch", "scene", "hot_area", "picture", "picture_png"}
    assert document["text"].startswith("Alder: heat after")


def test_a_name_cannot_call_everyone_in_a_chat(tmp_path, service):
    service.rule = discord
    archive = watched(tmp_path)
    archive.remove_places("Alder")
    archive.add_places("@everyone <!channel>", at=position())
    archive.add_watch("all", on="onset", notify=DISCORD)
    arrive(archive, ONSET)
    words = service.taken[0]["content"]
    assert "everyone" in words and "@everyone" not in words and "<!channel>" not in words


def test_no_listing_or_log_shows_a_secret(tmp_path, service, mail, caplog):
    service.rule = lambda _: (403, b"")
    wrong_password = mail.url.replace(SECRET, f"{SECRET}x")
    receivers = [SLACK, DISCORD, TEAMS, wrong_password, f"{service.url}/{SECRET}"]
    archive = watched(tmp_path, notify=receivers)
    passes(tmp_path / "in", ONSET)
    commands = [("-v", "ingest", tmp_path / "in", "--features", "classic"), ("status",), ("info",)]
    commands += [("watch", "list"), ("watch", "list", "--json"), ("watch", "alerts", "--json")]
    outputs = [cli(*one, "--archive", archive.folder, status=None).output for one in commands]
    assert outputs[0].count("has not taken") == len(receivers)
    assert SECRET not in "".join(outputs) + repr(archive.watches())
    assert SECRET not in caplog.text


@pytest.mark.parametrize("status", [400, 302, 500])
def test_one_refused_alert_holds_up_no_other_and_sets_the_exit_status(tmp_path, service, status):
    service.rule = lambda alert: (status if alert["date"] == "2024-01-06" else 200, b"")
    archive = watched(tmp_path, notify=service.url)
    result = arrive(archive, THREE_ONSETS)
    assert [alert["date"] for alert in service.taken] == ["2024-01-16", "2024-01-26"]
    assert (result.stuck, result.status) == (1, 1) and str(status) in result.undelivered[0]
    assert cli_json("status", "--archive", archive.folder, status=1)["stuck_alerts"] == 1

    service.rule = lambda _: (200, b"")
    cli("ingest", tmp_path / "in", "--archive", archive.folder)
    assert len(service.taken) == 3 and archive.status().ok


def test_alerts_that_a_receiver_will_never_take_can_be_given_up(tmp_path, service):
    service.rule = lambda _: (410, b"")
    archive = watched(tmp_path, notify=[service.url, tmp_path / "alerts.jsonl"])
    assert arrive(archive, THREE_ONSETS).stuck == 3
    assert len((tmp_path / "alerts.jsonl").read_text().splitlines()) == 3
    cli("watch", "dismiss", "--archive", archive.folder)
    assert archive.status().ok and len(archive.alerts()) == 3


def test_a_redirect_is_no_delivery_through_apprise_either(tmp_path, service):
    service.rule = lambda _: (302, b"")
    result = arrive(watched(tmp_path, notify=service.url.replace("http", "json")), ONSET)
    assert result.stuck == 1 and "302" in result.undelivered[0]


@pytest.mark.parametrize(
    "receiver",
    [
        f"json://127.0.0.1:9/a@{SECRET}",
        f"hooks.slack.com/services/T0/B0/{SECRET}",
        f"mailto:user:{SECRET}@example.org",
        f"mailto://user:{SECRET}?!@example.org",
        f"mailto://user:{SECRET}/1@example.org",
        f"mailto://user:a@{SECRET}@example.org",
        f"tgram://{SECRET}/123",
    ],
)
def test_a_mistyped_receiver_keeps_its_secret(receiver):
    assert SECRET not in shown(receiver)


def test_a_bulletin_that_cannot_be_written_is_still_sent(tmp_path, service):
    archive = watched(tmp_path)
    arrive(archive, ONSET)
    (tmp_path / "file").touch()
    bulletin = archive.bulletin(tmp_path / "file/b.html", notify=service.url)
    assert "Cannot write" in bulletin.undelivered[0] and service.taken[0]["bulletin_html"]
