"""Search engines for tests, run from the jars that Maven resolves."""

import hashlib
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from lm4kg.core.cache import get_cache_directory

ARTIFACTS = {
    "Solr": ["org.apache.solr:solr-core:9.10.1"],
    "OpenSearch": [
        "org.opensearch:opensearch:3.9.0",
        "org.opensearch.plugin:analysis-common:3.9.0",
        "org.opensearch.plugin:transport-netty4-client:3.9.0",
        "org.apache.logging.log4j:log4j-core:2.25.5",
    ],
}
PROJECT = """<project><modelVersion>4.0.0</modelVersion><groupId>lm4kg</groupId>
<artifactId>engine</artifactId><version>0</version><dependencies>{}</dependencies></project>"""
DEPENDENCY = """<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>
</dependency>"""
JVM_OPTIONS = ["-Xmx512m", "-XX:+UseSerialGC", "-Dstdout.encoding=UTF-8"]


def resolve_classpath(artifacts, directory):
    """Return the classpath of `artifacts`. Maven only runs if a jar of the cached one is absent."""
    project = PROJECT.format("".join(DEPENDENCY.format(*name.split(":")) for name in artifacts))
    path = get_cache_directory() / f"{hashlib.sha256(project.encode()).hexdigest()[:16]}.classpath"
    if not (path.exists() and all(map(os.path.exists, path.read_text().split(os.pathsep)))):
        (directory / "pom.xml").write_text(project)
        command = ["mvn", "-B", "-q", "dependency:build-classpath", f"-Dmdep.outputFile={path}"]
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
    return path.read_text()


@contextmanager
def start_engine(name, home_directory, *arguments):
    """Run `name`.java, and yield a function that sends it a request, if any, and reads a result."""
    if missing := [program for program in ("java", "javac", "mvn") if not shutil.which(program)]:
        pytest.skip(f"{name} needs a JDK and Maven; not on PATH: {', '.join(missing)}")
    classpath = resolve_classpath(ARTIFACTS[name], home_directory)
    source = Path(__file__).with_name(f"{name}.java")
    with subprocess.Popen(
        ["java", *JVM_OPTIONS, "-cp", classpath, source, home_directory, *arguments],
        cwd=home_directory,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:

        def send_request(request=None):
            if request:
                print(json.dumps(request), file=process.stdin, flush=True)
            log = []
            for line in process.stdout:
                if line.startswith("RESULT "):
                    return json.loads(line.removeprefix("RESULT "))
                log.append(line)
            pytest.fail(f"{name} exited:\n{''.join(log)}")

        try:
            yield send_request
        finally:
            process.kill()
