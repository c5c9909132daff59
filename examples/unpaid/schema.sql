CREATE TABLE orders (
  id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  email  text NOT NULL,
  paid   boolean NOT NULL DEFAULT false,
  pay_by timestamptz NOT NULL DEFAULT now() + interval '3 days'
);

CREATE TABLE reminders (
  order_id bigint PRIMARY KEY REFERENCES orders ON DELETE CASCADE,
  email    text NOT NULL
);

INSERT INTO orders (email) VALUES ('one@example.com'), ('two@example.com');
