"""Work on a whole namespace or database: check, dump, load, reindex and aliases."""
