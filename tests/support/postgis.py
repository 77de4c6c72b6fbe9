"""A real PostGIS server for tests, from conda-forge, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from feature_identity.tools.with_qgis import CACHE, conda_environment

PASSWORD = "s3cret pass'word"


class Server:
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgis-"))
        self._user, cache = None, CACHE
        if os.getuid() == 0:
            # PostgreSQL refuses to run as root, and no other user can see into root's cache.
            self._user, cache = "nobody", self._folder.parent / "feature-identity-server"
            shutil.chown(self._folder, self._user)
        self._bin = conda_environment(cache / "postgis", ["postgresql=17", "postgis"]) / "bin"
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        (self._folder / "password").write_text(PASSWORD)
        self._run(
            "initdb", "-U", "steward", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8"
        )
        settings = f"-p {self.port} -c listen_addresses=127.0.0.1 -k '' -c fsync=off"
        self._run("pg_ctl", "-w", "-l", "log", "-o", settings, "start")
        self.sql("CREATE EXTENSION postgis")

    def _run(self, program, *arguments):
        command = [self._bin / program, *arguments]
        plain = {"PATH": os.environ["PATH"], "PGDATA": "data", "PGPASSWORD": PASSWORD}
        done = subprocess.run(
            command, cwd=self._folder, env=plain, user=self._user, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    @property
    def connection(self):
        password = PASSWORD.replace("'", "\\'")
        login = f"user='steward' password='{password}'"
        return f"dbname='postgres' host=127.0.0.1 port={self.port} {login} sslmode=disable"

    def table(self, name, shape="geom"):
        """As Processing takes it, for an input or an output."""
        column = f" ({shape})" if shape else ""
        return f'postgres://{self.connection} table="public"."{name}"{column}'

    def sql(self, text):
        """The rows, as lines of text."""
        login = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "steward", "postgres"]
        return self._run("psql", "-Atqc", text, *login).splitlines()

    def drop_connections(self):
        self.sql(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )

    def tables(self):
        return set(self.sql("SELECT tablename FROM pg_tables WHERE schemaname='public'"))

    def stop(self):
        self._run("pg_ctl", "-m", "immediate", "stop")
        shutil.rmtree(self._folder)
