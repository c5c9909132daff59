SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA millrace;
CREATE FUNCTION millrace.millrace_timers_changed() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE millrace.timers (
    deployment text NOT NULL COLLATE pg_catalog."C",
    id bytea NOT NULL,
    due bigint NOT NULL,
    version bigint NOT NULL,
    claimed boolean NOT NULL,
    record bytea NOT NULL
);
COMMENT ON TABLE millrace.timers IS 'millrace timers, format 1';
CREATE TABLE public.items (
    id text NOT NULL,
    bad boolean DEFAULT false NOT NULL
);
INSERT INTO millrace.timers VALUES ('mf5ie7ycrnjp', '\xd6e69cbae0dee5e48ddd01c8', 7258118400000, 4170714498882516180, false, '\x7b2276657273696f6e223a312c227265636f7264223a7b22647565223a373235383131383430303030302c2263616c6c6261636b223a2272656d696e64222c227265666572656e6365223a2264697374616e74222c22636f6e74657874223a7b226f66223a2264697374616e74227d7d7d');
INSERT INTO millrace.timers VALUES ('mf5ie7ycrnjp', '\xa39ddab27a1f93bd8f7a29d8', 1577836800000, 811209656277096938, false, '\x7b2276657273696f6e223a312c227265636f7264223a7b22647565223a313537373833363830303030302c2263616c6c6261636b223a2272656d696e64222c227265666572656e6365223a22647565222c22636f6e74657874223a7b226f66223a22647565227d7d7d');
INSERT INTO public.items VALUES ('good', false);
INSERT INTO public.items VALUES ('bad', true);
ALTER TABLE ONLY millrace.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (deployment, id);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (id);
CREATE INDEX timers_due_idx ON millrace.timers USING btree (due);
CREATE TRIGGER deleted AFTER DELETE ON millrace.timers REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION millrace.millrace_timers_changed('millrace_timers_f2b1ff51e127eeef');
CREATE TRIGGER inserted AFTER INSERT ON millrace.timers REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION millrace.millrace_timers_changed('millrace_timers_f2b1ff51e127eeef');
CREATE TRIGGER truncated AFTER TRUNCATE ON millrace.timers FOR EACH STATEMENT EXECUTE FUNCTION millrace.millrace_timers_changed('millrace_timers_f2b1ff51e127eeef');
CREATE TRIGGER updated AFTER UPDATE ON millrace.timers REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION millrace.millrace_timers_changed('millrace_timers_f2b1ff51e127eeef');
CREATE PUBLICATION millrace_192678b139d46559 WITH (publish = 'insert, update, delete, truncate', publish_via_partition_root = true);
ALTER PUBLICATION millrace_192678b139d46559 ADD TABLE ONLY public.items;
