"""Spark on one machine, so that it speculates.

It never does in local mode, or on a host that has had an attempt. So this starts a master and two
workers, each with its own loopback address.
"""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

TUNED = {
    "spark.speculation.multiplier": "1.1",
    "spark.speculation.quantile": "0.5",
    "spark.speculation.interval": "20ms",
    "spark.speculation.efficiency.enabled": "false",
    "spark.locality.wait": "0",
}
_COMMON = {
    "spark.speculation": "true",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.driver.host": "127.0.0.1",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
}
_WORKER_IPS = ("127.0.0.2", "127.0.0.3")


@contextmanager
def context(slots: int, scratch: Path, settings: Mapping[str, str]) -> Iterator[Any]:
    import pyspark

    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    master, folder = f"spark://127.0.0.1:{port}", tempfile.mkdtemp(dir=scratch)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_DIRS=folder)
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_HOME=os.path.dirname(pyspark.__file__))
    os.environ.update(SPARK_DAEMON_JAVA_OPTS="-Dspark.master.rest.enabled=false")
    with ExitStack() as stack:
        stack.enter_context(_daemon("master.Master", "127.0.0.1", "--port", port))
        for ip in _WORKER_IPS:
            resources = "--cores", slots // len(_WORKER_IPS), "--memory", "1g"
            place = "--work-dir", f"{folder}/{ip}"
            stack.enter_context(_daemon("worker.Worker", ip, *resources, *place, master))
        options = {**_COMMON, **settings, "spark.cores.max": str(slots)}
        configuration = pyspark.SparkConf().setAll(list(options.items()))
        yield stack.enter_context(pyspark.SparkContext(master, "bench", conf=configuration))


@contextmanager
def _daemon(name: str, ip: str, *arguments: object) -> Iterator[None]:
    command = [f"{os.environ['SPARK_HOME']}/bin/spark-class", f"org.apache.spark.deploy.{name}"]
    command += ["--host", ip, "--webui-port", "0", *map(str, arguments)]
    variables = {**os.environ, "SPARK_LOCAL_IP": ip, "SPARK_LOCAL_HOSTNAME": ip}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=variables, stdout=quiet, stderr=quiet) as process:
        try:
            yield
        finally:
            process.terminate()
