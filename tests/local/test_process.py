import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from workers.local.process import HOST, Process, ProcessError, free_port


def shell(script, tmp_path, **options):
    return Process("the child", ["sh", "-c", script], tmp_path / "child.log", **options)


def ends_soon(pid):
    for _ in range(200):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
        if not state or state.startswith("Z"):
            return True
        time.sleep(0.05)
    return False


def test_a_child_that_exits_early_is_reported_with_the_end_of_its_log(tmp_path):
    with (
        shell("echo first; echo out of cheese >&2; exit 3", tmp_path) as child,
        pytest.raises(ProcessError, match=r"the child exited with status 3; .* ends: first \| out of cheese$"),
    ):
        child.wait_for_output("ready")


def test_a_child_that_never_gets_ready_is_reported(tmp_path):
    with shell("sleep 60", tmp_path) as child, pytest.raises(ProcessError, match=r"not ready after 0\.1 s"):
        child.wait_for_output("ready", timeout=0.1)


def test_a_restarted_child_is_not_judged_by_its_earlier_output(tmp_path):
    child = shell("echo $WORD", tmp_path, env={"WORD": "ready"})
    child.run()
    child.env = {"WORD": "again"}
    child.run()
    assert (child.output(), child.log.read_text()) == ("again\n", "ready\nagain\n")


def test_a_child_that_ignores_sigterm_is_killed_with_its_own_children(tmp_path):
    child = shell("trap '' TERM; sleep 60 & echo $!; wait", tmp_path).start()
    child.wait_for_output("\n")
    child.stop(timeout=0.1)
    assert child.returncode == -signal.SIGKILL
    assert ends_soon(int(child.output()))


def test_a_frozen_child_still_stops_in_good_order(tmp_path):
    with shell("exec sleep 60", tmp_path) as child:
        child.send_signal(signal.SIGSTOP)
    assert child.returncode == -signal.SIGTERM


def test_no_child_survives_a_parent_killed_by_sigkill(tmp_path):
    script = """
import pathlib, sys, time
from workers.local.process import Process
child = Process("child", ["sh", "-c", "sleep 60 & echo $!; wait"], pathlib.Path(sys.argv[1])).start()
child.wait_for_output("\\n")
print(child.pid, child.output().strip(), flush=True)
time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "log"], stdout=subprocess.PIPE) as parent:
        child, grandchild = map(int, parent.stdout.readline().split())
        os.kill(grandchild, 0)
        parent.kill()
    assert ends_soon(child)
    assert ends_soon(grandchild)


def test_free_ports_differ_and_can_be_bound():
    ports = [free_port() for _ in range(200)]
    assert len(set(ports)) == 200
    socket.create_server((HOST, ports[-1])).close()
