CREATE TABLE {table} (
    deployment text COLLATE "C" NOT NULL,
    id         bytea   NOT NULL,
    -- In Unix milliseconds.
    due        bigint  NOT NULL,
    -- Changes with every write.
    version    bigint  NOT NULL,
    claimed    boolean NOT NULL,
    -- JSON in UTF-8, whatever the database's encoding.
    record     bytea   NOT NULL,
    PRIMARY KEY (deployment, id)
);

CREATE INDEX ON {table} (due);

-- Tells schedulers of every change, so that they need not poll. A payload is a deployment, a space,
-- and in base64 up to 250 of: id, due, and 0 for pending, 1 for claimed or 2 for gone.
-- An empty payload asks them to read the table again.
CREATE OR REPLACE FUNCTION {schema}.millrace_timers_changed() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        PERFORM pg_notify(TG_ARGV[0], '');
    ELSE
        PERFORM pg_notify(TG_ARGV[0], deployment || ' ' || encode(string_agg(entry, ''), 'base64'))
        FROM (
            SELECT deployment, row_number() OVER () / 250 AS part, id || int8send(due) ||
                CASE WHEN TG_OP = 'DELETE' THEN '\x02'::bytea ELSE boolsend(claimed) END AS entry
            FROM changed
        ) AS entries GROUP BY deployment, part;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER inserted AFTER INSERT ON {table} REFERENCING NEW TABLE AS changed
    EXECUTE FUNCTION {schema}.millrace_timers_changed('{channel}');
CREATE TRIGGER updated AFTER UPDATE ON {table} REFERENCING NEW TABLE AS changed
    EXECUTE FUNCTION {schema}.millrace_timers_changed('{channel}');
CREATE TRIGGER deleted AFTER DELETE ON {table} REFERENCING OLD TABLE AS changed
    EXECUTE FUNCTION {schema}.millrace_timers_changed('{channel}');
CREATE TRIGGER truncated AFTER TRUNCATE ON {table}
    EXECUTE FUNCTION {schema}.millrace_timers_changed('{channel}');
