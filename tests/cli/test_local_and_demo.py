import re
import signal
import socket
import subprocess

import pytest

from tests.support.pipeline import kikime
from workers.local.process import Process
from workers.local.stack import KIKIME, only


def mentions(directory):
    """The running processes whose command line names a directory."""
    return [
        line
        for line in subprocess.check_output(["ps", "-eww", "-o", "args"], text=True).splitlines()
        if str(directory) in line
    ]


def test_local_prints_its_addresses_and_stops_both_servers(tmp_path):
    with Process("local", [*KIKIME, "local", "--dir", tmp_path / "servers"], tmp_path / "out", only({})) as local:
        local.wait_for_output("Ctrl-C", timeout=600)
        variables = dict(re.findall(r"^(KIKIME_\w+)=(.+)$", local.output(), re.MULTILINE))
        assert "no scores yet" in kikime("scores", variables=variables).stderr
        local.send_signal(signal.SIGTERM)
        local.wait_until(lambda: local.returncode == 0)
        for name in ("KIKIME_KAFKA", "KIKIME_REDIS"):
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("127.0.0.1", int(variables[name].rpartition(":")[2])))


def test_the_demo_trains_a_model_nears_the_truth_and_leaves_nothing(tmp_path):
    # Settings meant for another deployment must not reach it.
    output = kikime(
        "demo", variables={"TMPDIR": str(tmp_path), "KIKIME_PREFIX": "other", "KIKIME_KAFKA_SECURITY": "SSL"}
    ).stdout
    agreements = list(map(float, re.findall(r"^ +\d+ +400 .* (-?\d\.\d\d)$", output, re.MULTILINE)))
    assert agreements[-1] > max(0.7, agreements[0])
    assert float(re.search(r"first impression. Agreement: (\S+)", output)[1]) > 0.3
    assert "Try next" in output and not mentions(tmp_path) and not list(tmp_path.glob("kikime-demo-*"))
