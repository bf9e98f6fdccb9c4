-- The tables of sqlite.sql, which explains their columns. Every table with a `tenant` column gets
-- row-level security from the block at the end.

-- The setting is "=" and then the name, because a setting that is not set reads as '', and that is
-- the name of the local tenant.
CREATE FUNCTION current_tenant() RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN substr(nullif(current_setting('memory_adapters.tenant', true), ''), 2);

CREATE TABLE settings (name text PRIMARY KEY, value text NOT NULL);

-- Half-empty pages let each write update `clock` in place, with no change to the indexes.
CREATE TABLE spaces (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    name bytea NOT NULL,
    stamp bigint NOT NULL,
    clock bigint NOT NULL DEFAULT 0,
    erased bigint NOT NULL DEFAULT 0,
    removals bytea,
    UNIQUE (tenant, name)
) WITH (fillfactor = 50);

CREATE TABLE stamps (
    clock bigint PRIMARY KEY,
    stamp bigint NOT NULL,
    tenant text COLLATE "C" NOT NULL DEFAULT current_tenant()
);

CREATE TABLE aliases (
    tenant text COLLATE "C" NOT NULL,
    name bytea NOT NULL,
    target bytea NOT NULL,
    PRIMARY KEY (tenant, name)
);

CREATE TABLE memories (
    number bigint PRIMARY KEY,
    space bigint NOT NULL,
    origin bigint NOT NULL,
    changed bigint NOT NULL,
    id text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    key_hash bytea,
    at bigint NOT NULL,
    ended bigint NOT NULL,
    expires bigint NOT NULL,
    deleted bigint NOT NULL,
    importance double precision NOT NULL,
    action_scope text,
    credential text COLLATE "C",
    body bigint NOT NULL,
    tenant text COLLATE "C" NOT NULL DEFAULT current_tenant(),
    item_path bytea
);
CREATE INDEX memories_by_id ON memories (id);
CREATE INDEX memories_by_change ON memories (changed);
CREATE INDEX memories_by_item_path ON memories (space, item_path) WHERE item_path IS NOT NULL;
CREATE INDEX memories_by_key ON memories (space, key_hash) WHERE key_hash IS NOT NULL;
-- Not only of the current versions, as on SQLite: until the table has statistics, the planner takes
-- such an index for a small one, and reads all of it to find one id.
CREATE INDEX memories_in_order ON memories (origin);
CREATE INDEX memories_by_expiry ON memories (space, expires) WHERE expires < 4611686018427387904;

CREATE TABLE state (
    space bigint NOT NULL,
    key bytea NOT NULL,
    body bigint NOT NULL,
    tenant text COLLATE "C" NOT NULL DEFAULT current_tenant(),
    PRIMARY KEY (space, key)
);

CREATE TABLE receipts (
    tenant text COLLATE "C" NOT NULL,
    request bytea NOT NULL,
    at bigint NOT NULL,
    outcome text,
    PRIMARY KEY (tenant, request)
);
CREATE INDEX receipts_by_age ON receipts (tenant, at);

CREATE TABLE api_keys (
    id text COLLATE "C" PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    secret_hash bytea NOT NULL,
    name text NOT NULL,
    namespaces text,
    read_only bigint NOT NULL,
    grants text NOT NULL,
    created bigint NOT NULL,
    revoked bigint,
    withdrawn bigint NOT NULL DEFAULT 0
);

CREATE TABLE decisions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    name bytea NOT NULL,
    record text NOT NULL
);
CREATE INDEX decisions_by_name ON decisions (tenant, name, id);

CREATE TABLE bodies (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    details bytea NOT NULL,
    terms bytea NOT NULL,
    traits bytea NOT NULL,
    vectors bytea NOT NULL,
    content bytea NOT NULL,
    tenant text COLLATE "C" NOT NULL DEFAULT current_tenant()
);
-- Hashes and vectors do not compress.
ALTER TABLE bodies ALTER terms SET STORAGE EXTERNAL, ALTER vectors SET STORAGE EXTERNAL;

CREATE TABLE state_bodies (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    value bytea NOT NULL,
    tenant text COLLATE "C" NOT NULL DEFAULT current_tenant()
);

CREATE FUNCTION delete_bodies() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    DELETE FROM memory_adapters.bodies WHERE id = ANY (ARRAY(SELECT body FROM removed));
    RETURN NULL;
END $$;
CREATE TRIGGER delete_bodies AFTER DELETE ON memories REFERENCING OLD TABLE AS removed
FOR EACH STATEMENT EXECUTE FUNCTION delete_bodies();

CREATE FUNCTION delete_state_bodies() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    DELETE FROM memory_adapters.state_bodies WHERE id = ANY (ARRAY(SELECT body FROM removed));
    RETURN NULL;
END $$;
CREATE TRIGGER delete_state_bodies AFTER DELETE ON state REFERENCING OLD TABLE AS removed
FOR EACH STATEMENT EXECUTE FUNCTION delete_state_bodies();

-- FORCE binds the tables' owner too. The subqueries run once a statement, not once a row.
DO $$ DECLARE name text; BEGIN
    FOR name IN
        SELECT table_name FROM information_schema.columns
        WHERE table_schema = 'memory_adapters' AND column_name = 'tenant'
    LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', name);
        EXECUTE format($policy$
            CREATE POLICY own_tenant ON %I USING (
                (SELECT current_setting('memory_adapters.operator', true) = 'on')
                OR tenant = (SELECT current_tenant())
            )
        $policy$, name);
    END LOOP;
END $$;
