-- Shows the stored int8 vectors as pgvector values, for operators to query and index in SQL.
-- A halfvec holds every int8 exactly. Nothing is stored twice, and the engine reads none of this.
CREATE PROCEDURE enable_pgvector() LANGUAGE plpgsql SET search_path = memory_adapters AS $outer$
DECLARE
    halfvec text;
BEGIN
    CREATE EXTENSION IF NOT EXISTS vector SCHEMA public;
    SELECT extnamespace::regnamespace || '.halfvec' INTO halfvec
    FROM pg_extension WHERE extname = 'vector';

    EXECUTE format($$
        CREATE OR REPLACE FUNCTION embedding(vectors bytea, width int, passage int DEFAULT 0)
        RETURNS %1$s LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
        RETURN (
            SELECT array_agg((get_byte(vectors, passage * width + n) # 128) - 128 ORDER BY n)::%1$s
            FROM generate_series(0, width - 1) AS n
            WHERE (passage + 1) * width <= length(vectors)
        )
    $$, halfvec);

    CREATE OR REPLACE VIEW passages WITH (security_invoker) AS
    SELECT
        memories.tenant,
        spaces.name AS namespace,
        memories.id AS memory,
        passage,
        embedding(vectors, width, passage)
    FROM memories
    JOIN spaces ON spaces.id = memories.space
    JOIN bodies ON bodies.id = memories.body,
    (SELECT (value::json ->> 1)::int AS width FROM settings WHERE name = 'embedder') AS embedder,
    generate_series(0, length(vectors) / nullif(width, 0) - 1) AS passage
    WHERE ended = 4611686018427387904 AND deleted = 0
        AND expires > extract(epoch FROM now()) * 1000000;
END $outer$;

-- Memory works without it, so a server that lacks pgvector, or a user who may not install it, goes
-- on. An administrator can call the procedure later.
DO $$ BEGIN
    CALL enable_pgvector();
EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_file
    OR undefined_object OR invalid_schema_name OR unique_violation THEN
    RAISE NOTICE 'pgvector is not enabled: %', SQLERRM;
END $$;
