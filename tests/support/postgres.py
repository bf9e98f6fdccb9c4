"""Finds or installs PostgreSQL with pgvector, and runs a server of the tests' own."""

import fcntl
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from glob import glob
from itertools import count
from pathlib import Path

import psycopg
from platformdirs import site_cache_path, user_cache_path

from tests.support.ports import free_port

_IS_ROOT = os.geteuid() == 0
_USUAL_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgres*/bin",
)
# No test cuts the power, so the server may skip fsync: a killed process loses nothing by it.
_QUICK_SETTINGS = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "64MB"}
_DISCONNECT_OTHERS = (
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE datname = current_database() AND pid <> pg_backend_pid()"
)


class NoPostgres(Exception):
    pass


def find_programs():
    """The folder with `postgres` and `initdb` in it."""
    if named := os.environ.get("TEST_POSTGRES_BIN"):
        if not _has_pgvector(Path(named)):
            raise NoPostgres(f"TEST_POSTGRES_BIN={named} holds no PostgreSQL 15+ with pgvector.")
        return Path(named)
    on_path = shutil.which("postgres")
    folders = [Path(on_path).resolve().parent] if on_path else []
    folders += [Path(each) for pattern in _USUAL_FOLDERS for each in sorted(glob(pattern))[::-1]]
    return next(filter(_has_pgvector, folders), None) or _install()


def _has_pgvector(folder):
    if not all((folder / name).exists() for name in ("pg_config", "postgres", "initdb")):
        return False
    share, version = subprocess.check_output(
        [folder / "pg_config", "--sharedir", "--version"], text=True
    ).splitlines()
    return version >= "PostgreSQL 15" and Path(share, "extension", "vector.control").exists()


def _install():
    # Root's server runs as nobody, who cannot read root's home.
    cache = (site_cache_path if _IS_ROOT else user_cache_path)("memory_adapters_tests")
    prefix, done = cache / "postgres", cache / "postgres.installed"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "postgres.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Parallel workers install it once.
        if not (done.exists() and _has_pgvector(prefix / "bin")):
            installer = next(
                filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None
            )
            if installer is None:
                raise NoPostgres(
                    "Found no PostgreSQL with pgvector, and no micromamba or conda to install it."
                )
            shutil.rmtree(prefix, ignore_errors=True)
            command = [installer, "create", "-qy", "-p", prefix, "--override-channels"]
            command += ["-c", "conda-forge", "postgresql>=15", "pgvector>=0.7"]
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode:
                raise NoPostgres(f"Installing PostgreSQL failed: {result.stderr[-1000:]}")
            done.touch()
    return prefix / "bin"


def unprivileged():
    """Keywords that make a subprocess run as an ordinary user."""
    if not _IS_ROOT:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class PostgresServer:
    """A server on loopback in a temporary folder, for the length of a `with` block."""

    def __init__(self, settings=_QUICK_SETTINGS, programs=None):
        self.programs = programs or find_programs()
        self.password = secrets.token_hex(12)
        self.port = free_port()
        self._settings = settings
        self._process = None
        self._numbers = count()
        self._spare = []

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-", dir="/tmp"))
        try:
            self._create_cluster()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def _create_cluster(self):
        (self._folder / "password").write_text(self.password)
        if _IS_ROOT:
            for path in (self._folder, self._folder / "password"):
                os.chown(path, unprivileged()["user"], -1)
        options = "-D data -U postgres -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N"
        subprocess.run(
            [self.programs / "initdb", *options.split()],
            cwd=self._folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **unprivileged(),
        )

    def start(self):
        settings = {"listen_addresses": "127.0.0.1", "port": self.port} | self._settings
        options = [f"--{name}={value}" for name, value in settings.items()]
        log = self._folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [self.programs / "postgres", "-D", "data", "-k", "", *options],
                cwd=self._folder,
                stdout=output,
                stderr=output,
                **unprivileged(),
            )
        deadline = time.monotonic() + 60
        while True:
            try:
                self.sql("SELECT 1")
                return
            except psycopg.OperationalError:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}") from None
                time.sleep(0.02)

    def stop(self):
        """As in a crash, with no checkpoint: the next start recovers from the log."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
            self._process = None

    def make_standby(self):
        """Copy the cluster as it is now. The copy receives nothing more, as one that lags."""
        options = ["-D", "standby", "--checkpoint=fast", "--no-sync", "-d", self.url()]
        command = [self.programs / "pg_basebackup", *options]
        subprocess.run(command, cwd=self._folder, check=True, **unprivileged())

    def fail_over(self):
        """The standby takes this server's address. Every write since it was made is lost."""
        self.stop()
        shutil.rmtree(self._folder / "data")
        (self._folder / "standby").rename(self._folder / "data")
        self.start()

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres"):
        return run_sql(self.url(database), statement)

    def new_database(self, owner="postgres"):
        """The name of a new database, for a test that changes more than our schema."""
        name = f"own_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER {owner}")
        return name

    @contextmanager
    def empty_store(self):
        """Yield a URL. Databases are slow to make, so a used one is emptied and renamed."""
        name = f"store_{next(self._numbers)}"
        if self._spare:
            self.sql(f"ALTER DATABASE {self._spare.pop()} RENAME TO {name}")
        else:
            self.sql(f"CREATE DATABASE {name}")
        yield self.url(name)
        self.sql(f"{_DISCONNECT_OTHERS}; DROP SCHEMA IF EXISTS memory_adapters CASCADE", name)
        self._spare.append(name)


def run_sql(url, statements):
    """Return the rows of the last statement."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statements)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.description else []
