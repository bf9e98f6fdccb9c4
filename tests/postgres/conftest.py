import secrets

import pytest


@pytest.fixture
def new_user(postgres_server):
    """Makes a user with these attributes, and returns its name."""

    def create(attributes=""):
        name = f"user_{secrets.token_hex(4)}"
        password = postgres_server.password
        postgres_server.sql(f"CREATE ROLE {name} LOGIN {attributes} PASSWORD '{password}'")
        return name

    return create
