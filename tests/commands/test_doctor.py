"""`approxsw doctor`."""


def test_missing_programs_are_named_with_where_to_get_them(shell):
    shell.environment["PATH"] = ""
    lines = shell("doctor")[0].decode().splitlines()
    assert any(
        "simple_switch_grpc" in line and "missing" in line and "p4lang" in line for line in lines
    )
    _, message = shell("run", shell.write("in", ""), "-o", "out", "--switch", "bmv2", status=2)
    assert "apt install mininet" in message and "install p4lang-bmv2" in message
