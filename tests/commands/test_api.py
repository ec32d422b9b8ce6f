"""Each program runs in a fresh interpreter, since this one has gRPC's threads and must not fork."""

import pytest


@pytest.fixture
def python(shell):
    shell.write("sales", "tea 1.5\r\ncake 2\ntea 0.25")

    return lambda code: shell.python(f"import approxsw\n{code}")


def test_a_function_maps_each_line(python, shell):
    code = """
def mapper(line):
    name, price = line.split(" ")
    print("debugging")
    yield name, float(price)

result = approxsw.run("sales", "out", mapper=mapper, tasks=2)
print(result.exact, result.report.tasks, result.sums)
"""
    assert python(code).endswith("debugging\nTrue 2 {'cake': 2, 'tea': Decimal('1.75')}\n")
    assert shell.read("out") == b"cake\t2\ntea\t1.75\n"


@pytest.mark.parametrize(
    ("mapper", "message"),
    [("lambda line: 1 / 0", "ZeroDivisionError"), ("lambda line: [('a\\tb', 1)]", "holds a tab")],
)
def test_a_failing_function_raises_with_its_traceback(python, mapper, message):
    code = f"""
try:
    approxsw.run(["sales"], mapper={mapper})
except approxsw.JobError as error:
    print(error)
"""
    assert message in python(code)


def test_runs_leave_no_descriptors_or_children(python):
    code = """
import psutil
this = psutil.Process()
approxsw.run("sales")
before = this.num_fds()
approxsw.run("sales", mapper=lambda line: [(line, 1)], tasks=3)
print(this.num_fds() - before, this.children())
"""
    assert python(code) == "0 []\n"
