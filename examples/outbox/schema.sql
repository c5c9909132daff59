CREATE TABLE outbox (
  id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  topic   text NOT NULL,
  payload jsonb NOT NULL
);

INSERT INTO outbox (topic, payload) VALUES ('order.placed', '{"order": 1, "total": 42.5}');
