"""The documented deployment on real parts: nginx with TLS, two servers, PostgreSQL and SeaweedFS, all on loopback.

`.ci/run` installs the programs and names an empty PostgreSQL database in TURNVIEW_DATABASE_URL.
"""

import os
import re
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import boto3
import httpx
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.processes import Installation
from tests.team import build_conversation_json

HOST, PASSWORD = "127.0.0.1", "correct horse battery"
CREDENTIALS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_DEFAULT_REGION": "us-east-1"}
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; {temporary_paths}
    upstream turnview {{ {upstreams} }}
    add_header X-Upstream $upstream_addr always;
    {server}
}}
"""


def find_free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def wait_until(predicate, timeout_seconds=90):
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, BotoCoreError, ClientError):
            if predicate():
                return
        time.sleep(0.2)
    predicate()  # raises the underlying error, if there is one
    pytest.fail(f"The condition was still false after {timeout_seconds} s.")


@pytest.fixture
def start_process(tmp_path):
    def spawn_process(*command, env=None):
        process = stack.enter_context(subprocess.Popen(command, env=env, cwd=tmp_path))
        stack.callback(process.kill)

    with ExitStack() as stack:
        yield spawn_process


@pytest.fixture
def s3_client(start_process, tmp_path, monkeypatch):
    for name, value in CREDENTIALS.items():
        monkeypatch.setenv(name, value)
    names = [f"{part}.port{suffix}" for part in ("master", "volume", "filer", "s3") for suffix in ("", ".grpc")]
    ports = dict(zip(names, find_free_ports(len(names)), strict=True))
    options = ports | {"ip": HOST, "ip.bind": HOST, "dir": tmp_path, "s3.port.iceberg": 0, "master.telemetry": "false"}
    options |= {"master.volumeSizeLimitMB": 64, "master.peers": "none", "volume.max": 100, "volume.minFreeSpace": 0}
    start_process("weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items()))
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    client = boto3.client("s3", endpoint_url=f"http://{HOST}:{ports['s3.port']}", config=config)
    wait_until(lambda: client.create_bucket(Bucket="library"))
    return client


def write_nginx_config(directory, port, upstream_ports):
    """Adapt the manual's example, so that the example is what is tested."""
    manual = (Path(__file__).parents[1] / "docs/deployment.md").read_text()
    server = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
    for old, new in {"443": f"{HOST}:{port}", "127.0.0.1:8000": "turnview", "/etc/ssl/turnview": directory}.items():
        server = server.replace(old, str(new))
    config = NGINX_CONFIG.format(
        server=server,
        upstreams="".join(f"server {HOST}:{upstream_port};" for upstream_port in upstream_ports),
        temporary_paths="".join(
            f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        ),
    )
    (directory / "nginx.conf").write_text(config)


def create_certificate(directory):
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={HOST} -addext subjectAltName=IP:{HOST}"
    subprocess.run([*command.split(), "-keyout", "key.pem", "-out", "cert.pem"], cwd=directory, check=True)
    return ssl.create_default_context(cafile=directory / "cert.pem")


@pytest.fixture
def create_client(start_process, s3_client, tmp_path):
    proxy_port, *server_ports = find_free_ports(3)
    public_url = f"https://{HOST}:{proxy_port}"
    for port in server_ports:  # started together on an empty database, with nothing in common on disk
        installation = Installation(tmp_path / f"server-{port}")
        installation.environment |= {
            "TURNVIEW_DATABASE_URL": os.environ["TURNVIEW_DATABASE_URL"],
            "TURNVIEW_STORAGE_URL": f"s3://library/prefix?endpoint_url={s3_client.meta.endpoint_url}",
            "TURNVIEW_PUBLIC_URL": public_url,
            "TURNVIEW_TRUSTED_PROXIES": HOST,
            "TURNVIEW_SECRET_KEY": "shared by both servers",
        }
        start_process(*installation.command, "serve", "--no-browser", f"--port={port}", env=installation.environment)
    for port in server_ports:
        wait_until(lambda port=port: httpx.get(f"http://{HOST}:{port}/health/", trust_env=False).is_success)
    installation.run_command("user", "add", "ana", "--password-stdin", input=PASSWORD)
    options = {"base_url": public_url, "verify": create_certificate(tmp_path), "trust_env": False, "timeout": 60}
    write_nginx_config(tmp_path, proxy_port, server_ports)
    start_process("nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr")
    wait_until(lambda: httpx.get(f"{public_url}/health/", verify=options["verify"], trust_env=False).is_success)
    with ExitStack() as stack:
        yield lambda: stack.enter_context(httpx.Client(headers={"Origin": public_url}, **options))


def get_from_both_servers(client, url, **parameters):
    responses = [client.get(url, params=parameters) for _ in range(2)]
    assert len({response.headers["X-Upstream"] for response in responses}) == 2
    assert responses[0].status_code == responses[1].status_code
    return responses


def log_in(client):
    client.get("/login/")
    form = {"username": "ana", "password": PASSWORD, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    assert client.post("/login/", data=form).status_code == 302
    assert all(cookie.secure for cookie in client.cookies.jar)
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]


def test_log_in_upload_search_share_and_revoke(create_client, s3_client):
    owner, guest = create_client(), create_client()
    log_in(owner)

    data = build_conversation_json("lighthouse") + b" " * 3 * 2**20  # above nginx's default body limit
    result = owner.post("/api/v1/transcripts/", files={"file": ("run.json", data)}).raise_for_status().json()
    public_id = result["transcripts"][0]["id"]
    api_url, page_url = f"/api/v1/transcripts/{public_id}/", f"/transcripts/{public_id}/"
    assert s3_client.list_objects_v2(Bucket="library", Prefix="prefix/")["Contents"]
    assert {response.content for response in get_from_both_servers(owner, f"{api_url}export/original/")} == {data}

    for response in get_from_both_servers(owner, "/api/v1/search/", q="lighthouse"):
        assert {hit["transcript"] for hit in response.json()["results"]} == {public_id}

    assert get_from_both_servers(guest, page_url)[0].status_code == 302
    link = owner.post(f"{api_url}links/", json={}).raise_for_status().json()
    assert link["url"].startswith(str(owner.base_url))
    shared_url = guest.get(link["url"], follow_redirects=True).url
    assert all("lighthouse" in response.text for response in get_from_both_servers(guest, shared_url))

    owner.delete(f"{api_url}links/{link['id']}/").raise_for_status()
    assert get_from_both_servers(guest, shared_url)[0].status_code == 404
    assert get_from_both_servers(guest, link["url"])[0].status_code == 404
