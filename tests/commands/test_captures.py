"""`--pcap` and `approxsw decode`."""

from tests.support.jobs import held_job, wait_for_donors


def test_a_capture_decodes_to_what_the_job_did(shell):
    job = shell.start(*held_job(shell), "--pcap", "captures")
    wait_for_donors(shell)
    shell.write("go", "")
    shell.finish(job)

    to_reducer = shell("decode", "captures/s1-eth4_out.pcap")[0].decode()
    assert to_reducer.count(" COPY ") >= shell.report()["copies"] > 0
    assert "task 1  donor 5" in to_reducer and "topic1word0\\t" in to_reducer
    to_master = shell("decode", "captures/s1-eth1_out.pcap", "--full")[0].decode()
    assert all(
        text in to_master for text in ("WATCHED", "marked [1", "PROXY_COMPLETION", "key_hash")
    )


def test_decode_refuses_what_is_no_capture(shell):
    assert "is not a pcap" in shell("decode", shell.write("text", "hello"), status=2)[1]
    assert "cannot read missing" in shell("decode", "missing", status=2)[1]
