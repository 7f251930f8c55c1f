"""Finds Java, and fetches Apache Kafka's jars from Maven Central into a cache."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from schemas.errors import UserError
from workers.local.process import Process, ProcessError

_POM = Path(__file__).with_name("pom.xml")
_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
_OLDEST_JAVA = 25


class ApacheKafkaUnavailable(UserError):
    """Java, Maven or Maven Central is missing."""


def find_java() -> str:
    """The first Java that is new enough, from JAVA_HOME or the PATH."""
    home = os.environ.get("JAVA_HOME")
    for java in filter(None, [home and shutil.which(Path(home, "bin", "java")), shutil.which("java")]):
        banner = subprocess.run([java, "-version"], capture_output=True, text=True, errors="replace").stderr
        version = re.search(r'version "(\d+)', banner)
        if version and int(version[1]) >= _OLDEST_JAVA:
            return str(java)
    raise ApacheKafkaUnavailable(f"Apache Kafka needs Java {_OLDEST_JAVA} or later, which is not installed")


def fetch_jars(cache: Path) -> Path:
    """The folder of jars. It appears whole or not at all, so an interrupted or concurrent fetch does no harm."""
    jars = cache / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}"
    if jars.is_dir():
        return jars
    maven = shutil.which("mvn")
    if not maven:
        raise ApacheKafkaUnavailable("Apache Kafka is fetched with Maven (mvn), which is not installed")
    print(f"Fetching Apache Kafka into {cache}; this happens once.", file=sys.stderr)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache, prefix="fetching-") as scratch:
            fetched = Path(scratch, "jars")
            # Maven writes beside its pom, and the installed package may be read-only.
            pom = shutil.copy(_POM, scratch)
            options = ["--batch-mode", "--quiet", "--strict-checksums", "--file", pom, f"-DoutputDirectory={fetched}"]
            Process("Maven", [maven, *options, _COPY_DEPENDENCIES], cache / "maven.log").run(timeout=900)
            fetched.rename(jars)
    except (ProcessError, OSError) as error:
        if not jars.is_dir():  # Otherwise another process has fetched them meanwhile.
            raise ApacheKafkaUnavailable(f"Apache Kafka could not be fetched from Maven Central: {error}") from None
    return jars
