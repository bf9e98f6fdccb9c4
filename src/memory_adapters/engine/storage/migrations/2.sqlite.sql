-- Format 1's code does not look at the format again once it is connected. It names `epoch` in
-- every read and write of a namespace, so the new name is also what stops it.
ALTER TABLE spaces RENAME COLUMN epoch TO stamp;
CREATE TABLE stamps (clock INTEGER PRIMARY KEY, stamp INTEGER NOT NULL);

-- SQLite 3.34 cannot drop a column, so the table is made again without `tokens`.
DROP TRIGGER shred_body;
ALTER TABLE bodies RENAME TO old_bodies;
CREATE TABLE bodies (
    id INTEGER PRIMARY KEY,
    details BLOB NOT NULL,
    terms BLOB NOT NULL,
    traits BLOB NOT NULL,
    vectors BLOB NOT NULL,
    content BLOB NOT NULL
);
INSERT INTO bodies SELECT id, details, terms, traits, vectors, content FROM old_bodies
WHERE id IN (SELECT body FROM memories);
DROP TABLE old_bodies;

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
