-- See 2.sqlite.sql. Readers lock `spaces` before `bodies`, so this order cannot deadlock.
ALTER TABLE spaces RENAME COLUMN epoch TO stamp;
ALTER TABLE bodies DROP COLUMN tokens;

CREATE TABLE stamps (
    clock bigint PRIMARY KEY,
    stamp bigint NOT NULL,
    tenant text COLLATE "C" NOT NULL DEFAULT current_tenant()
);
ALTER TABLE stamps ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own_tenant ON stamps USING (
    (SELECT current_setting('memory_adapters.operator', true) = 'on')
    OR tenant = (SELECT current_tenant())
);

-- Whoever runs this, the new table gets the owner and the grants of `memories`.
DO $$ DECLARE statement text; BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE stamps OWNER TO %s', relowner::regrole)
        FROM pg_class WHERE oid = 'memories'::regclass
        UNION ALL
        SELECT format(
            'GRANT %s ON stamps TO %s',
            privilege_type, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')
        )
        FROM pg_class, aclexplode(relacl) WHERE oid = 'memories'::regclass
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;
