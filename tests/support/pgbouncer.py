"""A real PgBouncer in transaction mode, in front of the tests' PostgreSQL."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.ports import free_port
from tests.support.postgres import unprivileged

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
_SETTINGS = """
[databases]
* = host=127.0.0.1 port={target}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
server_login_retry = 0
; The hardest case: the next transaction goes to another session, which remembers nothing.
server_round_robin = 1
server_reset_query_always = 1
"""


@contextmanager
def pooled(server, url):
    """Yield the URL that reaches the same database through the pooler."""
    port = free_port()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "settings").write_text(_SETTINGS.format(target=server.port, port=port))
        Path(folder, "users").write_text(f'"postgres" "{server.password}"\n')
        if owner := unprivileged():
            os.chown(folder, owner["user"], -1)
        process = subprocess.Popen([PGBOUNCER, "-q", "settings"], cwd=folder, **owner)
        try:
            while not _listens(port):
                assert process.poll() is None, "PgBouncer did not start."
                time.sleep(0.01)
            yield url.replace(f":{server.port}/", f":{port}/")
        finally:
            process.kill()
            process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
