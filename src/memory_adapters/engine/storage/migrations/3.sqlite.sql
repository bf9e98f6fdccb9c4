ALTER TABLE memories ADD COLUMN item_path BLOB;
CREATE INDEX memories_by_item_path ON memories (space, item_path) WHERE item_path IS NOT NULL;
