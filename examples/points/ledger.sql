CREATE TABLE balances (
  customer_id BIGINT PRIMARY KEY,
  points BIGINT NOT NULL CHECK (points >= 0)
);
