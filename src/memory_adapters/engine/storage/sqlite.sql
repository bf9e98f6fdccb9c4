-- Times are microseconds since 1970 in UTC; 4611686018427387904 (2^62) means never.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- One row for each namespace. `clock` starts at id * 2^32 and counts the changes to its memories.
-- `erased` is the clock at the last removal of rows, and `removals` a log of the last few.
-- `stamp` is a random number that each commit replaces; `stamps` keeps the earlier ones.
CREATE TABLE spaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant TEXT NOT NULL,
    name BLOB NOT NULL,
    stamp INTEGER NOT NULL,
    clock INTEGER NOT NULL DEFAULT 0,
    erased INTEGER NOT NULL DEFAULT 0,
    removals BLOB,
    UNIQUE (tenant, name)
);

CREATE TABLE stamps (clock INTEGER PRIMARY KEY, stamp INTEGER NOT NULL);

CREATE TABLE aliases (
    tenant TEXT NOT NULL,
    name BLOB NOT NULL,
    target BLOB NOT NULL,
    PRIMARY KEY (tenant, name)
);

-- One row for each version. `number` is the clock when the row was written, so a namespace's rows
-- lie together; `origin` is the number of the memory's first version, and `changed` the clock at
-- the row's last change. A version holds from `at` until `ended`. `expires` and `deleted` are the
-- same in all versions of a memory. `deleted` is 2 in a derived item that was deleted by its own id.
-- `item_path` is the hashed namespace of an item of LangGraph's store, and null in other memories.
CREATE TABLE memories (
    number INTEGER PRIMARY KEY,
    space INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    id TEXT NOT NULL,
    version INTEGER NOT NULL,
    key_hash BLOB,
    at INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    deleted INTEGER NOT NULL,
    importance REAL NOT NULL,
    action_scope TEXT,
    credential TEXT,
    body INTEGER NOT NULL,
    item_path BLOB
);
CREATE INDEX memories_by_id ON memories (id);
CREATE INDEX memories_by_change ON memories (changed);
CREATE INDEX memories_by_item_path ON memories (space, item_path) WHERE item_path IS NOT NULL;
CREATE INDEX memories_by_key ON memories (space, key_hash) WHERE key_hash IS NOT NULL;
CREATE INDEX memories_in_order ON memories (origin) WHERE ended = 4611686018427387904;
CREATE INDEX memories_by_expiry ON memories (space, expires) WHERE expires < 4611686018427387904;

CREATE TABLE state (
    space INTEGER NOT NULL,
    key BLOB NOT NULL,
    body INTEGER NOT NULL,
    PRIMARY KEY (space, key)
) WITHOUT ROWID;

-- What a request with an idempotency key did, as JSON that holds no stored text.
CREATE TABLE receipts (
    tenant TEXT NOT NULL,
    request BLOB NOT NULL,
    at INTEGER NOT NULL,
    outcome TEXT,
    PRIMARY KEY (tenant, request)
) WITHOUT ROWID;
CREATE INDEX receipts_by_age ON receipts (tenant, at);

-- The server's keys. `namespaces` (null for all) and `grants` are JSON; `revoked` is a time.
-- A key is `withdrawn` when what it wrote no longer carries authority.
CREATE TABLE api_keys (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    secret_hash BLOB NOT NULL,
    name TEXT NOT NULL,
    namespaces TEXT,
    read_only INTEGER NOT NULL,
    grants TEXT NOT NULL,
    created INTEGER NOT NULL,
    revoked INTEGER,
    withdrawn INTEGER NOT NULL DEFAULT 0
);

-- The authority gate's trace. It goes by the namespace's name, as it outlives a `forget`.
-- `record` is JSON that cites memories by id and version, and holds none of their text.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL,
    name BLOB NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX decisions_by_name ON decisions (tenant, name, id);

-- Memories' text and state's values live in the next two tables alone.
-- When SQLite moves a row between pages it leaves a copy that secure_delete never clears, so
-- these rows never move: they are only appended, and are removed by overwriting them with as many
-- zeros. `waste` counts those bytes until a VACUUM. A reindex does move them, and forces one.
CREATE TABLE bodies (
    id INTEGER PRIMARY KEY,
    details BLOB NOT NULL,
    terms BLOB NOT NULL,
    traits BLOB NOT NULL,
    vectors BLOB NOT NULL,
    content BLOB NOT NULL
);
CREATE TABLE state_bodies (id INTEGER PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE waste (bytes INTEGER NOT NULL);
INSERT INTO waste VALUES (0);

CREATE TRIGGER shred_body AFTER DELETE ON memories BEGIN
    UPDATE waste SET bytes = bytes + (
        SELECT length(details) + length(terms) + length(traits) + length(vectors) + length(content)
        FROM bodies WHERE id = old.body
    );
    UPDATE bodies SET
        details = zeroblob(length(details)), terms = zeroblob(length(terms)),
        traits = zeroblob(length(traits)), vectors = zeroblob(length(vectors)),
        content = zeroblob(length(content))
    WHERE id = old.body;
END;

CREATE TRIGGER shred_state_body AFTER DELETE ON state BEGIN
    UPDATE waste SET bytes = bytes + (
        SELECT 8 + length(value) FROM state_bodies WHERE id = old.body
    );
    UPDATE state_bodies SET value = zeroblob(length(value)) WHERE id = old.body;
END;
