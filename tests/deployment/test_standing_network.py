"""`approxsw net up`, and what is done from its prompt and beside it."""

import subprocess
from contextlib import contextmanager

from tests.support.jobs import HELD_JOB_EXACT, held_job, wait_for_donors
from tests.support.tools import wait_until

TCP_SERVER = (
    "import socket; print(len(socket.create_server(('', 80)).accept()[0].makefile().read()))"
)
TCP_CLIENT = """
import socket, time
while (client := socket.socket()).connect_ex(("10.0.0.9", 80)):
    time.sleep(0.01)
client.sendall(b"x" * 300_000)
"""


@contextmanager
def network(shell, *options):
    """Yields a function that gives a command at the prompt, and returns its output."""
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = shell.start("net", "up", *options, **pipes)

    def read_to_prompt():
        shown = b""
        while not shown.endswith(b"mininet> "):
            block = process.stdout.read1()
            assert block, shown.decode()
            shown += block
        return shown.decode()

    def give(command):
        process.stdin.write(f"{command}\n".encode())
        process.stdin.flush()
        return read_to_prompt()

    try:
        read_to_prompt()
        yield give
    finally:
        shell.finish(process, stdin=b"exit\n")


@contextmanager
def controller(shell, *options):
    process = shell.start("controller", *options)
    try:
        wait_until(lambda: shell.ctl("status", "--controller", process.pid))
        yield
    finally:
        process.kill()
        process.communicate()


def test_ping_and_tcp_work_beside_a_job(shell, switch):
    shell.write("server.py", TCP_SERVER)
    shell.write("client.py", TCP_CLIENT)
    with network(shell, "--switch", switch, "--topology", "leaf-spine") as give:
        job = shell.start(*held_job(shell), "--net")
        wait_for_donors(shell)
        assert "0% dropped (72/72 received)" in give("pingall")
        give("h1 python3 client.py &")
        assert "300000" in give("h9 python3 server.py")
        give("h2 setsid sleep 600 &")
        shell.write("go", "")
        shell.finish(job)
        assert shell.report()["proxied_tasks"] == [1]
        assert "input\t8" in give("approxsw run --net in -o -")


def test_a_restarted_controller_recovers_the_job_and_leaves_no_rule(shell, switch):
    with network(shell, "--switch", switch, "--no-controller"):
        with controller(shell):
            idle = shell.ctl("rules")
            job = shell.start(*held_job(shell), "--net")
            wait_for_donors(shell)
        with controller(shell):
            wait_for_donors(shell)
            shell.write("go", "")
            shell.finish(job)
            assert shell.report()["proxied_tasks"] == [1]
            wait_until(lambda: shell.ctl("rules") == idle)


def test_a_push_in_mid_job_leaves_it_exact(shell, switch):
    with network(shell, "--switch", switch):
        job = shell.start(*held_job(shell), "--net")
        wait_for_donors(shell)
        with controller(shell, "--push"):
            shell.write("go", "")
            wait_until(lambda: [j["open_tasks"] for j in shell.ctl("status")["jobs"]] == [1])
            shell.write("unstick", "")
            shell.finish(job)
        assert shell.read("out") == HELD_JOB_EXACT


def test_a_master_and_workers_started_by_hand(shell, switch):
    *arguments, mapper = map(str, held_job(shell))
    with network(shell, "--switch", switch, "--topology", "tree") as give:
        give("h1 approxsw worker h9 --workers 4 &")
        give("h4 approxsw worker h9 --workers 4 &")
        give(f"h9 approxsw {' '.join(arguments)} '{mapper}' --listen h9 &")
        wait_for_donors(shell)
        shell.write("go", "")
        wait_until((shell.folder / "report.json").exists)
    assert shell.report()["proxied_tasks"] == [1]
    assert {task["host"] for task in shell.report()["task_details"]} == {"10.0.0.1", "10.0.0.4"}
