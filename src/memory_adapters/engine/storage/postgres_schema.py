"""Creates or upgrades our PostgreSQL schema, and finds a role that row-level security binds."""

from pathlib import Path
from typing import NamedTuple

from memory_adapters.engine.storage import FORMAT_VERSION, due_scripts, refuse_newer_format
from memory_adapters.engine.storage.postgres_connections import Connection
from memory_adapters.errors import InvalidInput, Unsupported

LOCK_CLASS = int.from_bytes(b"MeAd")
"""The first half of our advisory locks' keys. The second is one of these, or a tenant's hash."""
DATABASE_LOCK = -1
_SCHEMA_LOCK = -2

# Every database has this role, with no rights but those granted to it, so none has to be created.
_PLAIN_ROLE = "pg_database_owner"

_SURVEY = f"""
WITH ours AS (
    SELECT oid, relowner FROM pg_class
    WHERE relkind = 'r' AND relnamespace = to_regnamespace('memory_adapters')
)
SELECT
    EXISTS (SELECT FROM ours),
    (SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user),
    pg_has_role('{_PLAIN_ROLE}', 'MEMBER'),
    (SELECT bool_and(has_table_privilege('{_PLAIN_ROLE}', oid, 'INSERT')) FROM ours),
    current_user::text,
    (SELECT min(relowner::regrole::text) FROM ours WHERE NOT pg_has_role(relowner, 'USAGE'))
"""


class _Survey(NamedTuple):
    has_tables: bool
    bypasses_security: bool
    may_take_plain_role: bool
    plain_role_has_rights: bool | None
    user: str
    other_owner: str | None
    """The tables' owner, if this user lacks that role's rights."""


class Schema(NamedTuple):
    role: str
    """The role that transactions run as."""
    format: int


def open_schema(connection: Connection, name: str) -> Schema:
    if connection.info.server_version < 150000:
        raise Unsupported(f"{name} needs to be PostgreSQL 15 or later.")
    survey = _survey(connection, name)
    encoding = connection.info.parameter_status("server_encoding")
    if encoding != "UTF8" and not survey.has_tables:  # What an earlier version stored still opens.
        raise Unsupported(
            f"{name} has the encoding {encoding}, and needs UTF8. Make another database: "
            "createdb --encoding UTF8 --template template0 NAME"
        )
    if not _is_ready(survey):
        # Workers that start together queue here, and the later ones find the work done.
        connection.execute(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = memory_adapters; "
            f"SELECT pg_advisory_xact_lock({LOCK_CLASS}, {_SCHEMA_LOCK}); "
            # Reading a table makes the session notice what others created while it waited.
            "SELECT FROM pg_namespace LIMIT 1"
        )
        if not _is_ready(survey := _survey(connection, name)):
            _set_up(connection, survey)
        connection.execute("COMMIT")
        survey = _survey(connection, name)
    role = _PLAIN_ROLE if survey.bypasses_security else survey.user
    return Schema(role, _format_version(connection, name))


def upgrade_schema(connection: Connection, name: str) -> int:
    """Run the due scripts in the caller's transaction, and return the format that was found."""
    survey, found = _survey(connection, name), _format_version(connection, name)
    for script in due_scripts(found, "postgres"):
        if survey.other_owner:
            raise Unsupported(
                f"{name} has format version {found} and needs an upgrade, which the user "
                f"{survey.user!r} may not make; it was left untouched. Run `memory-adapters check` "
                f"on it once as {survey.other_owner}, who owns its tables."
            )
        connection.execute(script.encode(), prepare=False)
        connection.execute(f"UPDATE settings SET value = '{FORMAT_VERSION}' WHERE name = 'format'")
    return found


def _survey(connection: Connection, name: str) -> _Survey:
    survey = _Survey(*connection.execute(_SURVEY).fetchall()[0])
    if survey.has_tables:
        refuse_newer_format(_format_version(connection, name), name)
    if survey.bypasses_security and not survey.may_take_plain_role:
        raise Unsupported(
            f"Row-level security cannot keep tenants apart for the user {survey.user!r}, who has "
            f"BYPASSRLS. Connect to {name} as the database's owner, or as a user without it."
        )
    return survey


def _format_version(connection: Connection, name: str) -> int:
    if connection.execute("SELECT to_regclass('memory_adapters.settings')").fetchall()[0][0]:
        for (version,) in connection.execute(
            "SELECT value FROM memory_adapters.settings WHERE name = 'format'"
        ):
            if version.isdecimal():
                return int(version)
    raise InvalidInput(
        f"The schema memory_adapters in {name} holds other tables than ours; it was left as it is."
    )


def _is_ready(survey: _Survey) -> bool:
    return survey.has_tables and bool(survey.plain_role_has_rights or not survey.bypasses_security)


def _set_up(connection: Connection, survey: _Survey) -> None:
    if not survey.has_tables:
        # An administrator may have made the schema for a user who may not make one.
        if not connection.execute("SELECT to_regnamespace('memory_adapters')").fetchall()[0][0]:
            connection.execute("CREATE SCHEMA memory_adapters")
        for script in ("postgres.sql", "postgres_vectors.sql"):
            connection.execute(Path(__file__).with_name(script).read_bytes())
        connection.execute(f"INSERT INTO settings VALUES ('format', '{FORMAT_VERSION}')")
    if survey.bypasses_security:
        connection.execute(
            f"GRANT USAGE ON SCHEMA memory_adapters TO {_PLAIN_ROLE}; "
            "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA memory_adapters "
            f"TO {_PLAIN_ROLE}"
        )
