"""No container runs here: the file is checked by Compose, and its scripts are run outside one."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
import yaml

from workers.cli.main import kikime
from workers.settings import Settings

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
ROLES = ["worker", "trainer", "serve"]


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_compose_accepts_the_file_with_nothing_set():
    result = subprocess.run(
        ["docker-compose", "config"], cwd=ROOT, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "variable is not set" not in result.stderr
    assert yaml.safe_load(result.stdout)["services"].keys() == {"kafka", "redis", *ROLES}


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_has_a_health_check_a_volume_and_loopback_ports(name):
    assert SERVICES[name]["healthcheck"]["test"] and SERVICES[name]["volumes"]
    assert {port.split(":")[0] for port in SERVICES[name]["ports"]} == {"127.0.0.1"}


@pytest.mark.parametrize("role", ROLES)
def test_a_process_is_a_command_with_known_settings_and_its_port_published(role):
    service = SERVICES[role]
    assert role in kikime.commands and f"kikime {role}" in " ".join(service["command"])
    assert service["environment"].keys() <= {f"KIKIME_{field.name.upper()}" for field in fields(Settings)}
    assert service["ports"][0].endswith(f":{service['environment']['KIKIME_PORT']}")
    assert (
        f"//{service['environment']['KIKIME_KAFKA']}," in SERVICES["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    )


def test_workers_claim_no_name_or_host_port_so_they_scale():
    assert "container_name" not in SERVICES["worker"]
    assert [port.split(":")[1] for port in SERVICES["worker"]["ports"]] == [""]


def test_the_servers_keep_their_data():
    kafka = SERVICES["kafka"]
    assert kafka["volumes"] == [f"kafka:{kafka['environment']['KAFKA_LOG_DIRS']}"]
    assert "--appendonly yes --maxmemory-policy noeviction" in " ".join(SERVICES["redis"]["command"])


def test_kafka_is_the_release_that_the_tests_run():
    release = SERVICES["kafka"]["image"].partition(":")[2]
    assert f"<version>{release}</version>" in (ROOT / "workers" / "local" / "pom.xml").read_text()


def test_the_images_user_is_not_root_and_owns_its_volumes():
    assert re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE) == ["10001"]
    owned = re.search(r"install -d -o kikime .*", DOCKERFILE)[0].split()
    assert {volume.split(":")[1] for role in ROLES for volume in SERVICES[role]["volumes"]} <= set(owned)


@pytest.mark.parametrize(("status", "exit_status"), [(200, 0), (503, 1)])
def test_the_health_check_follows_readiness(status, exit_status):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status if self.path == "/health/ready" else 404)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.handle_request, daemon=True).start()
        check = [sys.executable, *SERVICES["worker"]["healthcheck"]["test"][2:]]
        result = subprocess.run(check, env={"KIKIME_PORT": str(server.server_port)}, capture_output=True)
    assert (result.returncode, result.stderr) == (exit_status, b"")


def test_serve_keeps_the_token_that_it_makes_unless_given_one(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "python").symlink_to(Path(sys.executable).resolve())
    (tmp_path / "kikime").write_text('#!/bin/sh\nprintf %s "$KIKIME_TOKEN"')
    (tmp_path / "kikime").chmod(0o755)
    command = [part.replace("$$", "$") for part in SERVICES["serve"]["command"]]

    def token(**variables):
        return subprocess.check_output(command, cwd=tmp_path, env={"PATH": f"{tmp_path}:{os.defpath}", **variables})

    assert token() == token() == (tmp_path / "private" / "token").read_bytes().strip()
    assert len(token()) > 40
    assert token(KIKIME_TOKEN="given") == b"given"
