"""The local engine: stores, revises, ranks and erases, on any database behind `storage`."""
